package childrun

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/pfstest/pfstest/internal/config/runconfig"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/report"
)

// Inherit returns the folder, the hints and the flags that the user gave, for a child to run with.
// It leaves out the flags that the parent acts on: those about its own reports, and those that it keeps.
func Inherit(s *settings.Settings, keeps func(flag string) bool) runconfig.Config {
	c := runconfig.Config{runconfig.Dir: s.Dir}
	for flag, value := range s.Recorded() {
		if s.Given(flag) && flag != "baseline" && flag != "junit-dialect" && !keeps(flag) {
			c[flag] = value
		}
	}
	for key, value := range s.Hints {
		c[runconfig.Hint+key] = value
	}
	return c
}

// Only returns the keys that narrow a run to one spec, with the seed that gave it its verdict.
func Only(run *report.Run, spec *report.Spec) runconfig.Config {
	if run.Settings[runconfig.Command]+run.Settings[runconfig.Bench] != "" {
		return nil
	}
	if run.Settings[runconfig.Explore] != "" {
		return runconfig.Config{"seed": run.Settings["seed"]}
	}
	only := runconfig.Config{"focus": "^" + regexp.QuoteMeta(spec.ID) + "$"}
	for _, key := range []string{"seed", "label-filter"} {
		if value := run.Settings[key]; value != "" {
			only[key] = value
		}
	}
	if spec.Soak != nil {
		if i := slices.IndexFunc(spec.Soak.Groups, func(g report.SoakGroup) bool { return g.First.Verdict == spec.Verdict }); i >= 0 {
			only["seed"] = strconv.FormatInt(spec.Soak.Groups[i].Seed, 10)
		}
	}
	return only
}
