package terminal

import (
	"slices"

	"github.com/pfstest/pfstest/report"
)

// Reliance answers whether a traced program is safe on the mount that it was held against.
func (v *View) Reliance(run *report.Run) {
	i := slices.IndexFunc(run.Specs, func(s report.Spec) bool { return s.ID == report.TraceID })
	if i < 0 || run.Trace == nil || run.Trace.Safety == "" {
		return
	}
	switch whole := run.Specs[i]; run.Trace.Safety {
	case report.Safe:
		v.Line("\nSAFE on %s, for the calls that the traced run made.", run.Trace.Against)
	case report.Unsafe:
		v.Line("\nUNSAFE on %s: %s.", run.Trace.Against, whole.Summary)
	default:
		v.Line("\nNOT KNOWN on %s: %s.", run.Trace.Against, whole.Summary)
		for _, what := range run.Trace.Unseen { // A skip's own lines are not shown.
			v.Line("  not seen  %s", what)
		}
	}
}
