package mpiio_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/pfstest/pfstest/internal/hang/procinfo"
	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/internal/testing/mpitest"
	"github.com/pfstest/pfstest/report"
)

func start(t *testing.T, dir, compiler string, env []string, args ...string) *e2e.Process {
	t.Helper()
	line := []string{"run", dir, "--engine=mpi", "--mpicc=" + compiler, "--ranks=3", "--time-scale=20"}
	return e2e.Command{Args: append(line, args...), Env: env}.Start(t)
}

// expectRight expects so many specs to pass. ROMIO may fill holes with stale memory, which is a deviation.
func expectRight(t *testing.T, got e2e.Result, want int) {
	t.Helper()
	right := slices.DeleteFunc(got.Report().Specs, func(s report.Spec) bool {
		return s.Verdict != report.Pass && !strings.Contains(s.Summary, "which MPI allows")
	})
	if len(right) != want {
		t.Errorf("%d specs passed, want %d:\n%s", len(right), want, got.Output)
	}
}

func TestLibrariesRunTheSpecs(t *testing.T) {
	for _, c := range []struct{ compiler, component, described string }{
		{mpitest.MPICH(t), "auto", "I/O component romio with its ufs driver"},
		{mpitest.OpenMPI(t), "ompio", "I/O component ompio"},
		{mpitest.OpenMPI(t), "romio-ufs", "I/O component romio with its ufs driver"},
	} {
		t.Run(filepath.Ext(c.compiler)[1:]+" "+c.component, func(t *testing.T) {
			local := t.TempDir()
			got := start(t, t.TempDir(), c.compiler, []string{"TMPDIR=" + local}, "--mpi-io="+c.component,
				"--focus=COLL-(04|10|23)|HINT-(06|10)|FLUSH-0[35]|LOCK-01").Wait().Expect(0, c.described)
			for _, id := range []string{"COLL-04", "COLL-10", "HINT-10", "FLUSH-03"} {
				got.Spec(id, report.Pass)
			}
			got.Spec("COLL-23", report.Skip)
			got.Spec("FLUSH-05", report.Skip)
			if claim := got.Spec("HINT-06", report.Deviation); !strings.Contains(claim.Summary, "but the file is not striped") {
				t.Errorf("HINT-06 says %q", claim.Summary)
			}
			if run := got.Report(); len(run.Specs) != 7 || run.Library.Version == "" {
				t.Errorf("got %d specs under %v, want 7 and a version", len(run.Specs), run.Library)
			}
			if left, _ := os.ReadDir(local); len(left) > 0 {
				t.Errorf("left in the temporary folder: %v", left)
			}
		})
	}
}

func TestEveryKindOfViewAndGroup(t *testing.T) {
	got := start(t, t.TempDir(), mpitest.MPICH(t), nil, "--seed=1", "--focus=COLL-(06|07|13|20|22|24|25)").Wait().Expect(0)
	expectRight(t, got, 7)
}

func TestEveryRoutine(t *testing.T) {
	// MPICH has bugs of its own in what MPIIO-07, 14 and 15 check.
	got := start(t, t.TempDir(), mpitest.MPICH(t), nil, "--focus=MPIIO|COLL-2[789]", "--skip=MPIIO-(07|14|15)").Wait().Expect(0)
	expectRight(t, got, 15)
}

func TestKnownBugIsNamed(t *testing.T) {
	env := []string{"OMPI_MCA_io=ompio"}
	got := start(t, t.TempDir(), mpitest.OpenMPI(t), env, "--focus=MPIIO-(08|10)").Wait().
		Expect(1, "ompi/issues/12952", "fixed in Open MPI 4.1.8", "as in stock Open MPI 4.1.4 ompio")
	if repeat := got.Spec("MPIIO-08", report.Fail).Repeat; !strings.Contains(repeat, env[0]+" ") {
		t.Errorf("the command to repeat it has lost %s: %s", env[0], repeat)
	}
}

func TestStripesThatAreReportedAndNeverApplied(t *testing.T) {
	fs := faulttest.Lustre(t, faultfs.LustreHealthy) // Debian's ROMIO has no Lustre driver
	var env []string
	for name, value := range faulttest.LustreEnv(t) {
		env = append(env, name+"="+value)
	}
	start(t, fs.Dir(), mpitest.MPICH(t), env, "--focus=HINT-06").Wait().
		Expect(1, "the library reports", "but the file has 1 stripe").Spec("HINT-06", report.Fail)
}

func TestFaultsOfTheLibrary(t *testing.T) {
	for fault, want := range map[string]struct {
		verdict report.Verdict
		text    string
	}{
		"corrupt": {report.Fail, "written by the library"},
		"refuse":  {report.Fail, "rank 2: MPI_File_write_at_all(data1)"},
		"abort":   {report.Crash, "rank 2 in MPI_File_write_at_all. It said: the shim gives up"},
	} {
		t.Run(fault, func(t *testing.T) {
			start(t, t.TempDir(), mpitest.MPICH(t), mpitest.Shim(t, fault), "--focus=COLL-01").Wait().Expect(1, want.text).Spec("COLL-01", want.verdict)
		})
	}
}

func TestHangInTheLibraryNamesTheRank(t *testing.T) {
	got := start(t, t.TempDir(), mpitest.MPICH(t), mpitest.Shim(t, "hang-nested"), "--focus=COLL-0[14]", "--stall=2s").Wait().
		Expect(3, "LD_PRELOAD=", "file type  resized(0, ", "romio_cb_write=enable", "pause < MPI_File_write_at_all")
	got.Spec("COLL-01", report.Pass) // only nested datatypes reach the fault
	hang := got.Spec("COLL-04", report.Hang)
	if d := hang.Diagnosis; d.Cause != report.CauseLibrary || d.Culprits != "2" || !strings.Contains(hang.Summary, "MPI_File_write_at_all") {
		t.Errorf("got cause %s and culprits %s: %s", d.Cause, d.Culprits, hang.Summary)
	}
	for _, line := range hang.Diagnosis.Timelines {
		if alive(line.PID) {
			t.Errorf("rank %d's helper has outlived the run", line.Rank)
		}
	}
}

func TestLibraryThatComputesIsNotHung(t *testing.T) {
	start(t, t.TempDir(), mpitest.MPICH(t), mpitest.Shim(t, "ponder"), "--focus=COLL-01", "--stall=2s", "--ranks=2").Wait().Expect(0).Spec("COLL-01", report.Pass)
}

func TestHangInTheFilesystemIsNotTheLibrarys(t *testing.T) {
	fs := faulttest.With(t, faultfs.Fault{When: faultfs.When{Calls: []faultfs.Call{faultfs.Write}, File: "data*"}, Do: faultfs.Block()})
	hang := start(t, fs.Dir(), mpitest.MPICH(t), nil, "--focus=COLL-01", "--stall=2s").Wait().Expect(3).Spec("COLL-01", report.Hang)
	if d := hang.Diagnosis; d.Cause != report.CauseFilesystem || d.Culprits != "0" {
		t.Errorf("got cause %s and culprits %s: %s", d.Cause, d.Culprits, hang.Summary)
	}
}

func TestOneLongCallThatMovesDataIsNoHang(t *testing.T) {
	fs := faulttest.With(t, faultfs.Fault{When: faultfs.When{Calls: []faultfs.Call{faultfs.Write}, File: "data*"}, Do: faultfs.Throttle(1 << 20)})
	start(t, fs.Dir(), mpitest.MPICH(t), nil, "--focus=COLL-01", "--stall=2s", "--hint=cb_buffer_size=64k").Wait().Expect(0)
}

func TestHelpersDieWithTheCoordinator(t *testing.T) {
	marker := "SHIM_MARK=" + t.TempDir()
	env := append(mpitest.Shim(t, "hang"), marker, "TMPDIR="+t.TempDir())
	p := start(t, t.TempDir(), mpitest.MPICH(t), env, "--focus=COLL-01")
	p.Until("a helper hangs", func() bool {
		return slices.ContainsFunc(marked(marker), func(pid int) bool { return strings.Contains(procinfo.Inspect(pid).WaitChannel, "pause") })
	})
	e2e.Must(t, p.Process.Signal(syscall.SIGKILL))
	p.Wait()
	eventually(t, func() error {
		if left := marked(marker); len(left) > 0 {
			return fmt.Errorf("processes %v have outlived the coordinator", left)
		}
		return nil
	})
}

func TestAdviceWhenTheLibraryCannotBeUsed(t *testing.T) {
	mpich := mpitest.MPICH(t)
	for want, args := range map[string][]string{
		"cannot find no-mpicc: load your site's MPI module": {"--mpicc=no-mpicc"},
		"it needs a C compiler and MPI's headers":           {"--mpicc=false"},
		"--mpi-io ompio needs Open MPI":                     {"--mpi-io=OMPIO"},
		"name the right one with --mpiexec":                 {"--mpiexec=false"},
		"need --engine mpi":                                 {"--engine=pfstest"},
		"no chosen spec uses MPI-IO":                        {"--focus=LOCK-01"},
	} {
		start(t, t.TempDir(), mpich, nil, args...).Wait().Expect(2, want)
	}
}
