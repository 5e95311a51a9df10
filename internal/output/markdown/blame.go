package markdown

import (
	"fmt"
	"strings"

	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// writeBlame tells each answer of a triage once, though every cell holds it.
func writeBlame(out *strings.Builder, run *report.Run) {
	told := map[string]bool{}
	for _, cell := range run.Split() {
		for _, b := range cell.Blame {
			key := fmt.Sprint(b)
			if told[key] || len(told) == rowLimit {
				continue
			}
			told[key] = true
			fmt.Fprintf(out, "\n## At fault: %s\n\n- Why: %s\n", escape(b.Text), escape(b.Reason))
			if len(b.Specs) > 0 {
				fmt.Fprintf(out, "- Specs: %s\n", escape(strings.Join(b.Specs, " ")))
			}
			for _, f := range b.Facts {
				fmt.Fprintf(out, "- %s: %s\n", escape(strings.ToUpper(f.Label[:min(len(f.Label), 1)])+f.Label[min(len(f.Label), 1):]), escape(strings.ReplaceAll(f.Text, "\n", "; ")))
			}
			if b.Certainty != "" {
				fmt.Fprintf(out, "- Certainty: %s\n", escape(b.Certainty))
			}
			lead := "This avoids it:"
			for _, script := range b.Settings {
				fmt.Fprintf(out, "\n%s\n\n    %s\n", lead, strings.ReplaceAll(words.Printable(script), "\n", "\n    "))
				lead = "So does this:"
			}
		}
	}
}
