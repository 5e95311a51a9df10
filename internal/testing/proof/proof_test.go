package proof

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/report"
	_ "github.com/pfstest/pfstest/suites"
)

func TestSpecsCatchFaults(t *testing.T) {
	for _, r := range table() {
		if r.specs != "" {
			t.Run(r.name, r.check)
		}
	}
}

// check runs a row's specs against its fault, and expects their verdicts.
func (r row) check(t *testing.T) {
	t.Parallel()
	var ids []string
	stall := "60s"
	for _, c := range r.catches() {
		ids = append(ids, c.id)
		if c.verdict == report.Hang || c.verdict == report.Deviation { // as ranks that a library leaves waiting are
			stall = "2s"
		}
	}
	if r.needsControl() {
		ids = append(ids, control)
	}
	result := r.run(t, "--focus", "^("+strings.Join(ids, "|")+")$", "--label-filter", "big || !big", "--stall", stall, "--seed", "1", "--no-reproducers")
	for _, c := range r.catches() {
		s := result.Spec(c.id, cmp.Or(c.verdict, report.Fail), cmp.Or(c.verdict, report.Deviation))
		if t.Log(c.id, s.Summary); c.verdict == report.Error && s.WrongData == nil {
			t.Errorf("%s found no wrong data", c.id)
		}
	}
	if r.needsControl() {
		result.Spec(control, report.Pass, report.Slow)
	}
}

// expectNothingWrong expects a pass of every spec, but for the skips that may match.
func expectNothingWrong(t *testing.T, run *report.Run, maySkip ...string) {
	t.Helper()
	for _, s := range run.Specs {
		allowed := s.Verdict == report.Skip && slices.ContainsFunc(maySkip, func(id string) bool { return strings.HasPrefix(s.ID, id) })
		if !allowed && !slices.Contains([]report.Verdict{report.Pass, report.Slow, report.Info}, s.Verdict) {
			t.Errorf("%s: %s: %s", s.ID, s.Verdict, s.Summary)
		}
	}
}

func TestWithNoFaultEverySpecPasses(t *testing.T) {
	t.Parallel()
	result := runOn(t, faulttest.With(t), nil, "run", "--strict", "--ranks", "4").Expect(report.ExitOK)
	expectNothingWrong(t, result.Report(), "STRIPE", "HINT-06", "COMM-04", "FLUSH-10")
	result.Expect(report.ExitOK, "POSIX holds")
}

func TestWithNoFaultTheLustrePersonalityPasses(t *testing.T) {
	t.Parallel()
	sound := []faultfs.Fault{faultfs.Lustre(faultfs.LustreHealthy)}
	expectNothingWrong(t, runOnLustre(t, sound, "--focus", "^STRIPE|^HINT-06").Expect(report.ExitOK).Report())
}

func TestEverySpecAndFaultHasARow(t *testing.T) {
	inTable := map[string]bool{}
	for _, r := range table() {
		inTable[r.name] = len(r.catches()) > 0 || r.source != ""
		for _, c := range r.catches() {
			inTable[c.id] = true
		}
	}
	for _, fault := range faultfs.Catalogue() {
		if !inTable[fault.Name] {
			t.Errorf("no spec is shown to catch the fault %s: add a row to table.go", fault.Name)
		}
	}
	for _, d := range allSpecs() {
		if d.Level != report.Informative && !inTable[d.ID] {
			t.Errorf("%s is not shown to fail under any fault: add it to a row of table.go", d.ID)
		}
	}
}
