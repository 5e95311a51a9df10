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
	Short           Workload = "short sequences"
	Mixed           Workload = "mixed I/O"
	Large           Workload = "large transfers"
	Streams         Workload = "long streams"
	ParallelStreams Workload = "streams at once"
	Names           Workload = "names"
	Locks           Workload = "locks"
	Attributes      Workload = "attributes"
	DataRaces       Workload = "races on data"
	NameRaces       Workload = "races on names"
	LockRaces       Workload = "races on locks"
	Ageing          Workload = "ageing data"
	Dense           Workload = "dense I/O"
	Turns           Workload = "taking turns"
	Trees           Workload = "trees and links"
	LockWaits       Workload = "waits for locks"
	Mappings        Workload = "lasting mappings"
	Children        Workload = "children"
	Threads         Workload = "threads"
	Counts          Workload = "large counts"
	Crowds          Workload = "crowds"
	Filling         Workload = "a full volume"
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
	// next, if it has steps, is the program that waits for its turn.
	next program.Program
	cost Cost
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
	// slowness follows the median of the programs' times over their estimates.
	slowness float64
}

type avoidance struct {
	traits []string
	chance float64
}

// New makes programs of the workloads that are named, or of all.
func New(target Target, seed uint64, only ...Workload) *Generator {
	g := &Generator{Target: target, Dice: random.New(seed), casting: random.New(^seed), slowness: 1, reach: 1 << 42, mostLinks: program.MaxNames, mostLocks: program.MaxCount, longestName: 255, refused: map[program.Call]string{}, tried: new(counts)}
	g.start = g.IntN(1 << 20)
	denseShare := 15.0
	if slices.Max(target.ClientOf) == 0 { // With one client, there is less else to look for.
		denseShare = 95
	}
	g.workloads = slices.DeleteFunc([]workload{
		{name: Short, share: 14, build: (*builder).short},
		{name: Dense, share: denseShare, build: (*builder).dense},
		{name: Mixed, share: 13, build: (*builder).mixed},
		{name: Turns, share: 3, build: (*builder).turns},
		{name: Names, share: 6, build: (*builder).naming},
		{name: Trees, share: 4, build: (*builder).trees},
		{name: Locks, share: 3, build: (*builder).locking},
		{name: LockWaits, share: 3, build: (*builder).lockWaits},
		{name: Attributes, share: 2, build: (*builder).attributes},
		{name: Mappings, share: 3, build: (*builder).mappings},
		{name: Children, share: 3, build: (*builder).children},
		{name: Threads, share: 2, build: (*builder).threads},
		{name: DataRaces, share: 15, build: (*builder).dataRace},
		{name: NameRaces, share: 6, build: (*builder).nameRace},
		{name: LockRaces, share: 1, build: (*builder).lockRace},
		{name: Large, share: 7, build: (*builder).large},
		{name: Streams, share: 8, build: (*builder).stream},
		{name: ParallelStreams, share: 8, build: (*builder).parallelStreams},
		{name: Counts, share: 10, build: (*builder).largeCounts},
		{name: Crowds, share: 3, build: (*builder).crowd, spent: 100 * time.Millisecond}, // for starting the ranks
		{name: Ageing, share: 6, build: (*builder).ageing},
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
