package terminal

import (
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// guarantees prints the rows that the run can answer, and counts the others.
func (v *View) guarantees(run *report.Run) {
	table := run.Guarantees
	answered := slices.DeleteFunc(slices.Clone(table), func(g report.Guarantee) bool { return g.Safety == report.NotChecked })
	if len(answered) == 0 {
		return
	}
	if run.Clients == 1 {
		v.Line("\nWhat is unsafe here, even on one client:")
	} else {
		v.Line("\nWhat a program may rely on here, across clients:")
	}
	width := len(report.Unsafe)
	for _, g := range answered {
		width = max(width, len(g.Label()))
	}
	for i, g := range answered {
		if i > 0 && g.Use && !answered[i-1].Use {
			v.Line("And so, for:")
		}
		v.Line("  %-*s  %-42s  %s", width, g.Label(), g.Text, words.Cut(strings.Join(g.Specs, " "), 46))
		if g.Why() != "" && !brokenAsKnown(g, run) {
			v.Line("%*s%s", width+6, "", g.Why())
		}
	}
	if rest := len(table) - len(answered); rest > 0 {
		v.Line("  %s not checked: results.json has them.", words.Count(rest, "more row"))
	}
}

// brokenAsKnown reports that known failures are all that makes a row unsafe, so that its reason is no news.
func brokenAsKnown(g report.Guarantee, run *report.Run) bool {
	return g.Label() == string(report.Unsafe) && len(g.Specs) > 0 && !slices.ContainsFunc(run.Specs, func(s report.Spec) bool {
		return slices.Contains(g.Specs, s.ID) && !s.KnownFailure()
	})
}
