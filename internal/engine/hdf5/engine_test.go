package hdf5_test

import (
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/mpitest"
	"github.com/pfstest/pfstest/internal/testing/testenv"
	"github.com/pfstest/pfstest/report"
)

func run(t *testing.T, env []string, args ...string) e2e.Result {
	t.Helper()
	args = append([]string{"run", t.TempDir(), "--engine=hdf5", "--ranks=2", "--time-scale=20", "--seed=1"}, args...)
	return e2e.Command{Args: args, Env: env}.Start(t).Wait()
}

func expectPasses(t *testing.T, compiler, specs string, args ...string) e2e.Result {
	t.Helper()
	ids := strings.Fields(specs)
	got := run(t, nil, append(args, "--h5cc="+compiler, "--focus="+strings.Join(ids, "|"))...).Expect(report.ExitOK)
	for _, id := range ids {
		got.Spec(id, report.Pass, report.Slow)
	}
	return got
}

func TestPassesWithMPICH(t *testing.T) {
	t.Parallel()
	got := expectPasses(t, mpitest.HDF5(t, "mpich"), "COLL-05 FLUSH-01 H5-01 H5-02 H5-03 H5-04 H5-05 H5-06 H5-07 H5-08")
	got.Expect(report.ExitOK, "fell back to independent I/O: the datatype in memory needs converting")
	if l := got.Report().Library; !strings.HasPrefix(l.HDF5, "HDF5 1.") || !strings.HasPrefix(l.Version, "MPICH") || l.Component != "romio" {
		t.Errorf("got %+v", l)
	}
}

func TestPassesWithOpenMPI(t *testing.T) {
	t.Parallel()
	expectPasses(t, mpitest.HDF5(t, "openmpi"), "COLL-04 FLUSH-03")
}

func TestWithoutMPIIOTheLibrarysFaultIsGone(t *testing.T) {
	t.Parallel()
	got := run(t, mpitest.Shim(t, "corrupt"), "--h5cc="+mpitest.HDF5(t, "mpich"), "--mpi-io=none", "--focus=COLL-03")
	got.Expect(report.ExitOK, "I/O component none").Spec("COLL-03", report.Pass, report.Slow)
}

func TestFallbackIsReportedWithItsCause(t *testing.T) {
	t.Parallel()
	got := run(t, []string{"HDF5_MPI_OPT_TYPES=0"}, "--h5cc="+mpitest.HDF5(t, "mpich"), "--focus=H5-0[18]").Expect(report.ExitOK)
	for id, verdict := range map[string]report.Verdict{"H5-01": report.Skip, "H5-08": report.Deviation} {
		if summary := got.Spec(id, verdict).Summary; !strings.Contains(summary, "HDF5_MPI_OPT_TYPES is 0") {
			t.Errorf("%s: %s", id, summary)
		}
	}
}

func TestPreadFindsAFaultThatHDF5UndoesOnReading(t *testing.T) {
	t.Parallel()
	compiler, env := mpitest.HDF5Shim(t, "hdf5-symmetric")
	run(t, env, "--h5cc="+compiler, "--focus=FLUSH-03").Expect(report.ExitFailed, "1 B at offset", "of data:grid")
}

func TestSaysWhatToInstall(t *testing.T) {
	const advice = "libhdf5-mpich-dev"
	run(t, []string{"PATH=" + t.TempDir()}).Expect(report.ExitNothingChecked, "cannot find h5pcc", "module avail hdf5", advice)
	run(t, nil, "--h5cc="+testenv.NeedProgram(t, "h5cc", "libhdf5-dev")).Expect(report.ExitNothingChecked, "belongs to a serial HDF5", advice)
	run(t, nil, "--h5cc="+mpitest.MPICH(t)).Expect(report.ExitNothingChecked, "finds no HDF5 headers", advice)
}

func TestRefusals(t *testing.T) {
	run(t, nil, "--focus=LOCK-01").Expect(report.ExitNothingChecked, "no chosen spec uses HDF5")
	run(t, nil, "--mpicc=mpicc").Expect(report.ExitNothingChecked, "takes no --mpicc")
	e2e.Run(t, "run", t.TempDir(), "--focus=H5-01").Expect(report.ExitNothingChecked, "need --engine hdf5")
	e2e.Run(t, "run", t.TempDir(), "--engine=mpi", "--mpi-io=none").Expect(report.ExitNothingChecked, "need --engine hdf5")
}

func TestHDF5sNamesFindSpecsWithNoMPIOrHDF5(t *testing.T) {
	command := e2e.Command{Args: []string{"run", t.TempDir(), "--ranks=2", "--focus=CCHUNK3", "--focus=cchunk1"}, Env: []string{"PATH=" + t.TempDir()}}
	specs := command.Start(t).Wait().Expect(report.ExitOK).Report().Specs
	if len(specs) != 2 || specs[0].ID != "COLL-02" || specs[1].ID != "COLL-04" {
		t.Errorf("got %+v, want COLL-02 and COLL-04", specs)
	}
	e2e.Run(t, "explain", "cchunk3").Expect(report.ExitOK, "COLL-04")
	e2e.Run(t, "explain", "bigio").Expect(report.ExitOK, "BIG-02", "BIG-04")
}
