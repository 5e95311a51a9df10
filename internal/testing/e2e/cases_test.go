package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/report"
)

func TestAFailedCaseHidesNoLaterOneAndIsHiddenByNone(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	result := misbehave(t, dir, "CASE-0[13]").Wait().Expect(report.ExitFailed)
	for _, id := range []string{"CASE-01", "CASE-03"} {
		spec := result.Spec(id, report.Fail)
		if !says(spec, "step", "second") || !says(spec, "also fails", "fourth: rank 3") || says(spec, "also fails", "third") {
			t.Errorf("want the second case and the fourth, got %v", spec.Facts)
		}
	}
	if left := entries(t, dir); left != nil {
		t.Errorf("it left %v", left)
	}
	hung := misbehave(t, dir, "CASE-02").Wait().Expect(report.ExitHung).Spec("CASE-02", report.Hang)
	if !says(hung, "before that", "rank 1") || !says(hung, "before that", "fourth") {
		t.Errorf("the failures before the hang are lost: %v", hung.Facts)
	}
}

func says(spec report.Spec, label, text string) bool {
	return slices.ContainsFunc(spec.Facts, func(f report.Fact) bool { return f.Label == label && strings.Contains(f.Text, text) })
}
