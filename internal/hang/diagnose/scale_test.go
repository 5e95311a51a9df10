package diagnose

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/report"
)

const (
	simulatedNodes = 8192
	simulatedRanks = 65536
	simulatedStill = 30 * time.Second
)

func runningCall(kind flight.Kind, call string, offset int64) []flight.Operation {
	return []flight.Operation{{Kind: kind, Call: call, File: "data", Offset: offset, Length: 1 << 20, Running: true, Age: simulatedStill}}
}

// hugeHangs each change some ranks of a job in which all wait in a barrier.
var hugeHangs = []struct {
	name   string
	change func(r *RankState)
	cause  report.Cause
	says   string
}{
	{"one-stopped", func(r *RankState) {
		if r.Rank == 40000 {
			r.Thread.State = "T"
		}
	}, report.CauseStopped, "rank 40000 (pid 0 on n5000) is stopped"},
	{"every-aggregator-stuck", func(r *RankState) {
		if r.Rank%8 == 0 {
			r.Flight.Ops, r.Thread.State = runningCall(flight.Change, "pwrite", int64(r.Rank)<<20), "D"
		}
	}, report.CauseFilesystem, "rank 0 in pwrite"},
	{"every-other-node-lost", func(r *RankState) {
		if r.Rank/8%2 == 1 {
			r.NodeLost = "its agent has gone"
		}
	}, report.CauseNode, "is lost, with 32768 ranks"},
	{"all-stacks-differ", func(r *RankState) {
		if r.Stack = fmt.Sprint("line ", r.Rank); r.Rank == 7 {
			r.Flight.Ops[0].Call = "bcast"
		}
	}, report.CauseMismatch, "rank 7 called bcast"},
	{"lock-ring", func(r *RankState) {
		r.Flight.Locks = []flight.Lock{{File: "data", Offset: int64(r.Rank) << 20, Length: 1 << 20, Exclusive: true}}
		r.Flight.Ops = runningCall(flight.ExclusiveLockWait, "lock", int64((r.Rank+1)%simulatedRanks)<<20)
	}, report.CauseLock, "ranks 0-65535 wait for each other's locks"},
	{"half-wait-for-half", func(r *RankState) {
		if r.Rank%2 == 0 {
			r.Flight.Locks = []flight.Lock{{File: "data", Length: 1 << 20}}
		} else {
			r.Flight.Ops = runningCall(flight.ExclusiveLockWait, "lock", 0)
		}
	}, report.CauseLock, "held by rank 0, which waits in barrier"},
}

func hugeScene(change func(*RankState)) Scene {
	scene := Scene{Ranks: make([]RankState, simulatedRanks), Still: simulatedStill}
	for i := range scene.Ranks {
		r := &scene.Ranks[i]
		r.Rank, r.Node, r.Thread.State = i, fmt.Sprintf("n%04d", i/(simulatedRanks/simulatedNodes)), "S"
		r.Flight.Ops = []flight.Operation{{Kind: flight.Collective, Call: "barrier", Collective: 7, Running: true, Age: simulatedStill}}
		change(r)
	}
	return scene
}

func screenOf(f Conclusion) string {
	return (&report.Spec{Summary: f.Summary, Facts: f.Facts, Diagnosis: &f.Diagnosis}).Brief()
}

func TestHugeHangsFitOneScreen(t *testing.T) {
	for _, hang := range hugeHangs {
		finding := Hang(hugeScene(hang.change))
		screen, rows := screenOf(finding), 0
		for line := range strings.Lines(screen) {
			rows += 1 + len([]rune(line))/100
		}
		if finding.Cause != hang.cause || !strings.Contains(finding.Summary, hang.says) || rows > 24 {
			t.Errorf("%s: cause %s in %d rows; want %s and %q:\n%.3000s", hang.name, finding.Cause, rows, hang.cause, hang.says, screen)
		}
	}
}

func BenchmarkHangOf8192Nodes(b *testing.B) {
	for _, hang := range hugeHangs {
		b.Run(hang.name, func(b *testing.B) {
			scene, lines := hugeScene(hang.change), 0
			for b.Loop() {
				lines = strings.Count(screenOf(Hang(scene)), "\n")
			}
			b.ReportMetric(float64(lines), "lines")
		})
	}
}
