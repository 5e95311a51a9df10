package matrix

import (
	"cmp"
	"errors"
	"strings"

	"github.com/pfstest/pfstest/internal/bench"
	"github.com/pfstest/pfstest/internal/bench/task"
	"github.com/pfstest/pfstest/internal/config/runconfig"
	"github.com/pfstest/pfstest/internal/config/yamlfile"
	"github.com/pfstest/pfstest/internal/run/settings"
)

// benchPatterns takes patterns, or true for all. False gives "", which makes a cell of specs.
func benchPatterns(pair yamlfile.Pair) (string, error) {
	if on, err := pair.Bool(); err == nil {
		return map[bool]string{true: task.All}[on], nil
	}
	text, err := pair.Text()
	if err != nil {
		return "", err
	}
	kinds := strings.Fields(strings.ReplaceAll(strings.ToLower(text), ",", " "))
	if _, err := task.Patterns(kinds, 0); err != nil {
		return "", yamlfile.Errorf(pair.Value, "%s: %v", runconfig.Bench, err)
	}
	return cmp.Or(strings.Join(kinds, ","), task.All), nil
}

// checkBench refuses a cell that pfstest bench would. It returns the patterns, which the key "bench" or "pattern" names.
func checkBench(cell Cell) (patterns string, err error) {
	config, pattern := cell.OwnConfig(), cell.layers.get("pattern")
	if pattern != "" && config[runconfig.Bench] != task.All {
		return "", errors.New("bench names the patterns already: leave out pattern")
	}
	config["pattern"] = cmp.Or(pattern, config[runconfig.Bench])
	flags, options := bench.Flags(settings.New())
	for key, value := range config {
		if flags.Lookup(key) != nil {
			_ = flags.Set(key, value) // Each value has been checked by itself.
		}
	}
	_, err = options.Config()
	return config["pattern"], err
}
