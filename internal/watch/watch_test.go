package watch_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/internal/testing/testenv"
	"github.com/pfstest/pfstest/internal/watch"
	"github.com/pfstest/pfstest/internal/watch/observe"
	"github.com/pfstest/pfstest/report"
)

func TestExitStatus(t *testing.T) {
	for _, c := range []struct {
		script, text string
		code         int
		verdict      report.Verdict
	}{
		{"echo '<warning>' >&2", "<warning>", report.ExitOK, report.Pass},
		{"exit 3", "exited with status 3", report.ExitFailed, report.Fail},
		{"exit 127", "exited with status 127", report.ExitFailed, report.Fail},
		{"kill -KILL $$", "killed by SIGKILL", report.ExitFailed, report.Crash},
	} {
		e2e.Run(t, "watch", "sh", "-c", c.script).Expect(c.code, c.text).Spec(watch.ID, c.verdict)
	}
}

func TestRefusals(t *testing.T) {
	e2e.Run(t, "watch", "--").Expect(report.ExitNothingChecked, "nothing to run")
	e2e.Run(t, "watch", "--stall", "soon", "--", "true").Expect(report.ExitNothingChecked, "--stall")
	e2e.Run(t, observe.RankCommand, "true").Expect(report.ExitNothingChecked, "only under pfstest watch")
	r := e2e.Run(t, "watch", "--", "./absent").Expect(report.ExitNothingChecked, `cannot run "./absent"`)
	if run := r.Report(); !run.Complete || len(run.Problems) != 1 {
		t.Errorf("the report does not hold the refusal: %+v", run)
	}
}

func TestOutputIsProgressUntilTheTimeout(t *testing.T) {
	t.Parallel()
	e2e.Run(t, "watch", "--stall", "2s", "--timeout", "3s", "--", "sh", "-c", "while sleep 0.1; do echo .; done").
		Expect(report.ExitHung, "still making progress").Spec(watch.ID, report.Timeout)
}

func TestEndsItsOwnProcessesAndNoOthers(t *testing.T) {
	t.Parallel()
	bystander := exec.Command("sleep", "600")
	e2e.Must(t, bystander.Start())
	defer func() { _, _ = bystander.Process.Kill(), bystander.Wait() }()

	// This one leaves its parent and its session, and ignores SIGTERM.
	pidFile := filepath.Join(t.TempDir(), "pid")
	script := `(setsid sh -c 'trap "" TERM; echo $$ >"$0"; exec sleep infinity' "$0" &); exec sleep infinity`
	r := e2e.Run(t, "watch", "--stall", "1s", "--", "sh", "-c", script, pidFile)
	expectHang(t, r, report.CauseUnknown, report.Likely, "", "sleep (pid")

	pid, err := os.ReadFile(pidFile)
	e2e.Must(t, err)
	if _, err := os.Stat("/proc/" + strings.TrimSpace(string(pid))); err == nil {
		t.Errorf("the orphan, pid %s, is still there", pid)
	}
	if pid, _ := syscall.Wait4(bystander.Process.Pid, nil, syscall.WNOHANG, nil); pid != 0 {
		t.Error("a process that the command did not start was ended")
	}
}

func TestInterruptKeepsTheEvidence(t *testing.T) {
	p := e2e.Command{Args: []string{"watch", "--stall", "1s", "--", "sh", "-c", "i=0; while :; do i=$((i+1)); done"}}.Start(t)
	p.Until("the notice", func() bool { return strings.Contains(p.Printed(), "left to run") })
	e2e.Must(t, p.Process.Signal(syscall.SIGINT))
	if d := p.Wait().Expect(130, "interrupted by SIGINT").Spec(watch.ID, report.NotRun).Diagnosis; d.Certainty != report.Unsure || len(d.Groups) != 1 {
		t.Errorf("got %+v, want one group and no certainty", d)
	}
}

func TestSIGKILLOfEitherHalfEndsTheCommand(t *testing.T) {
	t.Parallel()
	for _, half := range []string{"guard", "watchdog"} {
		script := `(setsid sh -c 'trap "" TERM; echo "pids $$ $0"; exec sleep 600' $PPID &); sleep 600`
		p := e2e.Command{Args: []string{"watch", "--", "sh", "-c", script}}.Start(t)
		var orphan, victim int
		p.Until("the orphan's start", func() bool { _, err := fmt.Sscanf(p.Printed(), "pids %d %d\n", &orphan, &victim); return err == nil })
		if half == "guard" {
			victim = p.Process.Pid
		}
		e2e.Must(t, syscall.Kill(victim, syscall.SIGKILL))
		if p.Wait(); syscall.Kill(orphan, 0) == nil {
			t.Errorf("pid %d outlived the %s", orphan, half)
			_ = syscall.Kill(orphan, syscall.SIGKILL)
		}
	}
}

func TestPythonFrames(t *testing.T) {
	t.Parallel()
	testenv.NeedProgram(t, "python3", "python3")
	folder := inFolder(t, map[string]string{"py-spy": `#!/bin/sh
echo '[{"os_thread_id": null, "frames": [{"name": "save", "short_filename": "app.py", "line": 7}]}]'`})
	e2e.Command{
		Args: []string{"watch", "--stall", "1s", "--", "python3", "-c", "import signal; f = open('data', 'w'); signal.pause()"},
		Env:  []string{"PATH=" + folder + ":" + os.Getenv("PATH")}, Dir: folder,
	}.Start(t).Wait().Expect(report.ExitHung, "save at app.py:7", filepath.Join(folder, "data")+", 0 B")
}

func TestOpenFilesWithTheirLayouts(t *testing.T) {
	c := e2e.Command{Args: []string{"watch", "--stall", "1s", "--", "sh", "-c", "exec sleep infinity 3>data"}, Dir: faulttest.Lustre(t, faultfs.LustreHealthy).Dir()}
	for name, value := range faulttest.LustreEnv(t) {
		c.Env = append(c.Env, name+"="+value)
	}
	c.Start(t).Wait().Expect(report.ExitHung, "/data, 0 B, 1 stripe of 4MiB on OST", "client 2.")
}
