package e2e

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/pfstest/pfstest/report"
)

// right is the verdicts of a spec that found nothing wrong, on a machine that may be busy.
var right = []report.Verdict{report.Pass, report.Slow}

func misbehave(t testing.TB, dir, focus string, env ...string) *Process {
	program := Build(t, "misbehaving", "build", "./internal/testing/e2e/misbehaving")
	return Command{Program: program, Env: append([]string{"PFSTEST_DIR=" + dir, "PFSTEST_FOCUS=" + focus, "PFSTEST_STALL=1s"}, env...)}.Start(t)
}

func suitesTest(t testing.TB) string { return Build(t, "suites.test", "test", "-c", "./suites") }

// family finds the living processes that came from p.
func (p *Process) family() (found []procfs.Proc) {
	for _, pid := range p.Family() {
		if process, err := procfs.NewProc(pid); err == nil {
			found = append(found, process)
		}
	}
	return found
}

// rankOf waits for a rank of a spec to start, and returns its process id.
func (p *Process) rankOf(rank, id string) (pid int) {
	p.Until("rank "+rank+" of "+id+" starts", func() bool {
		for _, process := range p.family() {
			if args, _ := process.CmdLine(); len(args) == 4 && args[2] == rank && args[3] == id {
				pid = process.PID
			}
		}
		return pid != 0
	})
	return pid
}

func (p *Process) untilPrinted(text string) {
	p.Until("it prints "+text, func() bool { return strings.Contains(p.Printed(), text) })
}

func (p *Process) expectNoneLeft() {
	p.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); len(p.family()) > 0; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("processes are left: %v", p.family())
		}
	}
}

func entries(t testing.TB, dir string) (names []string) {
	t.Helper()
	list, err := os.ReadDir(dir)
	Must(t, err)
	for _, entry := range list {
		if entry.Name() != "lost+found" {
			names = append(names, entry.Name())
		}
	}
	return names
}

func expectEmpty(t testing.TB, dir string) {
	t.Helper()
	if left := entries(t, dir); left != nil {
		t.Errorf("left in %s: %v", dir, left)
	}
}

func expectText(t testing.TB, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from:\n%s", want, got)
		}
	}
}

func expectHang(t testing.TB, spec report.Spec, cause report.Cause, culprits string, texts ...string) {
	t.Helper()
	if d := spec.Diagnosis; spec.Verdict != report.Hang || d.Cause != cause || d.Culprits != culprits {
		t.Fatalf("want a hang with cause %s and culprits %s, got:\n%s", cause, culprits, spec.Evidence())
	}
	expectText(t, spec.Brief(), texts...)
}
