// Package provenance picks the environment variables that affect I/O, for reports.
// Reports get published, so it works from an allow-list and never keeps a secret.
package provenance

import (
	"cmp"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/config/runconfig"
	"github.com/pfstest/pfstest/internal/words"
)

var names = []string{
	"LD_PRELOAD", "LD_LIBRARY_PATH", "LOADEDMODULES", "TMPDIR", "GLIBC_TUNABLES",
	"GOMAXPROCS", "GODEBUG", "GOGC", "GOMEMLIMIT", "GORACE", "OMP_NUM_THREADS",
	"ROMIO_HINTS", "ROMIO_FSTYPE_FORCE", "ROMIO_PRINT_HINTS",
	"HDF5_USE_FILE_LOCKING", "HDF5_DRIVER", "HDF5_PARAPREFIX", "HDF5_ALARM_SECONDS", "HDF5_DO_MPI_FILE_SYNC",
	"PNETCDF_HINTS", "FI_PROVIDER", "UCX_TLS", "UCX_NET_DEVICES", "I_MPI_FABRICS",
	"OMPI_MCA_pml", "OMPI_MCA_btl", "OMPI_MCA_osc", "OMPI_MCA_mpi_yield_when_idle", "SLURM_MPI_TYPE",
}

var prefixes = []string{
	"OMPI_MCA_io", "OMPI_MCA_fs", "OMPI_MCA_fcoll", "OMPI_MCA_fbtl", "OMPI_MCA_sharedfp",
	"MPICH_MPIIO_", "MPIR_CVAR_", "I_MPI_EXTRA_FILESYSTEM", "ROMIO_LUSTRE_", "ROMIO_GPFS", "GPFSMPIO_",
}

// Allowed reports whether a variable's value may appear in a report.
func Allowed(name string) bool {
	if slices.Contains(names, name) {
		return true
	}
	// Anyone can invent a name under a prefix, so it may hold a secret.
	return !runconfig.IsSecret(runconfig.Env+name) && slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(name, p) })
}

// Environment returns this process's allowed variables.
func Environment() map[string]string {
	kept := map[string]string{}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); Allowed(name) {
			kept[name] = value
		}
	}
	return kept
}

// Assignments returns, as words for a shell, the variables that a command needs to behave as this process does.
func Assignments() (assignments []string) {
	kept := Environment()
	for _, name := range slices.Sorted(maps.Keys(kept)) {
		if name != "LOADEDMODULES" && name != "TMPDIR" { // one only records, and the other may end with a batch job
			assignments = append(assignments, name+"="+words.Quote(kept[name]))
		}
	}
	return assignments
}

// release is set by the linker in a release build.
var release string

// Version is the release, or else the version that the go command derived from the checkout.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" && info.Main.Version != "" {
		return info.Main.Version
	}
	return cmp.Or(release, "(devel)")
}
