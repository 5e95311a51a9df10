package nightly

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/report"
)

func file(t *testing.T, format string, args ...any) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.yaml")
	e2e.Must(t, os.WriteFile(path, fmt.Appendf(nil, format, args...), 0o666))
	return path
}

func verdicts(run *report.Run) string {
	var all []string
	for _, spec := range run.Specs {
		all = append(all, string(spec.Verdict))
	}
	return strings.Join(all, " ")
}

func inSpec(call faultfs.Call, do faultfs.Effect) faultfs.Fault {
	return faultfs.Fault{When: faultfs.When{Calls: []faultfs.Call{call}, Under: "COLL-01"}, Do: do}
}

func TestADeadMountCostsOnlyItsOwnCells(t *testing.T) {
	dead := faulttest.With(t, faultfs.Fault{When: faultfs.On(faultfs.Mkdir, faultfs.Create), Do: faultfs.Block()})
	result := e2e.Run(t, "matrix", file(t, `
focus: COLL-01
ranks: 2
matrix:
  dir: [%q, /no/such/folder, %q]
  include: [{dir: %[1]q, stall: 1s}]`, dead.Dir(), t.TempDir())).Expect(report.ExitHung, "does not exist")
	if got := verdicts(result.Report()); got != "not-run not-run pass" {
		t.Errorf("got %s:\n%s", got, result.Output)
	}
	if junit := result.File("junit.xml"); bytes.Count(junit, []byte("<testsuite ")) != 3 || !bytes.Contains(junit, []byte(`<error type="hang"`)) {
		t.Errorf("junit.xml:\n%s", junit)
	}
	result.File("report.html")
}

func TestFromAFailureToABaselineAndBack(t *testing.T) {
	fs := faulttest.With(t, inSpec(faultfs.Write, faultfs.Fail(syscall.EIO)))
	matrix := file(t, "focus: COLL-01\ndir: %q\nenv: {MY_TOKEN: hunter2}\npublic: [ANY]\nmatrix: {ranks: [2], env.ANY: [a b]}", fs.Dir())
	broken := e2e.Run(t, "matrix", matrix).Expect(report.ExitFailed)
	if repeat := broken.Spec("COLL-01", report.Fail).Repeat; !strings.HasPrefix(repeat, `ANY='a b' MY_TOKEN="${MY_TOKEN?}" pfstest run`) {
		t.Errorf("the command to repeat it is %s", repeat)
	}
	if bytes.Contains(broken.File("results.json"), []byte("hunter2")) {
		t.Error("a secret is in the results")
	}
	known := file(t, "%s", e2e.Run(t, "baseline", broken.Out).Expect(0).Output)
	e2e.Run(t, "matrix", matrix, "--baseline", known).Expect(report.ExitOK, "1 known: COLL-01", "nothing new is wrong")
	everywhere := file(t, "known: [{spec: COLL-01, reason: case 7}]")
	single := e2e.Run(t, "run", fs.Dir(), "--focus=COLL-01", "--ranks=2", "--baseline", everywhere, "--junit-dialect=cdash").Expect(report.ExitOK, "case 7")
	if strings.Contains(single.Output, "FAIL") || strings.Contains(single.Output, "C file") || single.Spec("COLL-01", report.Fail).Summary == "" {
		t.Errorf("want the known failure folded on the terminal, and whole in the results:\n%s", single.Output)
	}
	if junit := single.File("junit.xml"); !bytes.Contains(junit, []byte(`status="notrun"`)) {
		t.Errorf("not for CDash:\n%s", junit)
	}

	e2e.Must(t, fs.Set())
	mended := e2e.Run(t, "matrix", matrix, "--baseline", known).Expect(report.ExitOK, "unexpected pass")
	e2e.Run(t, "diff", mended.Out, broken.Out).Expect(report.ExitFailed, "BROKE", "pass → fail")
	e2e.Run(t, "report", mended.Out, broken.Out, "--format=markdown").Expect(report.ExitOK, "1 passed unexpectedly", "| fixed | COLL-01 |")
}

func TestResumesAfterAnInterruption(t *testing.T) {
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		fs := faulttest.With(t, inSpec(faultfs.Write, faultfs.Block()))
		matrix := file(t, "focus: COLL-01\nranks: 2\nmatrix: {dir: [%q, %q]}", t.TempDir(), fs.Dir())
		p := e2e.Command{Args: []string{"matrix", matrix}}.Start(t)
		p.Until("the second cell is stuck", func() bool { fired, _ := fs.Fired(); return fired > 0 })
		removeTrialFolder(t, p.Process.Pid)
		e2e.Must(t, p.Process.Signal(signal))
		stopped := p.Wait().Expect(code)
		if stopped.Report().Complete || !bytes.Contains(stopped.File("junit.xml"), []byte("<error")) {
			t.Errorf("after %v, the reports look finished", signal)
		}
		first := stopped.Report().Cells[0].Started

		e2e.Must(t, fs.Set())
		e2e.Run(t, "matrix", matrix, "--resume", "--out", p.Out).Expect(report.ExitOK, "kept from")
		if resumed := stopped.Report(); verdicts(resumed) != "pass pass" || !resumed.Complete || !resumed.Cells[0].Started.Equal(first) {
			t.Errorf("after %v: %+v", signal, resumed)
		}
	}
}

func TestResumeRunsCellsWhoseSettingsChanged(t *testing.T) {
	out := e2e.Run(t, "matrix", file(t, "focus: COLL-01\nranks: 1")).Expect(report.ExitOK).Out
	if again := e2e.Run(t, "matrix", file(t, "focus: COLL-01\nranks: 2"), "--resume", "--out", out).Expect(report.ExitOK); strings.Contains(again.Output, "kept") {
		t.Error(again.Output)
	}
}

func TestShardsOfOtherBuildsMergeIntoOneReport(t *testing.T) {
	other := e2e.Copy(t, e2e.Binary(t), t.TempDir())
	matrix := file(t, "focus: COLL-01\nranks: 2\nmatrix: {include: [{binary: %q}, {wrapper: nice -n 1}]}", other)
	one, two := e2e.Run(t, "matrix", matrix, "--shard=1/2").Expect(0), e2e.Run(t, "matrix", matrix, "--shard=2/2").Expect(0)
	e2e.Run(t, "report", one.Out, two.Out, "--format=junit").Expect(0, `<testsuites name="pfstest" tests="2" failures="0" errors="0"`)
}

func TestCommandsAreCellsToo(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a; b")
	e2e.Must(t, os.Mkdir(dir, 0o777))
	result := e2e.Run(t, "matrix", file(t, `
dir: %q
focus: COLL-01
matrix:
  ranks: [2]
  include:
  - name: writes
    command: touch ${{ dir }}/made
  - {name: never ends, command: sleep 600, timeout: 1s}`, dir)).Expect(report.ExitHung)
	if _, err := os.Stat(filepath.Join(dir, "made")); err != nil || !strings.HasPrefix(verdicts(result.Report()), "pass pass ") {
		t.Errorf("%v:\n%s", err, result.Output)
	}
}

func TestNothingCheckedIsNeverGreen(t *testing.T) {
	for text, cause := range map[string]string{
		"matrix:\n  rnaks: [1]":  "file.yaml:2: unknown key",
		"focus: nothing at all":  "no spec matches",
		"binary: /no/such/build": "not found",
		"binary: /bin/true":      "left no results",
		"baseline: absent.yaml":  "cannot read the baseline",
	} {
		e2e.Run(t, "matrix", file(t, "%s", text)).Expect(report.ExitNothingChecked, cause)
	}
	e2e.Run(t, "run", "/no/such/folder", "--repeat=3").Expect(report.ExitNothingChecked, "does not exist")
}
