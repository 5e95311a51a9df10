package task

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/engine/hints"
)

const mostCases = 1000

// Options are what a user asks for.
type Options struct {
	Kinds  []string
	Piece  int64
	Modes  []string
	Hints  map[string]string
	Sweeps []string // each KEY=V1,V2,...; every combination is tried
	Size   int64
	Repeat int
	Sync   bool
}

// Config checks the options, and lists their cases.
func (o Options) Config() (Config, error) {
	config := Config{Size: o.Size, Repeat: o.Repeat, Sync: o.Sync}
	patterns, err := Patterns(o.Kinds, o.Piece)
	if err != nil {
		return config, err
	}
	sets, err := o.hintSets()
	if err != nil {
		return config, err
	}
	for _, p := range patterns {
		if err := p.Check(o.Size); err != nil {
			return config, err
		}
		for _, mode := range o.Modes {
			if mode = strings.ToLower(strings.TrimSpace(mode)); mode != Collective && mode != Independent {
				return config, fmt.Errorf("unknown mode %q: the modes are %s and %s", mode, Collective, Independent)
			}
			for _, set := range sets {
				config.Cases = append(config.Cases, Case{p, mode, set})
			}
		}
	}
	if len(config.Cases) == 0 {
		return config, errors.New("no mode was chosen")
	}
	return config, nil
}

func (o Options) hintSets() ([]map[string]string, error) {
	sets := []map[string]string{o.Hints}
	var swept []string
	for _, sweep := range o.Sweeps {
		key, list, ok := strings.Cut(sweep, "=")
		name, values := hints.Name(key), strings.Split(list, ",")
		switch {
		case !ok:
			return nil, fmt.Errorf("cannot sweep %q: write KEY=V1,V2", sweep)
		case name == "":
			return nil, fmt.Errorf("cannot sweep %s: %s", key, hints.WhyUnknown(key))
		case slices.Contains(swept, name):
			return nil, fmt.Errorf("%s is swept twice: list its values once, as %[1]s=V1,V2", name)
		case len(sets)*len(values) > mostCases:
			return nil, fmt.Errorf("the sweeps make more than %d sets of hints", mostCases)
		}
		var longer []map[string]string
		for _, set := range sets {
			for _, value := range values {
				longer = append(longer, hints.Merge(set, map[string]string{name: strings.TrimSpace(value)}))
			}
		}
		sets, swept = longer, append(swept, name)
	}
	for _, set := range sets {
		if _, err := hints.Parse(set); err != nil {
			return nil, err
		}
	}
	return sets, nil
}
