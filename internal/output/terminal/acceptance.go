package terminal

import (
	"strings"

	"github.com/pfstest/pfstest/internal/output/digest"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

func (v *View) staleness(measured report.Staleness) {
	if measured != nil {
		v.Line("\nHow long another client sees the old state:")
	}
	for _, aspect := range report.Aspects {
		if stale, known := measured[aspect]; known {
			v.Line("  %-10s  %s", aspect.Plural(), stale)
		}
	}
}

// Acceptance is Closing for pfstest accept. What matters most comes last, where it stays on the screen.
func (v *View) Acceptance(run *report.Run, outFolder string) {
	const width = 150
	a := run.Acceptance
	v.mu.Lock()
	v.skips = nil // They are among what was not checked.
	v.mu.Unlock()
	v.guarantees(run)
	v.staleness(run.Staleness)
	if rates := digest.Rates(run); rates != "" {
		v.Line("\nRates: %s", rates)
	}
	for _, list := range digest.Lists(run) {
		v.Line("\n%s:", list.Title)
		for _, line := range list.Lines {
			v.Line("  %s", words.Cut(line, 2*width))
		}
	}
	v.Line("\n%s: %s.", strings.ToUpper(string(a.Answer)), a.Reason)
	shown, more := digest.FirstCauses(a)
	for i, c := range shown {
		v.Line("%3d. %s (%s; %s)", i+1, c.Title, words.Count(len(c.Specs), "result"), digest.Mark(c))
		v.Line("     %s", words.Cut(c.Specs[0]+": "+strings.Join(strings.Fields(c.Summary), " "), width))
	}
	if more != nil {
		v.Line("     and %s, in the report", words.Count(len(more), "lesser cause"))
	}
	v.Line("\n%s in %.1f s; the report is %s/report.html", run.Tally(), run.Seconds, outFolder)
	if a.Kept != "" {
		v.Line("The strongest contract that the mount kept is %s/contract.yaml", outFolder)
	}
	v.Warn(run.Warning)
}
