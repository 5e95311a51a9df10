package triage

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/internal/testing/mpitest"
	"github.com/pfstest/pfstest/report"
)

// triageOf runs the HDF5 program by a relative name, from the folder that holds it.
func triageOf(t *testing.T, dir, library string, env []string, args ...string) (r e2e.Result, rerun func(script string) e2e.Result) {
	t.Helper()
	program := mpitest.Chunked(t, library)
	command := append([]string{"mpiexec." + library, "-n", "2", "./chunked"}, args...)
	run := func(words ...string) e2e.Result {
		c := mpitest.Offline(t, slices.Concat(words, command)...)
		c.Dir, c.Env = filepath.Dir(program), append(c.Env, env...)
		return c.Start(t).WaitLong()
	}
	return run(e2e.Binary(t), "triage", dir, "--control=/dev/shm", "--stall=2s", "--repeat=30", "--"), func(script string) e2e.Result {
		return run("sh", "-ec", script+"\n"+`for i in $(seq "${RERUNS:-1}"); do timeout 60 "$@"; done`, "sh")
	}
}

func expectBlame(t *testing.T, r e2e.Result, code int, text string) report.Blame {
	t.Helper()
	atFault := r.Expect(code, "AT FAULT: "+text+"\n").Report().Blame
	if len(atFault) != 1 || atFault[0].Text != text {
		t.Fatalf("results.json has %+v", atFault)
	}
	t.Log(r.Output)
	return atFault[0]
}

func TestThePrintedSettingAvoidsTheFault(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	r, rerun := triageOf(t, dir, "mpich", mpitest.Shim(t, "bad-sieving"), "grid.h5")
	atFault := expectBlame(t, r, report.ExitFailed, "the MPI library: its data sieving")
	if len(atFault.Settings) != 1 || !strings.HasPrefix(atFault.Certainty, "sure") {
		t.Fatalf("got %+v", atFault)
	}
	rerun(atFault.Settings[0]).Expect(0, "2 ranks wrote and read")
	e2e.Run(t, "report", r.Out, "--format=markdown").Expect(0, "## At fault: the MPI library: its data sieving", "    export ROMIO_HINTS=")
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestACommandThatOnlyTheFilesystemFails(t *testing.T) {
	t.Parallel()
	fault := faultfs.Fault{When: faultfs.When{Calls: []faultfs.Call{faultfs.Write}, File: "out"}, Do: faultfs.Fail(5)}
	r := e2e.Run(t, "triage", faulttest.With(t, fault).Dir(), "--", "dd", "if=/dev/zero", "count=1", "of={dir}/out")
	expectBlame(t, r.Expect(report.ExitFailed, "Input/output error"), report.ExitFailed, "the filesystem")
}

func TestACommandOnAMountThatDies(t *testing.T) {
	t.Parallel()
	fs := faulttest.With(t, faultfs.Fault{When: faultfs.When{File: "run-2"}, Do: faultfs.Block()})
	r := e2e.Run(t, "triage", fs.Dir(), "--stall=2s", "--", "touch", "x")
	expectBlame(t, r.Expect(report.ExitHung, "the dir folder does not answer"), report.ExitHung, "the filesystem")
}

func TestCommandsThatNeedNoTrials(t *testing.T) {
	t.Parallel()
	expectBlame(t, e2e.Run(t, "triage", t.TempDir(), "--repeat=2", "--", "touch", "x"), report.ExitOK, "nothing")
	e2e.Run(t, "triage", t.TempDir(), "--", "./absent").Expect(report.ExitNothingChecked, "cannot run")
	e2e.Run(t, "triage", t.TempDir(), "--", "./absent", "{dir}").Expect(report.ExitNothingChecked, "cannot run")
	e2e.Run(t, "triage", t.TempDir(), "--ranks=2", "--", "true").Expect(report.ExitNothingChecked, "--ranks is for pfstest's own specs")
	e2e.Run(t, "triage", t.TempDir(), "--repeat=2").Expect(report.ExitNothingChecked, "--repeat goes with a command")
}

// These take some minutes, since each needs many runs and several stall times.
func TestRealHangs(t *testing.T) {
	if os.Getenv("TEST_REAL_HANGS") == "" {
		t.Skip("set TEST_REAL_HANGS=1")
	}
	t.Run("component", func(t *testing.T) {
		r, rerun := triageOf(t, t.TempDir(), "openmpi", append(mpitest.OpenMPIShim(t, "hang-ompio"), "RERUNS=20"), "grid.h5")
		rerun(expectBlame(t, r, report.ExitHung, "the MPI library: its OMPIO component").Settings[0]).Expect(0)
	})
	t.Run("filesystem", func(t *testing.T) {
		// One write of each run covers this byte.
		when := faultfs.When{Calls: []faultfs.Call{faultfs.Write}, File: "grid.h5", From: 3 << 19, To: 3<<19 + 1, Every: 4}
		r, _ := triageOf(t, faulttest.With(t, faultfs.Fault{When: when, Do: faultfs.Block()}).Dir(), "mpich", nil, "{dir}/grid.h5")
		expectBlame(t, r, report.ExitHung, "the filesystem")
	})
	t.Run("program", func(t *testing.T) {
		r, _ := triageOf(t, t.TempDir(), "openmpi", nil, "grid.h5", "skip", "1")
		expectBlame(t, r, report.ExitHung, "the program")
	})
}

// triageIn runs triage in a folder that has these files. All are executable, as on some mounts.
func triageIn(t *testing.T, files map[string]string, args ...string) e2e.Result {
	t.Helper()
	home := t.TempDir()
	for name, text := range files {
		e2e.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o777))
		e2e.Must(t, os.WriteFile(filepath.Join(home, name), []byte(text), 0o777))
	}
	r := e2e.Command{Dir: home, Args: append([]string{"triage", "--repeat=1"}, args...)}.Start(t).Wait()
	for name, text := range files {
		if now, err := os.ReadFile(filepath.Join(home, name)); string(now) != text {
			t.Errorf("%q: %s holds %q, %v", args, name, now, err)
		}
	}
	if _, err := os.Stat(filepath.Join(home, "RAN")); err == nil {
		t.Errorf("%q: a folder's name was run", args)
	}
	return r
}

func TestAFoldersNameIsNeverSplitOrRun(t *testing.T) {
	t.Parallel()
	files := map[string]string{"my/thesis": "mine", "my data/a": "", "x$(touch RAN)/a": ""}
	triageIn(t, files, "my data", "--", "sh", "-c", "rm -rf {dir}/f").Expect(report.ExitNothingChecked, "part of a script")
	triageIn(t, files, "my", "--control=my data", "--", "sh", "-c", "rm -rf {dir}/f").Expect(report.ExitNothingChecked, "part of a script")
	triageIn(t, files, "x$(touch RAN)", "--", "sh", "-c", `touch "{dir}/f"`).Expect(report.ExitNothingChecked, "part of a script")
	triageIn(t, files, "my data", "--", "touch", "{dir}/f").Expect(report.ExitOK)
	triageIn(t, files, "x$(touch RAN)", "--", "sh", "-c", `touch "$PFSTEST_DIR/f" && test -e f`).Expect(report.ExitOK)
}

func TestOnlyWhatIsSureToBeRunIsMadeAbsolute(t *testing.T) {
	t.Parallel()
	const writes = "#!/bin/sh\nfor last; do :; done; echo new >\"$last\"\n"
	files := map[string]string{"d/a": "", "result.h5": "old", "hosts": "n1", "sim.py": "", "app": writes, "bin/python3": writes, "bin/mpiexec": writes}
	for line, want := range map[string]string{
		"bin/python3 -m sim result.h5":                      "/python3 -m sim result.h5",
		"bin/python3 -msim result.h5":                       "/python3 -msim result.h5",
		"bin/python3 - result.h5":                           "/python3 - result.h5",
		"bin/python3 -u -W ignore sim.py result.h5":         "/sim.py result.h5",
		"bin/python3 -m mpi4py sim.py result.h5":            "/sim.py result.h5",
		"./app -f result.h5":                                "/app -f result.h5",
		"timeout 1h tee ./result.h5":                        "timeout 1h tee ./result.h5",
		"bin/mpiexec -f hosts --mca a b -n 2 app result.h5": "/app result.h5",
		"bin/mpiexec --new-option x -n 2 ./app ./result.h5": "/app ./result.h5",
		"bin/mpiexec -n 1 true : -n 2 ./app result.h5":      "/app result.h5",
		"bin/mpiexec --oversubscribe tee result.h5":         " tee result.h5",
	} {
		triageIn(t, files, append([]string{"d", "--"}, strings.Fields(line)...)...).Expect(report.ExitOK, want+"\n", "did not see your file")
	}
	triageIn(t, files, "d", "--", "cp", "/dev/null", "./app").Expect(report.ExitNothingChecked, "a program to run or a file to write")
}

func TestSIGKILLLeavesNoReportsInMemory(t *testing.T) {
	t.Parallel()
	note := filepath.Join(t.TempDir(), "watch's command line")
	p := e2e.Command{Args: []string{"triage", t.TempDir(), "--control", t.TempDir(), "--", "sh", "-c", `cat /proc/$PPID/cmdline >"$0"; sleep 600`, note}}.Start(t)
	var folder []byte
	p.Until("the command runs", func() bool {
		line, _ := os.ReadFile(note)
		folder = regexp.MustCompile(`/dev/shm/pfstest-child-\d+`).Find(line)
		return folder != nil
	})
	e2e.Must(t, p.Process.Kill())
	e2e.Command{Program: "timeout", Args: []string{"60", "sh", "-c", `while test -e "$0"; do sleep 0.1; done`, string(folder)}}.Start(t).Wait().Expect(0)
}
