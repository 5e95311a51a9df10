package diagnose

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/pfstest/pfstest/internal/hang/native"
	"github.com/pfstest/pfstest/internal/hang/procinfo"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// These keep the evidence for a job of any size to a few hundred kilobytes.
const (
	maxGroups         = 64
	timelinesPerGroup = 6
	maxTimelines      = 24
)

// group puts like ranks together, culprits first.
func group(subjects []subject) (groups []report.RankGroup, timelines []report.Timeline) {
	type likeness struct {
		culprit                       bool
		in, state, waitChannel, stack string
	}
	culprits := pick(subjects, isCulprit)
	awaited := words.Ranges(ranksOf(culprits))
	ordered := slices.Concat(culprits, pick(subjects, func(s subject) bool { return !s.culprit }))
	alike := groupBy(ordered, func(s subject) likeness {
		switch s.condition { // a waiting rank's state keeps changing, and in a library so does its stack
		case inCollective:
			return likeness{culprit: s.culprit, in: s.in(false), stack: s.Stack}
		case inLibrary:
			return likeness{culprit: s.culprit, in: s.in(false)}
		}
		return likeness{s.culprit, s.in(false), s.Thread.State, s.Thread.WaitChannel, s.Stack}
	})
	for _, members := range alike[:min(len(alike), maxGroups)] {
		first := members[0]
		for _, s := range members[:min(len(members), timelinesPerGroup)] {
			if len(timelines) < maxTimelines && len(s.Flight.Ops) > 0 {
				timelines = append(timelines, s.timeline())
			}
		}
		g := rankGroup(members, first.culprit, first.in(false), first.Stack, first.Thread)
		switch {
		case first.condition == behindLock:
			g.WaitsFor = words.Ranges(holdersFor(members))
		case (first.condition == inCollective || first.condition == inLibrary) && !first.culprit:
			g.WaitsFor = awaited
		}
		groups = append(groups, g)
	}
	return groups, timelines
}

func isCulprit(s subject) bool { return s.culprit }

func holdersFor(waiters []subject) (holders []int) {
	for _, s := range waiters {
		holders = append(holders, s.holders...)
	}
	return holders
}

func (s subject) timeline() report.Timeline {
	t := report.Timeline{Rank: s.Rank, Node: s.Node, PID: s.PID, Step: s.Flight.Step}
	for _, op := range s.Flight.Ops {
		t.Operations = append(t.Operations, operation(op))
	}
	return t
}

// A member is one of pfstest's ranks, or a process of a watched program.
type member interface {
	id() (rank int, node string)
}

func (s subject) id() (int, string) { return s.Rank, s.Node }
func (p Process) id() (int, string) { return p.ID.Rank, p.Node }

// rankGroup describes members that are alike. The last arguments are the first member's.
func rankGroup[M member](members []M, culprit bool, in, stack string, t procinfo.Thread) report.RankGroup {
	return report.RankGroup{
		Ranks: cmp.Or(words.Ranges(ranksOf(members)), "-"), Nodes: nodesOf(members), Culprit: culprit, In: in,
		State: t.State, WaitChannel: t.WaitChannel, Stack: stack, KernelStack: t.KernelStack,
	}
}

// groupBy keeps the order in which keys first appear.
func groupBy[M any, K comparable](members []M, key func(M) K) (groups [][]M) {
	index := map[K]int{}
	for _, m := range members {
		k := key(m)
		if _, known := index[k]; !known {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], m)
	}
	return groups
}

func pick[M any](members []M, wanted func(M) bool) (picked []M) {
	for _, m := range members {
		if wanted(m) {
			picked = append(picked, m)
		}
	}
	return picked
}

func ranksOf[M member](members []M) (ranks []int) {
	for _, m := range members {
		if rank, _ := m.id(); rank != native.NoRank {
			ranks = append(ranks, rank)
		}
	}
	slices.Sort(ranks)
	return slices.Compact(ranks) // a watched rank may have several processes
}

func nodesOf[M member](members []M) string {
	nodes := make([]string, len(members))
	for i, m := range members {
		_, nodes[i] = m.id()
	}
	return words.Nodes(nodes)
}

func verb[M any](members []M, one, several string) string {
	if len(members) == 1 {
		return one
	}
	return several
}

const noKernelStack = "the kernel stack, which needs root"

// stuckIn reads as "in pwrite(data, 4 MiB at 12 MiB) for 31 s, state D".
func stuckIn(call string, lasting time.Duration, t procinfo.Thread) string {
	return "in " + call + " for " + words.Seconds(lasting) + stateOf(t)
}

func stateOf(t procinfo.Thread) string { return strings.TrimSuffix(", state "+t.State, ", state ") }
