package observe

import (
	"os"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/pfstest/pfstest/internal/hang/native"
	"github.com/pfstest/pfstest/internal/hang/procinfo"
)

// launcherVariables are the names for rank, size and local size. An MPI
// launcher's come first, since one may run inside a step of Slurm's.
var launcherVariables = [...][3]string{
	{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
	{"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
	{"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
	{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
	{"PMIX_RANK"},
}

func identify(environment []string) native.Identity {
	number := func(variable string) int {
		for _, entry := range environment {
			if value, found := strings.CutPrefix(entry, variable+"="); found {
				if n, err := strconv.Atoi(value); err == nil {
					return n
				}
			}
		}
		return native.NoRank
	}
	for _, names := range launcherVariables {
		if rank := number(names[0]); rank >= 0 {
			return native.Identity{Rank: rank, Size: max(number(names[1]), 0), LocalSize: max(number(names[2]), 0)}
		}
	}
	return native.Identity{Rank: native.NoRank}
}

// IdentifyDescendant reads a process's rank from its environment. It ignores values
// that were only inherited from us, as in a batch script.
func IdentifyDescendant(pid int) native.Identity {
	if id := identify(procinfo.Parse(pid, procfs.Proc.Environ)); id != identify(os.Environ()) {
		return id
	}
	return native.Identity{Rank: native.NoRank}
}

// CommandLine is a process's arguments, or nil if they cannot be read in time.
func CommandLine(pid int) []string {
	line, _ := procinfo.Within(readTimeout, func() []string { return procinfo.Parse(pid, procfs.Proc.CmdLine) })
	return line
}
