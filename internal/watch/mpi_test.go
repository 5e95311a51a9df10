package watch_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/internal/testing/mpitest"
	"github.com/pfstest/pfstest/internal/testing/testenv"
	"github.com/pfstest/pfstest/internal/watch"
	"github.com/pfstest/pfstest/report"
)

func TestHDF5Passes(t *testing.T) {
	for _, library := range []string{mpich, openMPI} {
		watchJob(t, library, "30s", chunked(t, library), "grid.h5").
			Expect(report.ExitOK, "4 ranks wrote and read 16 chunks").Spec(watch.ID, report.Pass)
	}
}

func TestThrottledMountIsSlow(t *testing.T) {
	fs := faulttest.With(t, faultfs.Fault{When: faultfs.On(faultfs.Write), Do: faultfs.Throttle(800 << 10)})
	r := watchJob(t, mpich, "2s", chunked(t, mpich), filepath.Join(fs.Dir(), "grid.h5"))
	r.Expect(report.ExitOK, "waited in filesystem calls").Spec(watch.ID, report.Slow)
}

// No counter of the process moves until this one call returns.
func TestOneLongWriteIsSlow(t *testing.T) {
	t.Parallel()
	fs := faulttest.With(t, faultfs.Fault{When: faultfs.On(faultfs.Write), Do: faultfs.Throttle(4 << 20)})
	e2e.Run(t, "watch", "--stall", "2s", "--", "dd", "if=/dev/zero", "bs=20M", "count=1", "of="+filepath.Join(fs.Dir(), "big")).
		Expect(report.ExitOK).Spec(watch.ID, report.Slow)
}

// blockRank2 holds up a write in the middle of the third MiB, which is rank 2's.
func blockRank2(how faultfs.Effect) faultfs.Fault {
	return faultfs.Fault{When: faultfs.When{Calls: []faultfs.Call{faultfs.Write}, From: 5 << 19, To: 5<<19 + 1}, Do: how}
}

func TestRankBlockedInAWrite(t *testing.T) {
	fs := faulttest.With(t, blockRank2(faultfs.BlockUnkillable()))
	r := watchJob(t, mpich, "2s", chunked(t, mpich), filepath.Join(fs.Dir(), "grid.h5"))
	expectHang(t, r, report.CauseFilesystem, report.Sure, "2", "rank 2 in pwrite(grid.h5", "outlived SIGKILL", "open files", fs.Dir()+": fuse")
	// Only a rank that wrote before rank 2 waits outside the kernel, where its stack can be taken.
	if !strings.Contains(r.Output, "ranks 0-1,3 queue") {
		r.Expect(report.ExitHung, " < H5Dwrite")
	}
}

func TestRankThatNeverEntersTheBarrier(t *testing.T) {
	for _, c := range []struct {
		library, twist, text string
		cause                report.Cause
		certainty            report.Certainty
	}{
		{mpich, "spin", "rank 1 spinning in spin < twist < main", report.CauseSpinning, report.Likely},
		{mpich, "stop", "rank 1 stopped", report.CauseStopped, report.Sure},
		{openMPI, "finalize", "rank 1 in MPI_Finalize", report.CauseMismatch, report.Likely},
	} {
		t.Run(c.twist, func(t *testing.T) {
			t.Parallel()
			r := watchJob(t, c.library, "2s", chunked(t, c.library), "grid.h5", c.twist, "1")
			expectHang(t, r, c.cause, c.certainty, "1", c.text, "ranks 0,2-3 wait in MPI_Barrier")
		})
	}
}

func TestAsAnOrdinaryUser(t *testing.T) {
	user := strconv.Itoa(e2e.Nobody)
	r := mpitest.Offline(t, "setpriv", "--reuid", user, "--regid", user, "--clear-groups", "env", "HOME=.",
		e2e.Copy(t, e2e.Binary(t), e2e.OpenDir(t)), "watch", "--stall", "2s", "--timeout", "90s", "--",
		"mpiexec.mpich", "-n", "4", chunked(t, mpich), "grid.h5", "sleep", "3").Start(t).Wait()
	expectHang(t, r, report.CauseUnknown, report.Likely, "3", "probably hung: rank 3 asleep in", "twist < main", "ranks 0-2 wait in MPI_Barrier")
}

// withOnly watches a job from a PATH that has one debugger, or none. The job keeps the usual PATH.
func withOnly(t *testing.T, debugger, timeout string, program ...string) e2e.Result {
	t.Helper()
	folder := t.TempDir()
	if debugger != "" {
		e2e.Must(t, os.Symlink(testenv.NeedProgram(t, debugger, debugger), filepath.Join(folder, debugger)))
	}
	words := []string{
		"env", "PATH=" + folder, e2e.Binary(t), "watch", "--stall", "2s", "--timeout", timeout, "--",
		"/usr/bin/env", "PATH=" + os.Getenv("PATH"), "mpiexec.mpich", "-n", "2",
	}
	return mpitest.Offline(t, append(words, program...)...).Start(t).Wait()
}

func TestStacksFromGDB(t *testing.T) {
	r := withOnly(t, "gdb", "90s", chunked(t, mpich), "grid.h5", "sleep", "1")
	expectHang(t, r, report.CauseUnknown, report.Likely, "1", "twist < main", "rank 0 waits in MPI_Barrier", "twist at chunked.c:")
}

func TestWithoutStacksABusyProcessIsLeftAlone(t *testing.T) {
	withOnly(t, "", "4s", "sh", "-c", "while :; do :; done").
		Expect(report.ExitHung, "neither eu-stack (elfutils) nor gdb is installed").Spec(watch.ID, report.Timeout)
}

// Both twists are silent for several stall times, with nearly every stack in MPI.
func TestWorkWithoutIOIsLeftAlone(t *testing.T) {
	program := chunked(t, mpich)
	for _, twist := range []string{"compute", "exchange"} {
		watchJob(t, mpich, "1s", program, "grid.h5", twist, "1").Expect(report.ExitOK).Spec(watch.ID, report.Pass, report.Slow)
	}
}
