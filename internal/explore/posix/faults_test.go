package posix_test

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/internal/testing/testenv"
	"github.com/pfstest/pfstest/report"
)

// programFolders matches those of programs and reproducers.
const programFolders = "*[er]-[0-9]*"

// mountWith confines a fault to them, so that the probe finds a sound mount.
func mountWith(t testing.TB, fault faultfs.Fault) *faultfs.FS {
	fault.When.Under = programFolders
	return faulttest.With(t, fault)
}

func exploreOn(t testing.TB, fs *faultfs.FS, args ...string) e2e.Result {
	t.Helper()
	return e2e.Run(t, append([]string{"explore", fs.Clients[0], "--peer-dir", fs.Clients[1], "--ranks", "4"}, args...)...)
}

// compile builds a reproducer as a strict vendor would.
func compile(t testing.TB, source string) string {
	t.Helper()
	executable := filepath.Join(t.TempDir(), "a.out")
	if out, err := exec.Command(testenv.NeedProgram(t, "cc", "gcc"), "-Wall", "-Werror", "-pthread", "-o", executable, source).CombinedOutput(); err != nil {
		t.Fatalf("%s does not compile: %v\n%s", source, err, out)
	}
	return executable
}

func expectExit(t testing.TB, want int, executable string, dirs ...string) (right bool) {
	t.Helper()
	out, err := exec.Command(executable, dirs...).CombinedOutput()
	code := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		e2e.Must(t, err)
	}
	if code != want {
		t.Errorf("the reproducer exits with %d on %s, want %d:\n%s", code, dirs[0], want, out)
	}
	return code == want
}

// checkFinding holds a finding to what the docs promise of it, and returns its reproducer.
func checkFinding(t testing.TB, fs *faultfs.FS, found report.Spec) (executable string) {
	t.Helper()
	if steps := e2e.Fact(found, "steps"); strings.Count(steps, ". rank ") > 10 && !strings.Contains(steps, "in race") {
		t.Errorf("%s has over 10 steps", found.ID)
	}
	executable = compile(t, e2e.Fact(found, "C file"))
	expectExit(t, 1, executable, fs.Clients...)
	expectExit(t, 0, executable, t.TempDir())
	return executable
}

// foundByFsx lists the faults with which xfstests' fsx, with its default options, gets wrong data, a wrong size or an error within 4 s.
var foundByFsx = []string{
	"flipped-byte", "corrupt-writes", "corrupt-reads", "writes-store-zeros", "lost-at-stripe-boundary", "lost-at-page-boundary", "junk-in-holes",
	"write-zeroes-page", "mapped-writes-lost", "short-writes", "eintr-after-write", "punch-ignored", "stale-size", "stale-end-of-file",
	"last-writer-sets-size", "truncate-ignored", "truncate-comes-back", "preallocate-ignored", "page-clobbered", "write-error-at-close",
	"write-error-never", "fsync-fails", "preallocate-shrinks",
}

// outOfReach says why explore is not held to a fault.
var outOfReach = map[string]string{
	"flock-released-late":   "the model allows that, since Linux tells a server of a close late",
	"threaded-writes-fault": "it comes once in 1,000 racing writes of one size",
	"tree-read-fails":       "it counts files across programs, so a finding does not show again",
	"listings-mix-folders":  "it needs the listing of an earlier program, so a finding does not show again",
}

// Each fault has two seeds, since some are races. The finding's C file must see the fault, and must not once it is lifted.
func TestThePlantedFaultsAreFound(t *testing.T) {
	faults := faultfs.Catalogue()
	if !testenv.Nightly {
		faults = []faultfs.Fault{faulttest.Named(t, "append-rewrites-cached-page")}
	}
	for _, fault := range faults {
		if outOfReach[fault.Name] != "" {
			continue
		}
		t.Run(fault.Name, func(t *testing.T) {
			t.Parallel()
			args := []string{"--for", "2m", "--until-failure", "--stall", "5s"}
			if slices.Contains(foundByFsx, fault.Name) {
				args[1] = "30s"
			} else if fault.Name == "rename-after-full-disconnects" {
				args = append(args, "--may-fill")
			}
			fs := mountWith(t, fault)
			for seed := range 2 {
				if specs := exploreOn(t, fs, append(args, "--seed", fmt.Sprint(seed+1))...).Report().Specs; len(specs) > 1 {
					executable := compile(t, e2e.Fact(specs[0], "C file"))
					expectExit(t, 1, executable, fs.Clients...)
					e2e.Must(t, fs.Set())
					expectExit(t, 0, executable, fs.Clients...)
					return
				}
			}
			t.Error("it was not found")
		})
	}
}
