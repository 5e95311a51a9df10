package mpiio_test

import (
	"path/filepath"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/mpitest"
	"github.com/pfstest/pfstest/internal/testing/testenv"
	"github.com/pfstest/pfstest/report"
)

func TestTwoNodes(t *testing.T) {
	testenv.NeedRoot(t)
	testenv.NeedProgram(t, "ssh", "openssh-client")
	for bed, compiler := range map[string]string{"mpich": mpitest.MPICH(t), "openmpi": mpitest.OpenMPI(t)} {
		t.Run(bed, func(t *testing.T) {
			got := e2e.Command{
				Program: filepath.Join(e2e.Root(t), "ci", "nodes"),
				Args: []string{
					bed, "2", e2e.Binary(t), "run", t.TempDir(), "--engine=mpi", "--mpicc=" + compiler,
					"--ranks=3", "--focus=COLL-01", "--time-scale=20", "--launch-timeout=1m",
				},
				// The bed's nodes have decoy interfaces, and share a kernel, which would mislead UCX into shared memory.
				Env: []string{"OMPI_MCA_btl_tcp_if_include=eth0", "UCX_NET_DEVICES=eth0", "UCX_TLS=self,tcp"},
			}.Start(t).Wait().Expect(0, "on 2 nodes")
			got.Spec("COLL-01", report.Pass)
		})
	}
}

// A helper reaches its rank through a socket that no other node has, so a pass shows that each is on its rank's node.
func TestStartedBySrun(t *testing.T) {
	testenv.NeedRoot(t)
	testenv.NeedProgram(t, "srun", "slurm-client")
	got := e2e.Command{
		Program: filepath.Join(e2e.Root(t), "ci", "nodes"),
		Args: []string{
			"slurm", "2", "env", "SLURM_MPI_TYPE=pmi2", "SLURM_EXPORT_ENV=NONE", "SLURM_NTASKS_PER_GPU=2", e2e.Binary(t), "run", t.TempDir(), "--hosts=n2:3,n1:1",
			"--engine=mpi", "--mpicc=" + mpitest.MPICH(t), "--mpiexec=srun", "--focus=COLL-01", "--time-scale=20", "--launch-timeout=1m",
		},
		Env: []string{"UCX_NET_DEVICES=eth0", "UCX_TLS=self,tcp"},
	}.Start(t).Wait().Expect(0, "4 ranks on 2 nodes")
	got.Spec("COLL-01", report.Pass)
}
