package health_test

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
	"github.com/pfstest/pfstest/report"
)

func prologEnv(t *testing.T) []string {
	return []string{"PATH=" + filepath.Dir(e2e.Binary(t)) + ":" + os.Getenv("PATH"), "prolog=" + filepath.Join(e2e.Root(t), "ci/examples/health-prolog.sh")}
}

func TestThePrologDrainsOnlyForTheNodesOwnFaults(t *testing.T) {
	t.Parallel()
	testenv.NeedRoot(t)
	const run = `exec "$prolog" "$1" ` + faultfs.FSType
	running := map[string]*e2e.Process{}
	for name, c := range map[string]struct {
		fault  faultfs.Fault
		script string
	}{
		"sound: slow":            {does(faultfs.Delay(100 * time.Millisecond)), run},
		"sound: slow to sync":    {does(faultfs.Delay(6*time.Second), faultfs.Fsync), run},
		"sound: silent":          {does(faultfs.Block()), run},
		"sound: failing server":  {does(faultfs.Fail(syscall.EIO), faultfs.Mkdir), run},
		"sound: failing writes":  {faultfs.Fault{When: faultfs.When{File: "new"}, Do: faultfs.Fail(syscall.EIO)}, run},
		"sound: server is ro":    {does(faultfs.Fail(syscall.EROFS), faultfs.Mkdir), run},
		"sound: a stopped OST":   {faultfs.Lustre(faultfs.LustreOSTDown), run},
		"sound: ulimit":          {does(faultfs.Delay(0)), "ulimit -f 64; " + run},
		"sound: a purged folder": {does(faultfs.Delay(0)), `set -- "$1/gone"; ` + run},
		"sound: a link to that":  {does(faultfs.Delay(0)), `ln -s "$1/gone" link; set -- "$PWD/link"; ` + run},
		"drains: wrong data":     {does(faultfs.Corrupt(), faultfs.Write), run},
		"drains: dead client":    {does(faultfs.Fail(syscall.ENOTCONN)), run},
		"drains: no mount":       {does(faultfs.Delay(0)), `set -- "$PWD"; ` + run},
		"drains: no mount above": {does(faultfs.Delay(0)), `set -- "$PWD/health"; ` + run},
		"drains: read-only":      {does(faultfs.Delay(0)), `mkdir ro && mount --bind -o ro "$1" ro && set -- "$PWD/ro" && ` + run},
	} {
		env := append(prologEnv(t), "SLURM_JOB_NODELIST=n[1-4]")
		if strings.Contains(name, "OST") {
			env = append(env, lustreEnv(t)...)
		} else if strings.HasPrefix(name, "drains") {
			env = append(env, "PFSTEST_TIMEOUT=2m") // for a busy machine
		}
		running[name] = e2e.Command{Program: "unshare", Args: []string{"--mount", "sh", "-c", c.script, "sh", faulttest.With(t, c.fault).Dir()}, Env: env}.Start(t)
	}
	for name, p := range running {
		if r := p.Wait(); (r.Code != 0) != strings.HasPrefix(name, "drains") {
			t.Errorf("%s: exit code %d:\n%s", name, r.Code, r.Output)
		}
	}
}

// Node n1 has a sound mount, n2 a slow one, and n3 one that corrupts.
func TestThePrologUnderSlurm(t *testing.T) {
	t.Parallel()
	testenv.NeedRoot(t)
	testenv.NeedProgram(t, "slurmd", "slurmd")
	fs := faulttest.Mount(t, faultfs.Options{Clients: 3, OwnProcess: true, Faults: append(
		onNode(2, does(faultfs.Delay(100*time.Millisecond))), onNode(3, does(faultfs.Corrupt(), faultfs.Write))...)})
	prolog := filepath.Join(t.TempDir(), "prolog")
	e2e.Must(t, os.WriteFile(prolog, []byte("#!/bin/sh\nexport PFSTEST_TIMEOUT=8s "+strings.Join(prologEnv(t), " ")+`
		k=${SLURMD_NODENAME#n}; [ $k = 3 ] && PFSTEST_TIMEOUT=2m
		exec "$prolog" `+filepath.Dir(fs.Dir())+"/client$((k - 1)) "+faultfs.FSType+"\n"), 0o755))
	e2e.Command{
		Program: filepath.Join(e2e.Root(t), "ci/nodes"), Env: []string{"BED_SLURM_CONF=Prolog=" + prolog},
		Args: []string{"slurm", "3", "sh", "-c", `srun -N2 -n2 -w 'n[1-2]' hostname; timeout 60 srun -N1 -n1 -w n3 true
			for i in $(seq 100); do sinfo -Rh | grep -q . && break; sleep 0.1; done; echo "drained: $(sinfo -Rh -o '%N %E')."`},
	}.Start(t).Wait().Expect(0, "n1\n", "n2\n", "drained: n3 Prolog error.")
}

func TestOverlappingChecksLeaveOneBlockedProcessAndAccuseNobody(t *testing.T) {
	t.Parallel()
	fs := faulttest.With(t, does(faultfs.BlockUnkillable(), faultfs.Mkdir))
	check := e2e.Command{Args: []string{"health", fs.Dir(), "--timeout=6s", "--format=nagios"}}
	running := []*e2e.Process{check.Start(t)}
	running[0].Until("a call blocks", func() bool { calls, _ := fs.Fired(); return calls > 0 })
	for range 4 {
		running = append(running, check.Start(t))
	}
	for _, p := range running {
		p.Wait().Expect(1, "WARNING - undecided")
	}
	// A later call would wait in the kernel, where the server does not count it.
	var blocked []int
	for range 100 { // the others may still be exiting
		blocked = nil
		for _, p := range running {
			blocked = append(blocked, p.Family()...)
		}
		if len(blocked) == 1 {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
	t.Errorf("processes %v are blocked, want one", blocked)
}

func TestASlowMountIsLeftClean(t *testing.T) {
	t.Parallel()
	fs := faulttest.With(t, does(faultfs.Delay(150*time.Millisecond)))
	if h := e2e.Run(t, "health", fs.Dir()).Expect(report.ExitHung).Report().Health; len(h.BadNodes) > 0 || !h.Undecided {
		t.Errorf("got %+v", h)
	}
	if left, _ := os.ReadDir(fs.Backing); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
