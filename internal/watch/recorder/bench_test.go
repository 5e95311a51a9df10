package recorder

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pfstest/pfstest/internal/history/trace"
)

// BenchmarkRecording gives the median of a traced run's time over that of the plain run before it. The file is in the page cache, where calls are quickest.
func BenchmarkRecording(b *testing.B) {
	program := load(b, "-g")
	seconds := func(said string) float64 {
		s, err := strconv.ParseFloat(strings.TrimSpace(said), 64)
		if err != nil {
			b.Fatal(said)
		}
		return s
	}
	for _, c := range []struct{ name, bytes, calls string }{{"1MiB", "1048576", "512"}, {"4KiB", "4096", "131072"}} {
		b.Run(c.name, func(b *testing.B) {
			dir := b.TempDir()
			args := []string{filepath.Join(dir, "f"), "1", c.bytes, c.calls}
			var ratios []float64
			for _ = exec.Command(program, args...).Run(); b.Loop(); {
				plain, _ := exec.Command(program, args...).Output()
				_, traced := record(b, dir, 16<<20, append([]string{program}, args...)...)
				ratios = append(ratios, seconds(traced)/seconds(string(plain)))
			}
			slices.Sort(ratios)
			b.ReportMetric(ratios[len(ratios)/2], "traced/plain")
		})
	}
}

// BenchmarkChecking has eight processes interleave in one file. The memory is the process's peak, the log's included, so run one size at a time.
func BenchmarkChecking(b *testing.B) {
	defer debug.SetGCPercent(debug.SetGCPercent(25))
	for _, calls := range []int{1e5, 1e6, 1e7} {
		b.Run(fmt.Sprint(calls), func(b *testing.B) {
			log, _ := record(b, b.TempDir(), 512<<20, load(b), "f", "8", "16", fmt.Sprint(calls))
			for b.Loop() {
				if got := trace.Check([]*trace.Log{log}, trace.Options{}); got.Calls < int64(calls) || got.Races != nil {
					b.Fatalf("got %+v", got)
				}
			}
			var usage syscall.Rusage
			_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
			b.ReportMetric(float64(b.Elapsed()/time.Duration(b.N*calls)), "ns/call")
			b.ReportMetric(float64(usage.Maxrss>>10), "peak-MiB")
		})
	}
}
