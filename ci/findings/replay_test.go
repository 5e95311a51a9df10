//go:build nightly

package findings

import (
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/mpitest"
	"github.com/pfstest/pfstest/internal/testing/testenv"
	"github.com/pfstest/pfstest/report"
)

// A replay already makes as many runs as its file asks for. These are how often it is repeated, for a steady fault and for a race.
const steadyRounds, raceRounds = 2, 30

func TestEachFaultStillShows(t *testing.T) {
	testenv.NeedRoot(t)
	l := read(t)
	for _, name := range slices.Sorted(maps.Keys(l.Beds)) {
		t.Run(name, func(t *testing.T) {
			for _, f := range l.faults() {
				for _, r := range f.ShownBy {
					if slices.Contains(f.Beds, name) {
						t.Run(r.name(), func(t *testing.T) { l.Beds[name].expect(t, f, r) })
					}
				}
			}
		})
	}
}

func (b bed) expect(t *testing.T, f fault, r reproducer) {
	rounds, printed := steadyRounds, ""
	if f.Sometimes {
		rounds = raceRounds
	}
	for round := range rounds {
		got, shown := b.replay(t, f, r)
		if printed = got.Output; shown {
			t.Logf("shown in round %d", round+1)
			return
		}
	}
	t.Errorf("%s did not show this in %d rounds: %s\nIf it is mended, change found.yaml. The last round printed:\n%s", b.Release, rounds, f.Text, printed)
}

func (b bed) replay(t *testing.T, f fault, r reproducer) (got e2e.Result, shown bool) {
	file, _ := filepath.Abs(r.file())
	flag, compiler := "--mpicc", "mpicc"+b.Suffix
	if strings.Contains(b.Flags, "hdf5") {
		flag, compiler = "--h5cc", "h5pcc"+b.Suffix
	}
	switch flags := strings.Fields(b.Flags); {
	case r.saved(), filepath.Ext(file) == ".go":
		job := []string{e2e.Binary(t), "explore", "--replay", file}
		if !r.saved() {
			job = []string{e2e.Binary(t), "run", "--no-reproducers", "--focus", r.check()}
		}
		if b.Filesystem == "" {
			flags = append(flags, ".", "--stall=5s", flag+"="+compiler)
		}
		got = b.run(t, append(job, flags...)...)
		return got, f.isIn(got, r.name())
	case r.check() == "": // An outage's C file takes the bed's command.
		got = b.run(t, "sh", "-c", `cc "$1" || exit 2; ./a.out "$PFSTEST_DIR" "$2"`, "sh", file, flags[len(flags)-1])
		return got, got.Code == 1 && strings.Contains(got.Output, "FAULT")
	case filepath.Ext(file) == ".c": // The watchdog ends a check that hangs.
		job := []string{e2e.Binary(t), "watch", "--stall=5s", "--", "mpiexec" + b.Suffix, "-n", "4", "./check", "file"}
		if r.check() == "write-fails" { // The others run unasked.
			job = append(job, r.check())
		}
		got = b.run(t, append([]string{"sh", "-c", `"$1" -o check "$2" && shift 2 && exec "$@"`, "sh", compiler, file}, job...)...)
		return got, regexp.MustCompile(`WRONG +`+r.check()).MatchString(got.Output) || f.As != "" && f.isIn(got, "WATCH")
	}
	got = b.run(t, file, r.check())
	return got, regexp.MustCompile(r.check() + ` +seen in [1-9]`).MatchString(got.Output)
}

// isIn reports whether the result with that id went wrong in this fault's way.
func (f fault) isIn(got e2e.Result, id string) bool {
	return slices.ContainsFunc(got.Report().Specs, func(s report.Spec) bool {
		wrong := slices.Contains([]report.Verdict{report.Fail, report.Deviation, report.Hang, report.Crash}, s.Verdict)
		return s.ID == id && wrong && regexp.MustCompile(f.As).MatchString(s.Signature)
	})
}

// run runs a command on the bed, in a new working folder.
func (b bed) run(t *testing.T, words ...string) e2e.Result {
	ci := filepath.Join(e2e.Root(t), "ci")
	if b.Filesystem != "" {
		return e2e.Command{Program: filepath.Join(ci, "bed"), Args: append([]string{b.Filesystem}, words...)}.Start(t).WaitLong()
	}
	if b.Conda != "" { // Its first use needs the network.
		words = append([]string{filepath.Join(ci, "with-mpi"), b.Conda}, words...)
		if printed, err := exec.Command(words[0], b.Conda, "true").CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, printed)
		}
	}
	command := mpitest.Offline(t, words...)
	command.Env = append(command.Env, b.Env...)
	return command.Start(t).WaitLong()
}
