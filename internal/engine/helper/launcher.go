package helper

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/cluster/launch"
	"github.com/pfstest/pfstest/internal/engine"
)

// startScript starts the helper that the rank of the same number holds in memory.
// So no node needs a copy on disk, and none is run from the mount under test.
// It must not end in a quote, which Open MPI 5.0.0 to 5.0.3 would remove.
const startScript = `n=${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-${PMIX_RANK:-${PALS_RANKID:-${FLUX_TASK_RANK:-$SLURM_PROCID}}}}}; shift "$n"; exec "$1" "$0"-$n`

// image puts the helper in memory, and returns a path by which this node's processes can run it.
func (p *Program) image() (*os.File, string, error) {
	fd, err := unix.MemfdCreate("pfstest-mpi-helper", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, "", os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(fd), "the helper")
	_, err = file.Write(p.Binary)
	return file, fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd), err
}

// launcher is --mpiexec, or else the mpiexec that goes with the compiler.
func (p *Program) launcher() ([]string, error) {
	const advice = MPIAdvice + "--mpiexec"
	if p.Launcher != "" {
		return p.find(p.Launcher, advice)
	}
	compiler, err := p.find(p.Compiler, p.Advice)
	if err != nil {
		return nil, err
	}
	// Debian's alternatives can point mpicc and mpiexec at different libraries.
	folder, name := filepath.Split(compiler[0])
	family := map[bool]string{true: ".openmpi", false: ".mpich"}[p.OpenMPI]
	for _, sibling := range []string{"mpiexec" + family, "mpiexec" + filepath.Ext(name), "mpiexec"} {
		if line, err := p.find(shellquote.Join(folder+sibling), advice); err == nil {
			return line, nil
		}
	}
	line, err := p.find("mpiexec", advice)
	if err != nil && p.sets("FLUX_URI") {
		return p.find("flux", advice)
	}
	return line, err
}

func (p *Program) oneNode() bool { return p.Hosts[0] == p.Hosts[len(p.Hosts)-1] }

func (p *Program) ranksOn(host string) int {
	return len(slices.DeleteFunc(slices.Clone(p.Hosts), func(other string) bool { return other != host }))
}

// surplusRanks is how many more ranks than cores a rank's node has. It must run on that node.
func (p *Program) surplusRanks(rank int) int64 {
	return int64(p.ranksOn(p.Hosts[rank]) - runtime.NumCPU())
}

// getenv reads a variable of the coordinator's.
func (p *Program) getenv(variable string) string {
	for _, entry := range p.Env {
		if value, found := strings.CutPrefix(entry, variable+"="); found {
			return value
		}
	}
	return ""
}

func (p *Program) sets(variable string) bool {
	return slices.ContainsFunc(p.Env, func(entry string) bool { return strings.HasPrefix(entry, variable+"=") })
}

// environment is added to the launcher's. The user's own variables win, but for the component.
func (p *Program) environment(defaults []string) []string {
	// The sm component leaves a semaphore in /dev/shm, named after the file, when a job is killed.
	defaults = append(append(defaults, p.Variables...), "OMPI_MCA_sharedfp=^sm")
	// MPICH leaves a file there if a job hangs or dies while it sets up shared memory for a communicator's collectives.
	defaults = append(defaults, "MPIR_CVAR_COLL_SHM_LIMIT_PER_NODE=0")
	defaults = append(defaults, "OMPI_MCA_mpi_yield_when_idle=1", "I_MPI_THREAD_YIELD=2", "I_MPI_SPIN_COUNT=64") // helper.h sleeps there
	if p.oneNode() {                                                                                             // no traffic leaves the node, and a killed job leaves no file
		defaults = append(defaults, "UCX_TLS=self,sm", "I_MPI_FABRICS=shm", "FI_TCP_IFACE=lo", "FI_SOCKETS_IFACE=lo",
			"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader", "OMPI_MCA_oob_tcp_if_include=lo",
			"TMPDIR="+p.Folder, "OMPI_MCA_orte_tmpdir_base="+p.Folder, "OMPI_MCA_btl_vader_backing_directory="+p.Folder)
	}
	env := slices.DeleteFunc(defaults, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return p.sets(name)
	})
	switch p.Component {
	case engine.OMPIO:
		env = append(env, "OMPI_MCA_io=ompio")
	case engine.ROMIO, engine.ROMIOGeneric:
		env = append(env, "OMPI_MCA_io=^ompio") // ROMIO's name changes with the release
	}
	return env
}

// ofOuterLauncher picks the variables of an mpiexec or an srun that started the agents,
// under which another would refuse to run, or take over its settings.
func ofOuterLauncher(entry string) bool {
	return hasPrefix(entry, "OMPI_", "ORTE_", "PRTE_", "PMI_", "PMIX_", "HYDRA_", "HYDI_", "I_MPI_", "SLURM_", "SRUN_", "FLUX_JOB_", "FLUX_TASK_", "FLUX_PMI_", "FLUX_KVS_")
}

// libraryVariables picks the coordinator's variables that ranks need to use the library as the user would.
func libraryVariables() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return launch.ShapesSlurmSteps(entry) || hasPrefix(entry, "SLURM_JWT=") || !hasPrefix(entry, "PATH=", "LD_LIBRARY_PATH=", "LD_PRELOAD=", "OMPI_MCA_", "OMPI_CC=", "OPAL_", "PRTE_MCA_", "PMIX_MCA_",
			"HYDRA_", "MPICH_", "MPIR_CVAR_", "I_MPI_", "MV2_", "ROMIO_", "UCX_", "FI_", "HDF5_", "PNETCDF_", "FLUX_URI=", "SLURM_", "SRUN_")
	})
}

func hasPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
