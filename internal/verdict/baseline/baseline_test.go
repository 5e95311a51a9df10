package baseline

import (
	"bytes"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/report"
)

func TestWhatAnEntryCovers(t *testing.T) {
	for _, c := range []struct {
		entry   string
		verdict report.Verdict
		want    string
	}{
		{"spec: coll-04", report.Hang, "known hang (why)"},
		{"spec: COLL-*, where: {Client_Version: 2.10}", report.Hang, "known hang (why)"},
		{"spec: COLL-05", report.Hang, "hang"},
		{"spec: COLL-04", report.Error, "error"},
		{"spec: COLL-04", report.Skip, "skip"},
		{"spec: COLL-04, Verdict: HANG", report.Fail, "fail"},
		{"spec: COLL-04, cell: ranks=2", report.Fail, "fail"},
		{"spec: COLL-04, cell: dir=/x ranks=2", report.Fail, "known fail (why)"},
		{"spec: COLL-04, where: {dir: /x, hint.cb_nodes: 1}", report.Fail, "known fail (why)"},
		{"spec: COLL-04, where: {dir: /y}", report.Fail, "fail"},
		{"spec: COLL-04", report.Pass, "unexpected pass (the baseline says: why)"},
		{"spec: COLL-04, flaky: Yes", report.Pass, "pass"},
	} {
		b, err := Parse("b.yaml", []byte("known:\r\n- {reason: why, "+c.entry+"}\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		run := &report.Run{Cell: "dir=/x ranks=2", Dir: "/x", Mount: &report.Mount{ClientVersion: "2.10"}, Hints: map[string]string{"cb_nodes": "1"}, Specs: []report.Spec{{ID: "COLL-04", Verdict: c.verdict}}}
		b.Apply(run)
		if got := run.Specs[0].Headline(); got != c.want {
			t.Errorf("%s: got %q, want %q", c.entry, got, c.want)
		}
	}
}

func TestAWrittenBaselineTurnsItsOwnRunGreen(t *testing.T) {
	cells := []*report.Run{
		{Cell: "dir='/a b' x=#", Specs: []report.Spec{{ID: "A", Verdict: report.Hang, Summary: "rank 0: \"stuck\"\n\x1b\xff"}, {ID: "B", Verdict: report.Deviation}}},
		{Cell: "other", Specs: []report.Spec{{ID: "A", Verdict: report.Pass}}},
	}
	var file bytes.Buffer
	if err := From(report.Merge(cells)).Write(&file); err != nil {
		t.Fatal(err)
	}
	b, err := Parse("b.yaml", file.Bytes())
	for _, cell := range cells {
		b.Apply(cell)
	}
	if run := report.Merge(cells); err != nil || len(b) != 1 || run.Judge() != report.ExitOK || cells[1].Specs[0].Known != "" {
		t.Errorf("%v, exit code %d with\n%s", err, run.Judge(), &file)
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"known:\n- spec: A\n":                               "b.yaml:2: the entry for A needs a reason",
		"known:\n- spec: A\n  raeson: x\n":                  `b.yaml:3: unknown key "raeson"; did you mean "reason"?`,
		"known:\n- spec: A\n  reason: x\n  verdict: hung\n": `b.yaml:4: unknown verdict "hung"; did you mean "hang"?`,
		"- spec: A\n": `b.yaml:1: a baseline, which starts with "known:"`,
	} {
		if _, err := Parse("b.yaml", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
