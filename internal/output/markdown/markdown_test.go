package markdown

import (
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/verdict/diff"
	"github.com/pfstest/pfstest/report"
)

func TestKeepsTextAsText(t *testing.T) {
	night := func(kernel string, spec report.Spec) *report.Run {
		return &report.Run{Complete: true, Nodes: []report.Node{{Kernel: kernel}}, Specs: []report.Spec{spec}}
	}
	var out strings.Builder
	var history diff.History
	history.Add(night("5", report.Spec{ID: "A", Verdict: report.Pass}))
	history.Add(night("6", report.Spec{ID: "A", Verdict: report.Fail, Summary: "a|b <i>\n```"}))
	err := Write(&out, &history)
	for _, want := range []string{"# pfstest: 1 result wrong; 1 new\n", "| A | fail: a\\|b \\<i\\> \\`\\`\\` | new |\n", "````\na|b <i>\n```\n````\n", "| broke | A | pass → fail |", "| kernel | 5 → 6 |"} {
		if err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("%v: no %q in\n%s", err, want, &out)
		}
	}
}
