package generate

import (
	"math"
	"time"

	"github.com/pfstest/pfstest/internal/history/program"
)

// Cost is the time that a workload has been charged for a program.
type Cost struct {
	// Estimate includes Pauses, of which Waits are those that outlast staleness.
	Estimate, Pauses, Waits time.Duration
	workload                *workload
}

func (c Cost) work() time.Duration { return c.Estimate - c.Pauses }

// slow is how many times its estimate a program must take to count as slow.
const slow = 3

// Took charges a program's real time, if that is far past the estimate. So calls that are
// slow on this mount take no time from the other workloads, and a fast mount changes nothing.
func (g *Generator) Took(c Cost, actual time.Duration) {
	const step = 1.1
	if actual > slow*c.Estimate+50*time.Millisecond {
		c.workload.spent += actual - c.Estimate
	}
	if actual-c.Pauses > time.Duration(g.slowness*float64(c.work())) {
		g.slowness *= step
	} else {
		g.slowness = max(g.slowness/step, 1)
	}
}

// Patience is how long a program may take before it is far slower than most on this mount, and takes their time.
func (g *Generator) Patience(c Cost) time.Duration {
	const outlier = 5
	return c.Pauses + time.Duration(outlier*max(g.slowness, slow)*float64(c.work()))
}

// Trying reports whether the next program is a short one that only tries a call. A refusal would waste a long one.
func (g *Generator) Trying() bool { return len(g.trials) > 0 }

// Next returns a program of the workload that is furthest behind its share.
func (g *Generator) Next() (program.Program, Cost) {
	for {
		w := &workload{build: (*builder).trial}
		if g.Trying() {
			g.build(w)
		} else {
			w = g.due()
		}
		p, cost := w.next, w.cost
		w.next, w.spent = program.Program{}, w.spent+cost.Estimate-cost.Waits
		if len(p.Steps) > 0 && g.Suits(p) == nil && !g.avoids(p) {
			g.waited, g.worked = g.waited+cost.Waits, g.worked+cost.Estimate-cost.Waits
			return p, cost
		}
	}
}

// due counts half of each workload's next program as spent. A long one thus waits until many short ones have run, which matters most on a slow mount.
func (g *Generator) due() (first *workload) {
	slowness, earliest := 1.0, math.Inf(1)
	if g.slowness > slow {
		slowness = g.slowness
	}
	for i := range g.workloads {
		w := &g.workloads[i]
		if w.name == Filling && g.Fill == 0 {
			continue
		} else if w.next.Steps == nil {
			g.build(w)
		}
		if at := (float64(w.spent) + slowness*float64(w.cost.work())/2) / max(w.share, 1); at < earliest {
			first, earliest = w, at
		}
	}
	return first
}

func (g *Generator) build(w *workload) {
	b := g.newBuilder(w.made)
	allowed := b.waits
	if w.build(b); !b.alone && b.waits < allowed && b.Rounds > 1 { // Rounds would repeat the waits, and copies share them.
		b.Copies, b.Rounds = max(b.Copies, min(b.Rounds, b.Files/usualOpen, int(b.Disk/max(b.disk, 1)))), 0
	}
	w.made, w.next = w.made+1, b.Program
	w.cost = Cost{Estimate(b.Program), pauses(b.Program), time.Duration(allowed-b.waits) * g.Pause(), w}
}

// MostWaits is how often one program may pause to outlast staleness.
func (t *Target) MostWaits() int {
	const most = 4
	if t.Pause() == 0 || t.Pause() > program.MaxPause*time.Millisecond {
		return 0
	}
	return int(min(t.LongestWait/t.Pause(), most))
}

// waitsForNext gives waiting about half of the time, since real calls on such mounts take longer than their estimate.
// The other programs keep clear of what may be stale.
func (g *Generator) waitsForNext() int {
	const slowness = 3
	if g.waited > slowness*g.worked {
		return 0
	}
	return g.MostWaits()
}

// Estimate is a program's time on a network filesystem. Unlike a measured time, it is the same in every run.
func Estimate(p program.Program) time.Duration {
	const call, perMiB = 100 * time.Microsecond, 2 * time.Millisecond
	each := 5 * call
	if p.Width() > usualRanks { // Its barriers take that much longer.
		each += 20 * call * time.Duration(len(p.Phases()))
	}
	for _, s := range p.Steps {
		if s.Call == program.Fill { // It is mostly refused long before its end.
			s.Count = min(s.Count, 32*miB/s.Length)
		}
		each += call + call/2*time.Duration(s.Pieces()-1)
		switch class, value := s.Call.Class(), time.Duration(s.Value); {
		case s.Call == program.Fork:
			each += 100 * call
		case class == program.Reads || class == program.Writes || class == program.Copies:
			each += perMiB * time.Duration(s.Bytes()) / time.Duration(miB)
		case s.Call == program.Populate || s.Call == program.LinkMany:
			each += 3 * call * value
		}
	}
	return each*time.Duration(max(p.Copies, 1)*max(p.Rounds, 1)) + pauses(p)
}

// pauses is the time that a program waits on purpose. Its copies share those that are not in a race.
func pauses(p program.Program) (total time.Duration) {
	for _, s := range p.Steps {
		if wait := time.Duration(s.Value) * time.Millisecond; s.Call == program.Pause && s.Race == 0 {
			total += wait
		} else if s.Call == program.Pause || s.Call.Signalled() {
			total += wait * time.Duration(max(p.Copies, 1))
		}
	}
	return total * time.Duration(max(p.Rounds, 1))
}
