package terminal

import (
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// build answers whether a library's build has faults that its stock release lacks.
func (v *View) build(run *report.Run) {
	stock, open, fresh := run.WithStanding(report.AsInStock), run.WithStanding(report.NotCompared), run.WithStanding(report.NewInBuild)
	if len(stock)+len(open)+len(fresh) == 0 {
		if run.Library != nil && run.Settings["engine"] != "" && run.ExitCode == report.ExitOK {
			v.Line("\nNo fault was found in this build of %s.", run.Library)
		}
		return
	}
	v.Line("\nThis build of %s:", run.Library)
	for _, group := range []struct {
		title   string
		results []report.Spec
	}{{"as in the stock release", stock}, {"not compared", open}, {"new in this build", fresh}} {
		if len(group.results) > 0 {
			v.Line("  %s:", group.title)
		}
		for _, s := range group.results {
			v.Line("    %s", strings.TrimSuffix(s.ID+": "+s.Stock.Details(), ": "))
		}
	}
	losing := func(results []report.Spec) int {
		return len(slices.DeleteFunc(results, func(s report.Spec) bool { return !s.Stock.LosesData }))
	}
	switch {
	case len(fresh) > 0:
		v.Line("New in this build: %s, with data lost in %d.", words.Count(len(fresh), "fault"), losing(fresh))
	case len(open) > 0 && !slices.ContainsFunc(open, func(s report.Spec) bool { return !s.Stock.MayBeStock }):
		v.Line("Nothing that was compared is new in this build. The stock release has the same %s, with data lost in %d, and could account for %d more.",
			words.Count(len(stock), "fault"), losing(stock), len(open))
	case len(open) > 0:
		v.Line("It is not known whether anything is new in this build: %s could not be compared.", words.Count(len(open), "fault"))
		v.Line("To find out, load the stock release and run the repeat line of each.")
	default:
		v.Line("Nothing that was found is new in this build. The stock release has the same %s, with data lost in %d.", words.Count(len(stock), "fault"), losing(stock))
	}
	for _, s := range run.Specs {
		if i := slices.IndexFunc(s.Facts, func(f report.Fact) bool { return f.Label == "not sorted" }); i >= 0 {
			count, _, _ := strings.Cut(s.Facts[i].Text, ",")
			v.Line("There was no time to compare another %s, so a new fault may be among them. Give a longer --for.", count)
		}
	}
}
