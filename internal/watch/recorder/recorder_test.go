package recorder

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pfstest/pfstest/internal/history/trace"
	"github.com/pfstest/pfstest/internal/testing/testenv"
	"github.com/pfstest/pfstest/report"
)

var built = sync.OnceValues(func() ([]byte, error) { return Library("watch-rank") })

// record runs a command in a folder, and returns its log and what it printed.
func record(t testing.TB, dir string, limit int64, command ...string) (*trace.Log, string) {
	t.Helper()
	testenv.NeedProgram(t, "cc", "gcc")
	library, err := built()
	if err != nil {
		t.Fatal(err)
	}
	r, err := Start(Order{Library: library, Folders: [2]string{dir}, Limit: limit})
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), r.Environment()...)
	said, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	log := r.Stop()
	log.Command = command
	return log, string(said)
}

func check(t testing.TB, command ...string) *report.Trace {
	t.Helper()
	log, _ := record(t, t.TempDir(), 16<<20, command...)
	return trace.Check([]*trace.Log{log}, trace.Options{Source: Sources{}.Line})
}

// summary has the guarantees, and "race" for a sure one, "race?" for only others, "unseen", and any advice.
func summary(t *report.Trace, withAdvice bool) string {
	var parts []string
	for _, n := range t.Needs {
		parts = append(parts, n.Guarantee+map[bool]string{true: "?"}[n.Doubt != ""])
	}
	if parts = slices.Compact(parts); len(t.Races) > 0 {
		parts = append(parts, "race"+map[bool]string{true: "?"}[t.Races[0].Doubt != ""])
	}
	if len(t.Unseen) > 0 {
		parts = append(parts, "unseen")
	}
	if withAdvice {
		parts = nil
		for _, a := range t.Advice {
			parts = append(parts, a.ID)
		}
	}
	return strings.Join(parts, " ")
}

type pythonCase struct{ name, before, first, second, want string }

func runPython(t *testing.T, withAdvice bool, cases []pythonCase) {
	python := testenv.NeedProgram(t, "/usr/bin/python3", "python3")
	script, _ := filepath.Abs("testdata/two.py")
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if got := check(t, python, "-I", script, c.before, c.first, c.second); summary(got, withAdvice) != c.want {
				t.Errorf("got %q, want %q, in\n%+v", summary(got, withAdvice), c.want, got)
			}
		})
	}
}

func TestWhatTwoProcessesRelyOn(t *testing.T) {
	const (
		empty, opens = `put("f", "")`, `fd = os.open("f", os.O_RDWR); meet(); `
		mutex        = `import multiprocessing; m = multiprocessing.Lock()`
		lockAll      = `fcntl.lockf(fd, fcntl.LOCK_EX); `
		atEnd        = `os.pwrite(fd, b"x", os.fstat(fd).st_size)`
		raises       = `l = open("l"); fcntl.flock(l, fcntl.LOCK_EX); put("f", get("f") + "."); later(); l.close()`
	)
	runPython(t, false, []pythonCase{
		{"files of their own", "", `put("a"); get("a")`, `put("b"); get("b")`, ""},
		{"close, then open", "", `put("f"); meet()`, `meet(); get("f")`, "new-file"},
		{"the same, of a file that it has read", empty, `meet(); put("f"); meet()`, `get("f"); meet(); meet(); get("f")`, "new-file write-after-close"},
		{"both keep it open", empty, opens + `os.write(fd, b"x"); meet(); meet()`, opens + `meet(); os.read(fd, 1); meet()`, "new-file write-at-once"},
		{"the writer only exits later", empty, `fd = os.open("f", os.O_RDWR); os.write(fd, b"x"); os.write(pipes[0][1], b".")`, `os.read(pipes[0][0], 1); later(); os.read(os.open("f", 0), 1)`, "new-file write-at-once"},
		{"sync, then open", empty, opens + `os.write(fd, b"x"); os.fsync(fd); meet(); meet()`, `meet(); meet(); os.read(os.open("f", 0), 1); meet()`, "new-file write-after-close?"},
		{"a descriptor stays open", empty, `meet(); put("f"); meet()`, opens + `meet(); os.read(os.open("f", 0), 1)`, "new-file write-after-close?"},
		{"the size of a new file, by its name", "", `put("f"); meet()`, `meet(); os.stat("f")`, "new-file"},
		{"the size of an older one", `put("f")`, `put("f", "more", "a"); meet()`, `meet(); os.stat("f")`, "new-file size-at-once"},
		{"one page", empty, opens + `os.pwrite(fd, b"x", 0)`, opens + `os.pwrite(fd, b"y", 9)`, "new-file shared-file shared-page"},
		{"two pages", empty, opens + `os.pwrite(fd, b"x", 0)`, opens + `os.pwrite(fd, b"y", 1 << 20)`, "new-file shared-file"},
		{"appends", empty, `f = open("f", "ab", 0); meet(); f.write(b"x")`, `f = open("f", "ab", 0); meet(); later(); f.write(b"y")`, "append new-file"},
		{"a size", empty, opens + `os.write(fd, b"x"); meet(); meet()`, opens + `meet(); os.fstat(fd); meet()`, "new-file size-at-once"},
		{"a lock on the bytes", empty, opens + lockAll + `os.write(fd, b"x")`, opens + `later(); ` + lockAll + `os.write(fd, b"y")`, "new-file range-locks"},
		{"a flock beside the file", empty + `; put("l", "")`, raises, raises, "flock new-file write-after-close"},
		{"a name that was missing", "", `meet(); put("f"); meet()`, `os.path.exists("f"); meet(); meet(); get("f")`, "name-at-once new-file"},
		{"a listing", "", `put("f"); meet()`, `meet(); os.listdir()`, "name-at-once"},
		{"a wait for a marker", "", `meet(); later(); put("f"); put("done", "")`, `meet(); until(lambda: os.path.exists("done")); get("f")`, "new-file"},
		{"a wait for a folder", "", `meet(); later(); os.mkdir("t"); put("t/f"); os.rename("t", "d")`, `meet(); until(lambda: os.path.exists("d/f")); get("d/f")`, "new-file"},
		{"a wait by listing", `os.mkdir("d")`, `meet(); later(); put("d/f"); put("done", "")`, `meet(); until(lambda: "done" in os.listdir()); get("d/f")`, "name-at-once new-file"},
		{"a checkpoint", `put("f")`, `put("t"); os.rename("t", "f")`, `later(); get("f")`, "new-file rename"},
		{"a lock by mkdir", empty, `os.mkdir("l"); put("f"); os.rmdir("l")`, `later(); os.mkdir("l"); get("f")`, "exclusive-create new-file write-after-close"},
		{"an open file loses its name", `put("f")`, opens + `meet(); os.read(fd, 1)`, `meet(); os.unlink("f"); meet()`, "new-file unlinked-file"},
		{"a symbolic link", `os.mkdir("d"); os.symlink("d", "s"); put("d/f", "")`, `fd = os.open("d/f", 2); os.write(fd, b"x")`, `later(); os.read(os.open("s/f", 0), 1)`, "new-file race"},

		{"a sleep", "", `put("f")`, `later(); get("f")`, "race"},
		{"a sleep, after clearing up", "", `meet(); put("f")`, `os.path.exists("f"); meet(); later(); get("f")`, "race"},
		{"a marker before its data", "", `meet(); later(); put("done", ""); put("f")`, `meet(); until(lambda: os.path.exists("done")); later(); get("f")`, "race"},
		{"a counter with no lock", `put("f")`, opens + `os.read(fd, 1); os.write(fd, b"x")`, opens + `later(); os.read(fd, 1); os.write(fd, b"y")`, "new-file shared-file write-after-close race"},
		{"two shared locks", empty, opens + `fcntl.lockf(fd, fcntl.LOCK_SH); os.write(fd, b"x"); meet()`, opens + `fcntl.lockf(fd, fcntl.LOCK_SH); os.write(fd, b"y"); meet()`, "new-file shared-file race"},
		{"a first look", "", `put("f"); put("done", "")`, `later(); assert os.path.exists("done"); get("f")`, "name-at-once new-file race?"},
		{
			"an order by a socket", `s = socket.create_server(("127.0.0.1", 0))`,
			`put("f"); socket.create_connection(s.getsockname()).send(b".")`, `s.accept()[0].recv(1); get("f")`, "race?",
		},
		{"a size, after a sleep", empty, opens + `os.write(fd, b"x")`, opens + `later(); os.fstat(fd)`, "new-file race?"},
		{"a size, before a sleep", empty, opens + `later(); os.write(fd, b"x")`, opens + `os.lseek(fd, 0, os.SEEK_END)`, "new-file race?"},
		{"a size by name, after a sleep", empty, `put("f", "x", "a")`, `later(); os.stat("f")`, "new-file race?"},
		{"a size by name, before a sleep", `put("f")`, `later(); put("f", "x", "a")`, `os.stat("f")`, "new-file race?"},
		{"writes at the end, with no lock", empty, opens + atEnd, opens + `later(); ` + atEnd, "new-file shared-file shared-page race?"},
		{"a mapping", `put("f")`, opens + `m = mmap.mmap(fd, 4); m[0] = 1; meet(); meet()`, opens + `meet(); os.read(fd, 1); meet()`, "mapped-io new-file write-at-once unseen"},
		{"a mapping that is only read", `put("f")`, `put("f", "more", "r+")`, `later(); mmap.mmap(os.open("f", 0), 4, prot=mmap.PROT_READ)`, "new-file write-after-close write-at-once race?"},
		{"a change of folder", "", `os.mkdir("d")`, `later(); os.chdir("d")`, "race"},
		{"a library that is loaded", "", `import shutil, _bz2; shutil.copyfile(_bz2.__file__, "l.so")`, `later(); import ctypes; ctypes.CDLL("./l.so"); sys.exit()`, "race unseen"},
		{"one descriptor for both", `fd = os.open("f", os.O_WRONLY | os.O_CREAT)`, `[os.write(fd, b"x") for _ in range(9999)]`, `[os.write(fd, b"y") for _ in range(9999)]`, ""},
		{"a child that is found ended", "", `os.fork() or (put("f"), os._exit(0)); later(); os.waitpid(-1, os.WNOHANG); get("f")`, "", "race?"},
		{"a mutex round the calls", empty + "; " + mutex, `with m: put("f")`, "later()\nwith m: get('f')", "new-file write-after-close"},
		{"a mutex between them", mutex, "put('f')\nwith m: pass", "later()\nwith m: pass\nget('f')", "race?"},
		{"a semaphore", mutex + "; m.acquire()", `put("f"); m.release()`, `m.acquire(); get("f")`, "new-file"},
		{"a child by vfork", "", `import subprocess; subprocess.run(["cp", "/etc/passwd", "f"]); get("f")`, "", "new-file"},
		{"a child with no environment", "", `os.execve("/bin/true", ["true"], {})`, "", "unseen"},
	})
}

func TestWhatACrashCouldLose(t *testing.T) {
	const synced = `f = open("t", "w"); f.write("data"); f.flush(); os.fsync(f.fileno()); `
	runPython(t, true, []pythonCase{
		{"all is synced", "", synced + `os.rename("t", "f"); os.fsync(os.open(".", 0)); put("done", "")`, "", ""},
		{"the file is not", "", `put("t"); os.rename("t", "f"); os.fsync(os.open(".", 0))`, "", "renamed-unsynced"},
		{"a file in a renamed folder is not", "", `os.mkdir("t"); put("t/a"); os.rename("t", "d"); os.fsync(os.open(".", 0))`, "", "renamed-unsynced"},
		{"two parts of a new file", `put("f", "")`, `os.pwrite(os.open("f", 2), b"x", 9999); meet()`, `meet(); os.pwrite(os.open("f", 2), b"x", 0)`, ""},
		{"the folder is not", "", synced + `os.rename("t", "f")`, "", "folder-not-synced"},
		{"in place", `put("f")`, `put("f")`, "", "overwritten-in-place"},
		{"another rank's data is not", "", `put("f"); meet()`, `meet(); put("DONE", "")`, "marker-before-data"},
	})
}

func TestShellScripts(t *testing.T) {
	testenv.NeedProgram(t, "flock", "util-linux")
	for script, want := range map[string]string{
		`echo a >f; cat f; :`:                                     "new-file",
		`cp /bin/true t; ./t; :`:                                  "new-file",
		`echo a >f & sleep 0.3; cat f; wait`:                      "race?",
		`(sleep 1; ./t; :) & cp /bin/true t; wait`:                "race",
		`(echo a >f; echo) | (read _; cat f)`:                     "new-file",
		`(echo a >f) & sleep 0.3; cat f; wait`:                    "race?",
		`(sleep 0.2; echo a >f) & (sleep 0.6; cat f) & wait`:      "race",
		`(echo a >f) & (sleep 0.3; echo b >g) & wait; cat f g; :`: "new-file",
		`: >l; echo >f; for i in 1 2; do (exec 9<l; flock 9; cat f; sleep 0.1; echo a >>f) & done; wait`: "flock new-file write-after-close",
	} {
		for _, shell := range []string{"sh", "bash"} { // bash writes through stdio
			if got := check(t, shell, "-c", script); summary(got, false) != want {
				t.Errorf("%s -c %q: got %q, want %q, in\n%+v", shell, script, summary(got, false), want, got)
			}
		}
	}
}

func load(t testing.TB, flags ...string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "load")
	if said, err := exec.Command(testenv.NeedProgram(t, "cc", "gcc"), append(flags, "-O2", "-o", program, "testdata/load.c")...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	return program
}

func TestAPairHasItsLinesInTheSource(t *testing.T) {
	got := check(t, load(t, "-g", "-D_FORTIFY_SOURCE=2"), "f", "2", "10", "8")
	i := slices.IndexFunc(got.Needs, func(n report.Need) bool { return n.Guarantee == "write-after-close" })
	if i < 0 || got.Needs[i].First.Source != "load.c:24" || got.Needs[i].Second.Source != "load.c:24" || got.Needs[i].Second.Length != 10 {
		t.Errorf("got %+v", got)
	}
}

func TestAProgramThatOnlyStandsInTheFolderMakesNoCallThere(t *testing.T) {
	if got := check(t, "sh", "-c", "cd . && /bin/true"); got.Calls != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestAStaticProgramIsNotSeen(t *testing.T) {
	static := load(t, "-static")
	for _, command := range [][]string{{static, "f", "2", "10", "8"}, {"sh", "-c", static + " f 2 10 8; touch g"}} {
		if got := check(t, command...); len(got.Unseen) != 1 || !strings.Contains(got.Unseen[0], "load, which is linked statically") {
			t.Errorf("%q: got %q", command, got.Unseen)
		}
	}
}

func TestATraceThatIsCutOffHarmsNothingAndShowsNoRace(t *testing.T) {
	for _, limit := range []int64{4 << 10, 64 << 10, 100 << 10} {
		log, _ := record(t, t.TempDir(), limit, load(t), "f", "4", "10", "4000")
		if got := trace.Check([]*trace.Log{log}, trace.Options{}); !log.Cut || got.Races != nil || got.Unseen != nil {
			t.Errorf("at %d bytes: cut is %t, and got %+v", limit, log.Cut, got)
		}
	}
}
