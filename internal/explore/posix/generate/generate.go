// Package generate makes programs, aimed where the bugs of filesystems live.
// It knows kinds of workload and of boundary, and nothing of any one fault.
package generate

import (
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/explore/random"
	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
)

const (
	kiB = int64(1) << 10
	miB = kiB << 10
)

// Target is what programs must suit.
type Target struct {
	model.Rules
	// Lacks gives the evidence for each capability that the mount does not have.
	Lacks map[string]string
	// Block is the size that the mount prefers for I/O, and Stripe that of a new file's stripes.
	Block, Stripe int64
	// Disk is the most that a program may hold on disk, and LongestPause the most that it may wait.
	Disk         int64
	LongestPause time.Duration
	// LongestWait is the most that one may spend on outlasting staleness.
	LongestWait time.Duration
	// Few, unless it is 0, is how many of the first ranks all but the programs of crowds keep to.
	Few int
	// Files is how many descriptors a rank may have, and Threads how many threads and children together.
	Files, Threads int
	// MayFill is the most that a program may write in order to fill the volume, and Fill what that should take. With 0, none tries.
	MayFill, Fill int64
}

// Workload is a kind of program.
type Workload string

// The workloads.
const (
	Short      Workload = "short sequences"
	Mixed      Workload = "mixed I/O"
	Large      Workload = "large transfers"
	Streams    Workload = "long streams"
	Names      Workload = "names"
	Locks      Workload = "locks"
	Attributes Workload = "attributes"
	DataRaces  Workload = "races on data"
	NameRaces  Workload = "races on names"
	LockRaces  Workload = "races on locks"
	Ageing     Workload = "ageing data"
	Dense      Workload = "dense I/O"
	Turns      Workload = "taking turns"
	Trees      Workload = "trees and links"
	LockWaits  Workload = "waits for locks"
	Mappings   Workload = "lasting mappings"
	Children   Workload = "children"
	Threads    Workload = "threads"
	Counts     Workload = "large counts"
	Crowds     Workload = "crowds"
	Filling    Workload = "a full volume"
	// These two have no share of their own, and are made only when asked for.
	Cells        Workload = "cells"
	SmallChanges Workload = "small changes at once"
)

type workload struct {
	name  Workload
	share float64 // of the time
	build func(*builder)
	// made counts its programs, and spent is their estimated time.
	made  int
	spent time.Duration
}

// Generator makes the same programs from the same seed, on the same target.
type Generator struct {
	Target
	random.Dice
	workloads []workload
	// start is where the walks through short sequences begin.
	start int
	// casting chooses ranks. It is apart from the other dice, so that more ranks make the same steps.
	casting random.Dice
	// trials holds the calls that a mount may refuse, and that no program has had yet.
	trials []move
	// reach is the highest offset that a file may have, and the others bound counts.
	reach, mostLinks, mostLocks int64
	longestName                 int
	// shallow says that the folder's own path leaves no room for deep ones.
	shallow bool
	// noRoom counts the programs that found none, and unfilled is how much was written in vain to fill the volume.
	noRoom   int
	unfilled int64
	refused  map[program.Call]string
	avoided  []avoidance
	tried    *counts
	// waited and worked split the estimated time of all programs so far.
	waited, worked time.Duration
}

type avoidance struct {
	traits []string
	chance float64
}

// New makes programs of the workloads that are named, or of all.
func New(target Target, seed uint64, only ...Workload) *Generator {
	g := &Generator{Target: target, Dice: random.New(seed), casting: random.New(^seed), reach: 1 << 42, mostLinks: program.MaxNames, mostLocks: program.MaxCount, longestName: 255, refused: map[program.Call]string{}, tried: new(counts)}
	g.start = g.IntN(1 << 20)
	denseShare := 20.0
	if slices.Max(target.ClientOf) == 0 { // With one client, there is less else to look for.
		denseShare = 80
	}
	g.workloads = slices.DeleteFunc([]workload{
		{name: Short, share: 14, build: (*builder).short},
		{name: Dense, share: denseShare, build: (*builder).dense},
		{name: Mixed, share: 10, build: (*builder).mixed},
		{name: Turns, share: 3, build: (*builder).turns},
		{name: Names, share: 6, build: (*builder).naming},
		{name: Trees, share: 4, build: (*builder).trees},
		{name: Locks, share: 3, build: (*builder).locking},
		{name: LockWaits, share: 3, build: (*builder).lockWaits},
		{name: Attributes, share: 2, build: (*builder).attributes},
		{name: Mappings, share: 3, build: (*builder).mappings},
		{name: Children, share: 3, build: (*builder).children},
		{name: Threads, share: 2, build: (*builder).threads},
		{name: DataRaces, share: 10, build: (*builder).dataRace},
		{name: NameRaces, share: 4, build: (*builder).nameRace},
		{name: LockRaces, share: 1, build: (*builder).lockRace},
		{name: Large, share: 5, build: (*builder).large},
		{name: Streams, share: 8, build: (*builder).stream},
		{name: Counts, share: 10, build: (*builder).largeCounts},
		{name: Crowds, share: 3, build: (*builder).crowd},
		{name: Ageing, share: 4, build: (*builder).ageing},
		{name: Filling, share: 20, build: (*builder).filling},
		{name: Cells, build: (*builder).cells},
		{name: SmallChanges, build: (*builder).smallChanges},
	}, func(w workload) bool { return !slices.Contains(only, w.name) && (only != nil || w.share == 0) })
	if !g.has("sparse-files") {
		g.reach = g.Disk
	}
	if only == nil {
		g.trials = slices.DeleteFunc(slices.Concat(slices.Concat(changing, looking, handling, naming, setting, rare, []kind{getting})...), func(m move) bool { return !m.call.Describe().Optional })
	}
	return g
}

func (g *Generator) has(capability string) bool {
	_, lacks := g.Lacks[capability]
	return !lacks
}

// Unusable says why the mount cannot be given a call, or returns "".
func (g *Generator) Unusable(call program.Call) string {
	if evidence, lacks := g.Lacks[call.Describe().Needs]; lacks {
		return evidence
	}
	return g.refused[call]
}

// Cost is the time that a workload has been charged for a program.
type Cost struct {
	// Estimate includes Waits, the pauses that outlast staleness.
	Estimate, Waits time.Duration
	workload        *workload
}

// Took charges a program's real time, if that is far past the estimate. So calls that are
// slow on this mount take no time from the other workloads, and a fast mount changes nothing.
func (c Cost) Took(actual time.Duration) {
	if actual > 3*c.Estimate+50*time.Millisecond {
		c.workload.spent += actual - c.Estimate
	}
}

// Trying reports whether the next program is a short one that only tries a call. A refusal would waste a long one.
func (g *Generator) Trying() bool { return len(g.trials) > 0 }

// Next returns a program of the workload that is furthest behind its share.
func (g *Generator) Next() (program.Program, Cost) {
	for {
		w := &g.workloads[0]
		for i, other := range g.workloads {
			if float64(other.spent)*w.share < float64(w.spent)*other.share && (other.name != Filling || g.Fill > 0) {
				w = &g.workloads[i]
			}
		}
		if len(g.trials) > 0 {
			w = &workload{build: (*builder).trial}
		}
		b := g.newBuilder(w.made)
		allowed := b.waits
		if w.build(b); !b.alone && b.waits < allowed && b.Rounds > 1 { // Rounds would repeat the waits, and copies share them.
			b.Copies, b.Rounds = max(b.Copies, min(b.Rounds, b.Files/usualOpen, int(b.Disk/max(b.disk, 1)))), 0
		}
		cost := Cost{Estimate(b.Program), time.Duration(allowed-b.waits) * g.Pause(), w}
		w.made, w.spent = w.made+1, w.spent+cost.Estimate-cost.Waits
		if len(b.Steps) > 0 && !g.avoids(b.Program) {
			g.waited, g.worked = g.waited+cost.Waits, g.worked+cost.Estimate-cost.Waits
			return b.Program, cost
		}
	}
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
	each, once := 5*call, time.Duration(0)
	if p.Width() > usualRanks { // Its barriers take that much longer.
		each += 20 * call * time.Duration(len(p.Phases()))
	}
	for _, s := range p.Steps {
		each += call + call/2*time.Duration(s.Pieces()-1)
		switch class, value := s.Call.Class(), time.Duration(s.Value); {
		case s.Call == program.Fill: // It is mostly refused long before its end.
			each += perMiB * time.Duration(s.Bytes()) / time.Duration(4*miB)
		case s.Call == program.Fork:
			each += 100 * call
		case class == program.Reads || class == program.Writes || class == program.Copies:
			each += perMiB * time.Duration(s.Bytes()) / time.Duration(miB)
		case s.Call == program.Populate || s.Call == program.LinkMany:
			each += 3 * call * value
		case s.Call == program.Pause && s.Race > 0, s.Call.Signalled():
			each += time.Millisecond * value
		case s.Call == program.Pause:
			once += time.Millisecond * value
		}
	}
	return (each*time.Duration(max(p.Copies, 1)) + once) * time.Duration(max(p.Rounds, 1))
}
