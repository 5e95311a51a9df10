package triage

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/internal/testing/mpitest"
	"github.com/pfstest/pfstest/report"
)

func triageProgram(t *testing.T, source string, args ...string) e2e.Result {
	t.Helper()
	job := []string{"--control=/dev/shm", "--repeat=30", "--", "mpiexec.mpich", "-n", "2", mpitest.Program(t, "mpich", source)}
	return mpitest.Offline(t, slices.Concat([]string{e2e.Binary(t), "triage"}, args, job)...).Start(t).WaitLong()
}

func expectCalls(t *testing.T, atFault report.Blame, kind string, calls ...string) {
	t.Helper()
	named := atFault.Facts[0].Text + atFault.Facts[1].Text
	if atFault.Kind != kind || slices.ContainsFunc(calls, func(call string) bool { return !strings.Contains(named, call) }) {
		t.Errorf("got %+v, want %s with %q", atFault, kind, calls)
	}
}

func TestACorrectProgramOnAMountWithLocalLocks(t *testing.T) {
	t.Parallel()
	fs := faulttest.With(t, faulttest.Named(t, "locks-local"))
	r := triageProgram(t, "counter.c", fs.Dir(), "--peer-dir", fs.Clients[1], "--expect=beegfs")
	atFault := expectBlame(t, r, report.ExitFailed, "the filesystem: the program needs range-locks, which this mount does not promise")
	expectCalls(t, atFault, "not-promised", "write(counter, 8 B at 0) by rank 0", "write(counter, 8 B at 0) by rank 1")
	if !strings.Contains(r.Output, "keep all ranks on one client") || strings.Contains(r.Output, "sieving") {
		t.Error("want a trial on one client, and none of MPI-IO's settings")
	}
}

func TestARacyProgramOnASlowMount(t *testing.T) {
	t.Parallel()
	fs := faulttest.With(t, faultfs.Fault{When: faultfs.When{Calls: []faultfs.Call{faultfs.Create}, File: "part-1*"}, Do: faultfs.Delay(20 * time.Millisecond)})
	expectCalls(t, expectBlame(t, triageProgram(t, "racy.c", fs.Dir()), report.ExitFailed, "the program: it races"), "race", "create(part-39) by rank 0", "open(part-39) by rank 1")
}

func TestALaunchLineForOneNode(t *testing.T) {
	for line, want := range map[string]string{
		"srun -N 2 --ntasks-per-node=2 -p debug app -n 1":   "srun --nodes=1 --nodelist=n1 --overcommit --ntasks-per-node=4 -n 4 -p debug app -n 1",
		"mpiexec -H n1:2,n2:2 -np 4 --mca a b app -f input": "mpiexec --host n1:4 --oversubscribe --bind-to none -n 4 --mca a b app -f input",
		"./job.sh -N 2": "",
	} {
		if got := strings.Join(onOneNode(strings.Fields(line), "n1", 4, &report.Library{Family: report.OpenMPI}), " "); got != want {
			t.Errorf("%s: got %q", line, got)
		}
	}
}
