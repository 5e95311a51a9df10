package bisect

import (
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/pfstest/pfstest/internal/config/runconfig"
	"github.com/pfstest/pfstest/internal/verdict/diff"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// Answer is what a bisection found.
type Answer struct {
	// Reproduced says that BAD's settings showed the fault again.
	Reproduced bool
	// Keys, with BAD's values, were seen to turn GOOD bad. There are none if
	// GOOD's own settings show the fault.
	Keys []string
	Runs int

	target    *report.Spec
	good, bad runconfig.Config
	elsewhere []diff.Change // differences that no run can try
	search    search
}

func (a *Answer) differences() []string {
	return slices.DeleteFunc(a.good.With(a.bad).Keys(), func(key string) bool {
		good, inGood := a.good[key]
		bad, inBad := a.bad[key]
		return good == bad && inGood == inBad
	})
}

// mix returns GOOD's settings with BAD's values for these keys.
func (a *Answer) mix(keys []string) runconfig.Config {
	c := a.good.With(nil)
	for _, key := range keys {
		if value, ok := a.bad[key]; ok {
			c[key] = value
		} else {
			delete(c, key)
		}
	}
	// Defaults are left off the command line, but for these: without them, the seed is random and the ranks follow Slurm.
	for key, value := range defaults().Recorded() {
		if c[key] == value && key != "seed" && key != "ranks" {
			delete(c, key)
		}
	}
	return c
}

func (a *Answer) describe(key string) string {
	return key + ": " + diff.Change{Before: a.good[key], After: a.bad[key]}.Transition()
}

// Sure is a lower bound on the chance that a needless key would have been found out.
func (a *Answer) Sure() float64 { return 1 - a.search.missChance(leavingOut(a.Keys, len(a.Keys))) }

// Write explains the answer.
func (a *Answer) Write(w io.Writer) {
	fault := fmt.Sprintf("%s of %s", a.target.Verdict, a.target.ID)
	oneIn := fmt.Sprintf("1 run in %.3g", 1/a.search.rate)
	switch {
	case !a.Reproduced:
		all := a.differences()
		fmt.Fprintf(w, "\nNo answer: the %s did not show with BAD's settings in %s.\n", fault, words.Count(a.search.record(all).passed, "run"))
		fmt.Fprintf(w, "A fault that shows %s would have done so with a chance of %s. For a rarer one, lower --rate.\n", oneIn, percent(1-a.search.missChance([][]string{all})))
	case len(a.Keys) == 0:
		fmt.Fprintf(w, "\nNo answer: the %s also shows with GOOD's settings and BAD's seed. GOOD was lucky, or the cause is not a setting.\n", fault)
	default:
		fmt.Fprintf(w, "\nThe %s needs:\n", fault)
		for i, rest := range leavingOut(a.Keys, len(a.Keys)) {
			fmt.Fprintf(w, "  %s  (without it, it did not show in %s)\n", a.describe(a.Keys[i]), words.Count(a.search.record(rest).passed, "run"))
		}
		fmt.Fprintf(w, "\nSeen to be enough. %s sure that nothing listed is needless, if the fault shows at least %s. %s in all.\n",
			percent(a.Sure()), oneIn, words.Count(a.Runs, "run"))
		fmt.Fprintf(w, "repeat  %s\n", a.mix(a.Keys).Shell())
	}
	if len(a.elsewhere) > 0 {
		fmt.Fprintln(w, "\nAlso different, and not tried:")
	}
	for _, change := range a.elsewhere {
		fmt.Fprintf(w, "  %s: %s\n", change.What, change.Transition())
	}
}

// percent rounds down, so as never to overstate.
func percent(chance float64) string { return fmt.Sprintf("%.1f%%", math.Floor(chance*1000)/10) }
