package terminal

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/report"
)

// shown is the log of a run whose results were these as they came in.
func shown(t *testing.T, run *report.Run, results []report.Spec) string {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = log.Close() }()
	view := New(log)
	for _, spec := range results {
		if spec.Verdict == report.Hang {
			view.Announce(&spec)
		}
		view.Result(&spec)
	}
	view.Closing(run, "out")
	view.Flush()
	text, err := os.ReadFile(log.Name())
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestFoldsSkipsAndCutsNoTextInALog(t *testing.T) {
	skip := func(id, reason string) report.Spec {
		return report.Spec{ID: id, Verdict: report.Skip, Summary: reason, Repeat: "pfstest run"}
	}
	long := strings.Repeat("long ", 30) + "text"
	run := &report.Run{Specs: []report.Spec{
		skip("A-1", "needs striping"), {ID: "A-2", Text: long, Verdict: report.Pass}, skip("A-3", "needs 2 nodes"), skip("A-4", "needs striping"),
	}}
	want := "pass      A-2       " + long + `    0.0 s
skip      2 specs   needs striping
  A-1 A-4
skip      A-3       needs 2 nodes

1 pass, 3 skip in 0.0 s; reports in out
`
	if got := shown(t, run, run.Specs); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestFoldsKnownFailuresAndNothingElse(t *testing.T) {
	result := func(id string, verdict report.Verdict, known string) report.Spec {
		return report.Spec{ID: id, Verdict: verdict, Known: known, Summary: "about " + id, Signature: "junk"}
	}
	first := []report.Spec{
		result("A-1", report.Fail, "case 7"), result("A-2", report.Fail, ""), result("A-3", report.Fail, "case 7"),
		result("A-4", report.Pass, "case 8"), result("A-5", report.Hang, "case 7"), result("A-6", report.Fail, "case 7"),
	}
	run := &report.Run{Complete: true, Specs: slices.Clone(first), Guarantees: []report.Guarantee{
		{Text: "one", Safety: report.Unsafe, Specs: []string{"A-1"}, Reason: "no news"},
		{Text: "two", Safety: report.Unsafe, Specs: []string{"A-1", "A-2"}, Reason: "news"},
	}}
	run.Specs[5].Known = "" // Later evidence has shown that it counts.
	want := `FAIL A-2 0.0 s
 about A-2
pass A-4 0.0 s
 about A-4
 unexpected the baseline lists this spec: case 8
HANG A-5 0.0 s
 about A-5
 known case 7
FAIL A-6 0.0 s
 about A-6
known 2 specs fail: case 7
 A-1 A-3
known A-5 hang: case 7

By cause:
 junk: 2 specs (A-2 A-6)

What a program may rely on here, across clients:
 unsafe one A-1
 unsafe two A-1 A-2
 news

1 pass, 4 fail, 1 hang in 0.0 s; reports in out
Against the baseline: 2 results wrong, 3 known, 1 passed unexpectedly.
`
	if got := regexp.MustCompile(` +`).ReplaceAllString(shown(t, run, first), " "); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestABuildIsNotClearedOfFindingsThatWereNotSorted(t *testing.T) {
	whole := report.Spec{ID: "EXPLORE", Verdict: report.Info}
	whole.Add("not sorted", "16 findings, for lack of time")
	run := &report.Run{Library: &report.Library{Version: "MPICH 4.0.2"}, Specs: []report.Spec{
		{ID: "EXPLORE-error", Verdict: report.Fail, Stock: &report.Stock{Standing: report.AsInStock}}, whole,
	}}
	if got := shown(t, run, run.Specs); !strings.Contains(got, "no time to compare another 16 findings, so a new fault") {
		t.Error(got)
	}
}
