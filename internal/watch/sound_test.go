package watch_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/internal/testing/testenv"
	"github.com/pfstest/pfstest/internal/watch"
	"github.com/pfstest/pfstest/report"
)

func TestATimedWaitIsNoHang(t *testing.T) {
	testenv.NeedProgram(t, "python3", "python3")
	folder := inFolder(t, map[string]string{})
	python := func(code string) string {
		return `python3 -c 'import os, select, signal, subprocess, threading, time; ` + code + `'`
	}
	running := map[string]*e2e.Process{}
	for _, script := range []string{
		"sleep 5; echo done",
		"./mpiexec sleep 5",
		"timeout 5 sleep 600; true",
		python("select.select([], [], [], 5)"),
		python("select.epoll().poll(5)"),
		python("threading.Event().wait(5)"),
		python("t = threading.Thread(target=time.sleep, args=[5]); t.start(); t.join()"),
		python("signal.signal(14, lambda *_: 0); signal.alarm(5); signal.pause()"),
		python(`p = subprocess.Popen("cat", stdin=-1); time.sleep(5); p.communicate()`),
	} {
		running[script] = e2e.Command{Args: []string{"watch", "--stall=1s", "--", "sh", "-c", script}, Dir: folder}.Start(t)
	}
	for script, p := range running {
		if r := p.Wait(); r.Code != report.ExitOK {
			t.Errorf("%s:\n%s", script, r.Output)
		}
	}
}

func TestThereIsNoTimeLimitByDefault(t *testing.T) {
	if s := watch.NewSettings(); s.Timeout != 0 || s.FailoverWait < 15*time.Minute {
		t.Errorf("the timeout is %v, and a failover gets %v", s.Timeout, s.FailoverWait)
	}
}

func TestAPausedMountIsReportedAndWaitedFor(t *testing.T) {
	t.Parallel()
	fs := faulttest.With(t)
	e2e.Must(t, syscall.Kill(fs.Pid(), syscall.SIGSTOP))
	p := e2e.Command{Args: []string{"watch", "--stall=1s", "--", "touch", filepath.Join(fs.Dir(), "f")}}.Start(t)
	p.Until("the notice", func() bool { return strings.Contains(p.Printed(), "waiting up to --failover-wait 20m") })
	p.Until("it is saved", func() bool {
		saved, _ := os.ReadFile(filepath.Join(p.Out, "results.json"))
		return strings.Contains(string(saved), "no progress: touch")
	})
	e2e.Must(t, syscall.Kill(fs.Pid(), syscall.SIGCONT))
	p.Wait().Expect(report.ExitOK).Spec(watch.ID, report.Pass, report.Slow)
}

func TestAFailoverThatNeverEndsIsAHang(t *testing.T) {
	t.Parallel()
	fs := faulttest.With(t, faultfs.Fault{When: faultfs.On(faultfs.Write), Do: faultfs.Block()})
	r := e2e.Run(t, "watch", "--stall=1s", "--failover-wait=6s", "--", "dd", "if=/dev/zero", "count=1", "of="+filepath.Join(fs.Dir(), "f"))
	expectHang(t, r, report.CauseFilesystem, report.Sure, "", "waiting up to --failover-wait 6s")
}

func TestALockThatTheJobHoldsIsNoFailover(t *testing.T) {
	t.Parallel()
	expectHang(t, e2e.Run(t, "watch", "--stall=1s", "--", "flock", "f", "flock", "f", "true"), report.CauseLock, report.Likely, "")
}

func TestBackgroundWorkGoesOn(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	const script = `(for i in $(seq 600); do test -e go && echo printed && touch done && break; sleep 0.1; done) &`
	e2e.Command{Args: []string{"watch", "--", "sh", "-c", script}, Dir: folder}.Start(t).Wait().Expect(report.ExitOK, "which the command left running")
	e2e.Command{Program: "timeout", Args: []string{"60", "sh", "-c", "touch go; until test -e done; do sleep 0.1; done"}, Dir: folder}.Start(t).Wait().Expect(0)
	e2e.Run(t, "watch", "--kill-background", "--", "sh", "-c", "sleep 600 &").Expect(report.ExitOK, "1 background job")
}

func TestASlowReaderGetsAllOfTheOutput(t *testing.T) {
	t.Parallel()
	e2e.Command{Program: "sh", Args: []string{"-c", `"$0" watch -- seq 300000 | { sleep 13; grep -c '^[0-9]*[0-9]$'; }`, e2e.Binary(t)}}.Start(t).Wait().Expect(0, "300000\n")
}
