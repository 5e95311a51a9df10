// Package mpitest finds Debian's MPI libraries for tests, and gives them faults.
package mpitest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/testenv"
)

// MPICH returns that library's compiler.
func MPICH(t testing.TB) string {
	t.Helper()
	return testenv.NeedProgram(t, "mpicc.mpich", "libmpich-dev")
}

// OpenMPI returns that library's compiler.
func OpenMPI(t testing.TB) string {
	t.Helper()
	return testenv.NeedProgram(t, "mpicc.openmpi", "libopenmpi-dev")
}

// compile builds a source file of ci/mpi.
func compile(t testing.TB, compiler, source string, flags ...string) string {
	t.Helper()
	built := filepath.Join(t.TempDir(), "built")
	flags = append(flags, "-Wall", "-Werror", "-o", built, filepath.Join(e2e.Root(t), "ci", "mpi", source))
	cmd := exec.Command(compiler, flags...)
	cmd.Dir = filepath.Dir(built) // h5pcc leaves an object file there
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", source, err, output)
	}
	return built
}

// Shim returns the variables with which MPICH has one of the faults of ci/mpi/shim.c.
func Shim(t testing.TB, fault string) []string {
	t.Helper()
	return []string{"LD_PRELOAD=" + compile(t, MPICH(t), "shim.c", "-shared", "-fPIC"), "SHIM_FAULT=" + fault}
}

// OpenMPIShim is Shim for Open MPI.
func OpenMPIShim(t testing.TB, fault string) []string {
	t.Helper()
	return []string{"LD_PRELOAD=" + compile(t, OpenMPI(t), "shim.c", "-shared", "-fPIC"), "SHIM_FAULT=" + fault}
}

// Chunked builds ci/mpi/chunked.c, a user's HDF5 program, for "mpich" or "openmpi".
func Chunked(t testing.TB, library string) string {
	t.Helper()
	HDF5(t, library)
	program := filepath.Join(e2e.OpenDir(t), "chunked")
	source := filepath.Join(e2e.Root(t), "ci", "mpi", "chunked.c")
	if printed, err := exec.Command("mpicc."+library, "-O1", "-g", "-o", program, source, "-I/usr/include/hdf5/"+library, "-lhdf5_"+library).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, printed)
	}
	return program
}

// Offline runs words where loopback is the only network, and keeps both libraries to shared memory.
func Offline(t testing.TB, words ...string) e2e.Command {
	t.Helper()
	testenv.NeedRoot(t)
	testenv.NeedProgram(t, "ip", "iproute2")
	return e2e.Command{
		Program: testenv.NeedProgram(t, "unshare", "util-linux"),
		Args:    append([]string{"--net", "sh", "-ec", `ip link set lo up; exec "$@"`, "sh"}, words...),
		Env: []string{
			"UCX_TLS=self,sm", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader", "OMPI_MCA_oob_tcp_if_include=lo",
			"OMPI_MCA_rmaps_base_oversubscribe=1", "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe", "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
		},
	}
}

// HDF5 returns the compiler of Debian's parallel HDF5 for "mpich" or "openmpi".
func HDF5(t testing.TB, library string) string {
	t.Helper()
	return testenv.NeedProgram(t, "h5pcc."+library, "libhdf5-"+library+"-dev")
}

// PnetCDF returns the compiler for Debian's PnetCDF, which is built for Open MPI.
func PnetCDF(t testing.TB) string {
	t.Helper()
	if _, err := os.Stat("/usr/include/pnetcdf.h"); err != nil {
		testenv.Missing(t, "needs pnetcdf.h from the Debian package libpnetcdf-dev")
	}
	return OpenMPI(t)
}

// PnetCDFShim returns the variables with which PnetCDF has the fault of ci/mpi/pnetcdf_shim.c.
func PnetCDFShim(t testing.TB) []string {
	t.Helper()
	return []string{"LD_PRELOAD=" + compile(t, PnetCDF(t), "pnetcdf_shim.c", "-shared", "-fPIC")}
}

// HDF5Shim returns the --h5cc and the variables with which HDF5 has one of the faults of ci/mpi/hdf5_shim.c.
func HDF5Shim(t testing.TB, fault string) (compiler string, env []string) {
	t.Helper()
	compiler = HDF5(t, "mpich")
	return compiler + " -shlib", []string{"LD_PRELOAD=" + compile(t, compiler, "hdf5_shim.c", "-shlib", "-shared", "-fPIC"), "SHIM_FAULT=" + fault}
}

// Program builds a file of ci/programs, in C or Fortran, for "mpich" or "openmpi".
func Program(t testing.TB, library, source string) string {
	t.Helper()
	compiler := testenv.NeedProgram(t, map[bool]string{true: "mpicc.", false: "mpif90."}[filepath.Ext(source) == ".c"]+library, "lib"+library+"-dev")
	program := filepath.Join(e2e.OpenDir(t), strings.TrimSuffix(source, filepath.Ext(source)))
	if printed, err := exec.Command(compiler, "-g", "-o", program, filepath.Join(e2e.Root(t), "ci", "programs", source)).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, printed)
	}
	return program
}
