package terminal

import (
	"strings"

	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// showSkips prints the skips that Result held back, grouped by reason.
func (v *View) showSkips() {
	v.mu.Lock()
	defer v.mu.Unlock()
	var reasons []string
	ids := map[string][]string{}
	for _, spec := range v.skips {
		if ids[spec.Summary] == nil {
			reasons = append(reasons, spec.Summary)
		}
		ids[spec.Summary] = append(ids[spec.Summary], spec.ID)
	}
	v.skips = nil
	var out strings.Builder
	for _, reason := range reasons {
		which, list := ids[reason][0], ""
		if n := len(ids[reason]); n > 1 {
			which, list = words.Count(n, "spec"), indented(strings.Join(ids[reason], " "))
		}
		out.WriteString(v.label(report.Skip) + printable(" "+pad(which, idWidth)+" "+reason) + "\n" + list)
	}
	v.write(out.String())
}
