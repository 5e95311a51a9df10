package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/report"
)

func TestNoCaseHidesAnother(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	result := misbehave(t, dir, "CASE-").Wait().Expect(report.ExitHung)
	for id, want := range map[string]struct {
		verdict report.Verdict
		others  string
	}{
		"CASE-01": {report.Fail, `^fail4: fail: rank 3.*$`},
		"CASE-02": {report.Fail, `^skip2: skip: planted\nfail3: fail.*$`},
		"CASE-03": {report.Fail, `^deviate1: deviation: planted$`},
		"CASE-04": {report.Error, `^any later cases were not run$`},
		"CASE-05": {report.Fail, `^error: .*planted\nany later cases were not run$`},
		"CASE-06": {report.Fail, `^fail3: fail.*$`},
		"CASE-07": {report.Deviation, `^$`},
		"CASE-08": {report.Deviation, `^the rest of the spec was not checked`},
		"CASE-09": {report.Info, `^$`},
		"CASE-10": {report.Hang, `^fail2: .*\nfail1: .*\nany later cases were not run$`},
	} {
		if got := Fact(result.Spec(id, want.verdict), "other cases"); !regexp.MustCompile(want.others).MatchString(got) {
			t.Errorf("%s: got the other cases %q, want %s", id, got, want.others)
		}
	}
	if left := entries(t, dir); left != nil {
		t.Errorf("it left %v", left)
	}
}

// The fault delivers writes at close, and COLL-24 checks what it read only after it has closed the file.
func TestADeferredCheckIsJudgedAtTheTimeOfItsRead(t *testing.T) {
	t.Parallel()
	fs := faulttest.With(t, faulttest.Named(t, "fsync-does-nothing"))
	for _, seed := range []string{"1", "5"} {
		result := Run(t, "run", fs.Dir(), "--peer-dir", fs.Clients[1], "--ranks=4", "--seed", seed, "--focus=COLL-24", "--no-reproducers")
		if finding := Fact(result.Spec("COLL-24", report.Fail), "finding"); !strings.Contains(finding, "after sync") {
			t.Errorf("got %q", finding)
		}
	}
}
