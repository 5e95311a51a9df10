// Package bisect finds the smallest set of hints, settings and variables that
// turns a good run bad.
package bisect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/pfstest/pfstest/internal/config/runconfig"
	"github.com/pfstest/pfstest/internal/run/childrun"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/verdict/diff"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// Bisection is a search for what turns a good run bad.
type Bisection struct {
	Good, Bad *report.Run
	Spec      string  // the id to follow; "" for the first that broke
	Rate      float64 // the least rate at which the fault is taken to show
	// Confidence is how sure to be that nothing in the answer is needless.
	Confidence float64
	Runner     childrun.Runner
	Progress   io.Writer
}

// selectionKeys choose which specs run and how often. They cannot change a verdict.
var selectionKeys = []string{
	"focus", "skip", "label-filter", "seed", "repeat", "for", "until-failure", "baseline", "junit-dialect", "out",
	"fstype",                      // it would refuse one run's folder in a mixture with the other's settings
	runconfig.Env + "ROMIO_HINTS", // a run records that file's hints among its own
}

// Run makes the search. With an error it may still have a partial answer.
func (b *Bisection) Run(ctx context.Context) (*Answer, error) {
	pair, target, err := b.target()
	if err != nil {
		return nil, err
	}
	// Every run has the seed with which the fault was seen.
	only := childrun.Only(pair.After, target)
	good, bad := configOf(pair.Before), configOf(pair.After)
	a := &Answer{target: target, good: good.With(only), bad: bad.With(only)}
	// No run can be given a value of which only the fingerprint is known.
	private := func(key, _ string) bool {
		return runconfig.IsFingerprint(good[key]) || runconfig.IsFingerprint(bad[key])
	}
	maps.DeleteFunc(a.good, private)
	maps.DeleteFunc(a.bad, private)
	for _, config := range []runconfig.Config{a.good, a.bad} {
		if key := config.Redacted(); key != "" {
			return nil, fmt.Errorf("%s cannot be run again, since a secret was taken out of it: pass secrets in variables", key)
		}
	}
	for _, change := range diff.Compare(pair.Before, pair.After).Around {
		if !repeatable(change.What) || private(change.What, "") {
			a.elsewhere = append(a.elsewhere, change)
		}
	}
	a.search = search{rate: b.Rate, errorRate: 1 - b.Confidence, records: map[string]*record{}}
	if soak := target.Soak; soak != nil && soak.Bad > 0 {
		a.search.rate = min(b.Rate, float64(soak.Bad)/float64(soak.Rounds))
	}
	a.search.try = func(keys []string) (outcome, error) { return b.try(ctx, a, keys) }

	all := a.differences()
	fmt.Fprintf(b.Progress, "following the %s of %s through %s\n", target.Verdict, target.ID, words.Count(len(all), "difference"))
	for _, key := range all {
		fmt.Fprintf(b.Progress, "  %s\n", a.describe(key))
	}
	if _, a.Reproduced, err = a.search.firstFailing([][]string{all}, a.search.runsToClear(1)); err != nil {
		return nil, err
	}
	if a.Reproduced {
		a.Keys, err = a.search.shrink(all)
	}
	return a, err
}

// target picks the spec to follow, in the first cell where it broke.
func (b *Bisection) target() (diff.Pair, *report.Spec, error) {
	pairs, _, _ := diff.Pairs(b.Good.Split(), b.Bad.Split())
	if len(pairs) == 0 {
		return diff.Pair{}, nil, diff.ErrNoPairs
	}
	for _, pair := range pairs {
		for _, spec := range pair.After.Specs {
			alsoInGood := slices.ContainsFunc(pair.Before.Specs, func(s report.Spec) bool { return s.ID == spec.ID && s.Verdict == spec.Verdict })
			if spec.Verdict.ExitCode(pair.After.Strict) != report.ExitOK && !alsoInGood && (b.Spec == "" || strings.EqualFold(b.Spec, spec.ID)) {
				return pair, &spec, nil
			}
		}
	}
	if b.Spec != "" {
		return diff.Pair{}, nil, fmt.Errorf("%s is not a spec that goes wrong in BAD and not in GOOD", b.Spec)
	}
	return diff.Pair{}, nil, errors.New("no spec goes wrong in BAD and not in GOOD; the good run comes first")
}

// defaults is run's flags with their default values.
var defaults = sync.OnceValue(settings.New)

// repeatable tells the keys that can be given to a run from those that only describe one.
func repeatable(key string) bool {
	return defaults().Flags.Lookup(key) != nil || strings.HasPrefix(key, runconfig.Hint) || strings.HasPrefix(key, runconfig.Env) ||
		slices.Contains([]string{runconfig.Dir, runconfig.Binary, runconfig.Wrapper, runconfig.Command}, key)
}

func configOf(run *report.Run) runconfig.Config {
	c := runconfig.Of(run)
	maps.DeleteFunc(c, func(key, _ string) bool { return slices.Contains(selectionKeys, key) || !repeatable(key) })
	return c
}

func (b *Bisection) try(ctx context.Context, a *Answer, keys []string) (outcome, error) {
	result := b.Runner(ctx, a.mix(keys))
	if ctx.Err() != nil {
		return unclear, context.Cause(ctx)
	}
	a.Runs++
	found, said := unclear, result.Refused
	for _, spec := range result.Run.Specs {
		if spec.ID != a.target.ID {
			continue
		}
		said = string(spec.Verdict)
		if spec.Verdict == a.target.Verdict {
			found = showed
		} else if spec.Verdict.Checked() && spec.Verdict.ExitCode(false) == report.ExitOK {
			found = passed
		}
	}
	with := "GOOD's settings"
	if len(keys) > 0 {
		with = words.Cut(strings.Join(keys, " "), 100)
	}
	fmt.Fprintf(b.Progress, "run %-3d %-5s with %s\n", a.Runs, said, with)
	for _, problem := range result.Run.Problems {
		if problem.Verdict == report.Hang || result.Refused != "" && a.Runs == 1 {
			return unclear, fmt.Errorf("cannot go on: %s", problem.Summary)
		}
	}
	return found, nil
}
