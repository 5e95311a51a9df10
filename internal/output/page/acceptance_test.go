package page

import (
	"fmt"
	"testing"

	"github.com/pfstest/pfstest/report"
)

func leadsWithAnAcceptance(t *testing.T, b *browser) {
	const source = "#include <stdio.h>\n/* 100% é </pre></script> */\nint main(void) {\n\treturn 1;\n}\n"
	run := described()[0]
	run.Acceptance = &report.Acceptance{Answer: report.Reject, Reason: "the mount broke its contract in 12 ways", NotChecked: []string{"FLUSH-10: <i>no</i> power cut"}}
	for i := range 12 {
		run.Acceptance.Causes = append(run.Acceptance.Causes, report.Breach{Title: fmt.Sprint("Cause ", i+1), Summary: "rank 1 <b>waits</b>", Specs: []string{"COLL-07"}})
	}
	run.Acceptance.Causes[0].Confirmed, run.Acceptance.Causes[0].Reproducer = true, &report.Reproducer{Name: "COLL-07", C: source}
	b.open([]*report.Run{run}, "") // in a folder of its own, with no other file
	b.picture("acceptance")
	b.want(".answer", "reject the mount broke its contract in 12 ways")
	b.wantCount(".acceptance > .causes > li", 10)
	b.wantCount(".acceptance .gist b, .acceptance li i", 0)
	b.wantTrue("the answer to fit one screen", `$(".acceptance").getBoundingClientRect().bottom < innerHeight`)
	b.wantAccessible()
	b.click(".causes summary")
	if got := b.download("COLL-07.c"); got != source {
		t.Errorf("the C file is %q, want %q", got, source)
	}
	b.click(".acceptance .copy")
	b.wantTrue("the C file to copy", `getSelection().getRangeAt(0).toString() === %q`, source)
}

func setsMountsSideBySide(_ *testing.T, b *browser) {
	var cells []*report.Run
	for options, longest := range map[string]float64{"actimeo=3": 2.98, "noac": 0} {
		cell := described()[0]
		cell.Cell, cell.Clients, cell.Staleness = options, 2, report.Staleness{report.Size: {Longest: longest, Trials: 8}}
		cells = append(cells, cell)
	}
	b.open([]*report.Run{report.Merge(cells)}, "")
	b.picture("side-by-side")
	b.wantTrue("each cell's staleness under its name", `[1, 2].every(i => $$("#comparison tr")[2].cells[i].textContent === {"actimeo=3": "2.98 s", noac: "none"}[$("#comparison tr").cells[i].textContent])`)
	b.wantCount("#comparison tr", 1+len(report.Aspects)+21)
	b.wantAccessible()
}
