package posix_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/bed"
	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/report"
)

// BenchmarkSteps compares the checked steps a second on a new ext4 with those of the first release, seed by seed.
func BenchmarkSteps(b *testing.B) {
	const release = "464eb343325da32608491d417a753a60df7b314b"
	source := b.TempDir()
	build := exec.Command("sh", "-c", `git -C "$1" archive "$2" | tar -x && go build -o released ./cmd/pfstest`, "sh", e2e.Root(b), release)
	build.Dir = source
	if out, err := build.CombinedOutput(); err != nil {
		b.Fatalf("cannot build the release: %v\n%s", err, out)
	}
	var steps, seconds [2]float64
	for seed := 1; b.Loop(); seed++ {
		for i, program := range []string{filepath.Join(source, "released"), e2e.Binary(b)} {
			args := []string{"explore", bed.NewSized(b, bed.Ext4, 16<<30).Dir, "--ranks", "4", "--for", "30s", "--seed", fmt.Sprint(seed), "--out", b.TempDir()}
			result := e2e.Command{Program: program, Args: args}.Start(b).Wait().Expect(report.ExitOK)
			result.Out = args[len(args)-1]
			var n float64
			_, err := fmt.Sscan(e2e.Fact(result.Spec("EXPLORE", report.Pass), "checked"), &n)
			e2e.Must(b, err)
			steps[i], seconds[i] = steps[i]+n, seconds[i]+result.Report().Seconds
		}
	}
	b.ReportMetric(steps[1]/seconds[1], "steps/s")
	b.ReportMetric(steps[1]/seconds[1]/(steps[0]/seconds[0]), "times-the-release")
}

// BenchmarkSoundMount explores two clients with no fault for four minutes in each run, and fails on any finding.
func BenchmarkSoundMount(b *testing.B) {
	for b.Loop() {
		fs := faulttest.With(b)
		b.Log(exploreOn(b, fs, "--for", "4m").Expect(report.ExitOK).Output)
		e2e.Must(b, fs.Close())
	}
}
