package posix_test

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/internal/testing/testenv"
	"github.com/pfstest/pfstest/report"
)

// mountWith confines a fault to the folders of programs and reproducers, so that the probe finds a sound mount.
func mountWith(t testing.TB, fault faultfs.Fault) *faultfs.FS {
	fault.When.Under = "*[er]-[0-9]*"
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
	if out, err := exec.Command(testenv.NeedProgram(t, "cc", "gcc"), "-Wall", "-Werror", "-o", executable, source).CombinedOutput(); err != nil {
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

// BenchmarkFaults explores each fault for two minutes or until its first finding, with a new seed for each run:
//
//	go test ./internal/explore/posix -run '^$' -bench Faults -benchtime 1x -timeout 0
func BenchmarkFaults(b *testing.B) {
	for _, fault := range faultfs.Catalogue() {
		seed, found, programs := 0, 0, 0
		b.Run(fault.Name, func(b *testing.B) {
			for b.Loop() {
				seed++
				fs := mountWith(b, fault)
				specs := exploreOn(b, fs, "--for", "2m", "--until-failure", "--stall", "5s", "--seed", fmt.Sprint(seed)).Report().Specs
				if len(specs) > 1 {
					var n int
					_, _ = fmt.Sscan(specs[1].Text, &n)
					found, programs = found+1, programs+n
					b.Logf("seed %d: %s after %s\n%s", seed, specs[0].ID, specs[1].Text, specs[0].Brief())
					executable := checkFinding(b, fs, specs[0])
					e2e.Must(b, fs.Set())
					expectExit(b, 0, executable, fs.Clients...) // or the finding was not this fault's
				} else {
					b.Logf("seed %d: nothing in %s\n%s", seed, specs[0].Text, specs[0].Brief())
				}
				e2e.Must(b, fs.Close())
			}
			b.ReportMetric(float64(found), "found")
			b.ReportMetric(float64(programs)/float64(max(found, 1)), "programs")
		})
	}
}

// BenchmarkSoundMount explores two clients with no fault for four minutes in each run, and fails on any finding.
func BenchmarkSoundMount(b *testing.B) {
	for b.Loop() {
		fs := faulttest.With(b)
		b.Log(exploreOn(b, fs, "--for", "4m").Expect(report.ExitOK).Output)
		e2e.Must(b, fs.Close())
	}
}
