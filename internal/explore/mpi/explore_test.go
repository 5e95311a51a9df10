package mpi_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/engine/datatype"
	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/mpitest"
	"github.com/pfstest/pfstest/report"
)

func explore(t *testing.T, dir string, env []string, args ...string) e2e.Result {
	t.Helper()
	line := []string{"explore", dir, "--engine=mpi", "--mpicc=" + mpitest.MPICH(t), "--ranks=2"}
	return e2e.Command{Args: append(line, args...), Env: env}.Start(t).Wait()
}

// reproduce builds and runs a finding's C file as its first comment says, and returns the exit code.
func reproduce(t *testing.T, found report.Spec, env []string) int {
	t.Helper()
	source, built := e2e.Fact(found, "C file"), filepath.Join(t.TempDir(), "a.out")
	text, err := os.ReadFile(source)
	e2e.Must(t, err)
	var ranks int
	_, command, _ := strings.Cut(string(text), "mpiexec -n ")
	_, err = fmt.Sscan(command, &ranks)
	e2e.Must(t, err)
	if said, err := exec.Command(mpitest.MPICH(t), "-Wall", "-Werror", "-o", built, source).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	run := exec.Command("mpiexec.mpich", "-n", fmt.Sprint(ranks), "-hosts", "127.0.0.1", built, t.TempDir())
	run.Env = slices.Concat(os.Environ(), env, []string{"HYDRA_IFACE=lo", "UCX_TLS=self,sm"})
	said, err := run.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	t.Logf("the reproducer said: %.500s", said)
	return run.ProcessState.ExitCode()
}

// saved writes a program in which two ranks write every other int together.
func saved(t *testing.T) string {
	t.Helper()
	ints := datatype.Named(datatype.Int)
	view := mpiprog.Step{Action: mpiprog.Action{Op: mpiprog.SetView, Etype: ints}}
	write := mpiprog.Step{Action: mpiprog.Action{Op: mpiprog.Write, Collective: true}}
	for rank := range 2 {
		view.Parts = append(view.Parts, mpiprog.Part{Rank: rank, Offset: 4 * int64(rank), Type: ints.Resize(0, 8)})
		write.Parts = append(write.Parts, mpiprog.Part{Rank: rank, Count: 5, Type: ints})
	}
	open := mpiprog.Step{Action: mpiprog.Action{Op: mpiprog.Open, Mode: mpiprog.ReadWrite | mpiprog.Creating}}
	text, err := json.Marshal(map[string]any{"format": 1, "engine": "mpi", "name": "interleaved", "program": mpiprog.Program{Ranks: 2, Steps: []mpiprog.Step{open, view, write}}})
	e2e.Must(t, err)
	path := filepath.Join(t.TempDir(), "interleaved.json")
	e2e.Must(t, os.WriteFile(path, text, 0o600))
	return path
}

func TestAFaultOfTheLibraryShowsInTheReplayAndInItsCFile(t *testing.T) {
	explore(t, t.TempDir(), nil, "--replay", saved(t)).Expect(report.ExitOK).Spec("interleaved", report.Pass)
	for fault, verdict := range map[string]report.Verdict{"corrupt": report.Fail, "refuse": report.Fail, "abort": report.Crash} {
		t.Run(fault, func(t *testing.T) {
			shim := mpitest.Shim(t, fault)
			found := explore(t, t.TempDir(), shim, "--replay", saved(t)).Expect(report.ExitFailed).Spec("interleaved", verdict)
			if with, without := reproduce(t, found, shim), reproduce(t, found, nil); with != 1 || without != 0 {
				t.Errorf("the C file exits with %d on the fault and %d without it", with, without)
			}
		})
	}
}

func TestAHangOfTheLibraryIsAFinding(t *testing.T) {
	found := explore(t, t.TempDir(), mpitest.Shim(t, "hang"), "--replay", saved(t)).Expect(report.ExitHung).Spec("interleaved", report.Hang)
	if found.Diagnosis.Cause != report.CauseLibrary || !strings.Contains(found.Summary, "MPI_File_write_at_all") {
		t.Errorf("got %q, with cause %s", found.Summary, found.Diagnosis.Cause)
	}
}

// Every release of MPICH has faults enough, so this one needs none planted.
func TestARealFaultIsShrunkBlamedAndReproduced(t *testing.T) {
	dir, local := t.TempDir(), t.TempDir()
	found := explore(t, dir, []string{"TMPDIR=" + local}, "--until-failure", "--seed=1").Report().Specs[0]
	if !strings.HasPrefix(e2e.Fact(found, "at fault"), "the MPI library") || e2e.Fact(found, "upstream") == "" || strings.Count(e2e.Fact(found, "steps"), "\n") >= 10 {
		t.Errorf("want the library blamed in at most 10 steps, got %s: %v", found.ID, found.Facts)
	}
	if code := reproduce(t, found, nil); code != 1 {
		t.Errorf("the C file of %s exits with %d", found.ID, code)
	}
	for _, folder := range []string{dir, local} {
		if left, _ := os.ReadDir(folder); len(left) > 0 {
			t.Errorf("it left %v", left)
		}
	}
}
