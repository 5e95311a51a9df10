package watch_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/testenv"
	"github.com/pfstest/pfstest/internal/watch"
	"github.com/pfstest/pfstest/internal/watch/observe"
	"github.com/pfstest/pfstest/report"
)

// onNodes runs pfstest watch on the login node of two nodes made of namespaces.
func onNodes(t *testing.T, bed string, words ...string) e2e.Result {
	t.Helper()
	testenv.NeedRoot(t)
	testenv.NeedProgram(t, "ssh", "openssh-client")
	return e2e.Command{
		Program: filepath.Join(e2e.Root(t), "ci", "nodes"),
		Args:    slices.Concat([]string{bed, "2", e2e.Binary(t), "watch"}, words),
		Env:     []string{"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,tcp", "OMPI_MCA_btl_tcp_if_include=eth0", "OMPI_MCA_hwloc_base_binding_policy=none"},
	}.Start(t).Wait()
}

func TestHangAcrossNodes(t *testing.T) {
	r := onNodes(t, openMPI, "--stall", "3s", "--timeout", "90s", "--",
		"mpiexec.openmpi", "-H", "n1:2,n2:2", e2e.Binary(t), observe.RankCommand, chunked(t, openMPI), "grid.h5", "sleep", "3")
	expectHang(t, r, report.CauseUnknown, report.Likely, "3", "on n2 (chunked)", "ranks 0-2 wait in MPI_Barrier", "n[1-2]")
}

func TestUnseenRanksAreNeverCalledHung(t *testing.T) {
	t.Parallel()
	onNodes(t, "ssh", "--stall", "1s", "--timeout", "4s", "--", "ssh", "n1", "sleep", "60").
		Expect(report.ExitHung, "whatever ssh has started on other nodes", observe.RankCommand).Spec(watch.ID, report.Timeout)
}

func TestWrappedRanksKeepTheirExitStatus(t *testing.T) {
	testenv.NeedProgram(t, "srun", "slurm-client")
	onNodes(t, "slurm", "--", "srun", e2e.Binary(t), observe.RankCommand, "sh", "-c", `exit $((SLURM_PROCID == 3 ? 7 : 0))`).
		Expect(report.ExitFailed, "exited with status 7").Spec(watch.ID, report.Fail)
}
