package terminal

import (
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// knownLabel stands where a known failure's verdict would.
const knownLabel = "known"

// showFolded prints the skips and the known failures that Result held back.
func (v *View) showFolded() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.write(folded(v.label(report.Skip), v.skips, func(s report.Spec) string { return s.Summary }) +
		folded(v.painted(knownLabel, dim), v.known, func(s report.Spec) string { return string(s.Verdict) + ": " + s.Known }))
	v.skips, v.known = nil, nil
}

// folded has a line for each reason, and under it the ids of several results.
func folded(label string, results []report.Spec, reasonOf func(report.Spec) string) string {
	var reasons []string
	ids := map[string][]string{}
	for _, spec := range results {
		reason := reasonOf(spec)
		if ids[reason] == nil {
			reasons = append(reasons, reason)
		}
		ids[reason] = append(ids[reason], spec.ID)
	}
	var out strings.Builder
	for _, reason := range reasons {
		which, list := ids[reason][0], ""
		if n := len(ids[reason]); n > 1 {
			which, list = words.Count(n, "spec"), indented(strings.Join(ids[reason], " "))
		}
		out.WriteString(label + printable(" "+pad(which, idWidth)+" "+reason) + "\n" + list)
	}
	return out.String()
}

// unfold shows in full each result that was held back as known, and that counts after all.
// The baseline is applied again as evidence comes in.
func (v *View) unfold(run *report.Run) {
	for _, final := range slices.Concat(run.Specs, run.Problems) {
		if final.ExitCode(run.Strict) != report.ExitOK && v.release(final.ID) {
			v.Result(&final)
		}
	}
}

// release takes a result out of the known ones, and reports whether it was there.
func (v *View) release(id string) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	before := len(v.known)
	v.known = slices.DeleteFunc(v.known, func(s report.Spec) bool { return s.ID == id })
	return len(v.known) < before
}
