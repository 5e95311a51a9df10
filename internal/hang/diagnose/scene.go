// Package diagnose turns the state of a job that has stopped moving into a
// cause, its culprit ranks, and a line that says both. Hang does so for
// pfstest's own ranks, and Program.Judge for a watched program. It does no I/O.
package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/hang/procinfo"
	"github.com/pfstest/pfstest/report"
)

// Scene is a job at the moment that it was inspected.
type Scene struct {
	Ranks      []RankState   // indexed by rank
	Still      time.Duration // since the last progress
	BadLinks   []string
	Mismatched bool // a rank found that the collectives do not match
}

// RankState is the evidence about one rank.
type RankState struct {
	Rank     int
	PID      int
	Returned bool
	Flight   flight.Snapshot
	Thread   procinfo.Thread // the one that best explains a stall
	IdleCPU  time.Duration   // used since the node's last progress
	Stack    string

	// The coordinator adds the rest to what the agent has sent.
	Node         string
	NodeLost     string // why its node is given up, or ""
	NodeFollowed bool   // its node was lost only after another
}

// condition is what a rank is doing. The ranks in the earliest of these conditions
// are blamed, since ranks in a later one may only be waiting for them.
type condition int

const (
	lost condition = iota
	stopped
	inCall
	inLockWait // for a lock that no rank holds
	spinning
	asleep
	asleepInLibrary
	inLibrary  // an MPI library, where ranks poll while they wait
	behindLock // waiting for a lock that another rank holds
	inCollective
	returned
)

// busyCPU is more than a sleeping runtime uses in any stall.
const busyCPU = 100 * time.Millisecond

// subject is a rank, with what the diagnosis has concluded about it.
type subject struct {
	*RankState
	condition condition
	op        flight.Operation // what it is in, or else what it did last
	holders   []int            // of the lock that it waits for
	culprit   bool
}

// MayBeStarved reports that the rank that would get the blame has had no core to run on.
func (s Scene) MayBeStarved() bool {
	subjects := s.subjects()
	worst := worstOf(subjects)
	return (worst == inCall || worst == asleep) && slices.ContainsFunc(subjects, func(sub subject) bool {
		return sub.condition == worst && sub.Thread.Runnable() && sub.IdleCPU <= busyCPU
	})
}

func worstOf(subjects []subject) condition {
	return slices.MinFunc(subjects, func(a, b subject) int { return cmp.Compare(a.condition, b.condition) }).condition
}

func (s Scene) subjects() []subject {
	holding := indexLocks(s.Ranks)
	subjects := make([]subject, len(s.Ranks))
	for i := range s.Ranks {
		subjects[i] = s.examine(&s.Ranks[i], holding)
	}
	findSleepers(subjects)
	return subjects
}

func (s Scene) examine(rank *RankState, holding heldLocks) subject {
	op, running := rank.Flight.Current()
	if ops := rank.Flight.Ops; !running && len(ops) > 0 {
		op = ops[len(ops)-1]
	}
	sub := subject{RankState: rank, op: op}
	// Calls that began long after the last progress are retries.
	retrying := op.Call != "" && op.Age < s.Still/2
	switch {
	case rank.NodeLost != "":
		sub.condition = lost
	case rank.Thread.Stopped():
		sub.condition = stopped
	case rank.Thread.Uninterruptible() && !running:
		sub.condition = inCall // a page fault, or the close of a file at exit
	case rank.Returned:
		sub.condition = returned
	case op.Kind == flight.Library && running:
		if sub.condition = inLibrary; rank.Thread.InFileCall() {
			sub.condition = inCall
		}
	case op.Kind == flight.Collective && (running || op.Errno != 0):
		sub.condition = inCollective
	case retrying || !running && rank.Thread.Runnable() && rank.IdleCPU > busyCPU:
		sub.condition = spinning
	case !running:
		sub.condition = asleep
	case op.Kind == flight.SharedLockWait || op.Kind == flight.ExclusiveLockWait:
		sub.condition = inLockWait
		if sub.holders = holding.holdersOf(op, rank.Rank); len(sub.holders) > 0 {
			sub.condition = behindLock
		}
	default:
		sub.condition = inCall
	}
	return sub
}

// in says where the rank is. Without detail it is the same for ranks that are
// in one call at different offsets.
func (s subject) in(detail bool) string {
	op := s.op
	switch {
	case s.condition == lost:
		return "unknown: the node is lost"
	case s.Returned:
		return "returned"
	case op.Call == "":
		return "starting"
	}
	text := op.Call
	switch {
	case op.Kind == flight.Collective:
		text = fmt.Sprintf("%s %d", op.Call, op.Collective)
		if op.File != "" {
			text = op.File + " (" + text + ")"
		}
	case detail:
		text = operation(op).String()
	case op.Phase != "":
		text += ", " + op.Phase
	}
	if !op.Running && s.condition != inCollective && s.condition != spinning || s.condition == spinning && op.Kind == flight.Collective {
		return "no call, after " + text
	}
	return text
}

func operation(op flight.Operation) report.Operation {
	out := report.Operation{
		Call: op.Call, File: op.File, Offset: op.Offset, Length: op.Length, Collective: op.Collective,
		Phase: op.Phase, Ago: op.Age.Seconds(), Seconds: op.Took.Seconds(), Running: op.Running, IsCollective: op.Kind == flight.Collective,
	}
	if op.Errno != 0 {
		out.Error = op.Errno.Error()
	}
	return out
}

// findSleepers sets apart the ranks that sleep inside the library while others poll there.
func findSleepers(subjects []subject) {
	var busiest time.Duration
	for _, s := range subjects {
		if s.condition == inLibrary {
			busiest = max(busiest, s.IdleCPU)
		}
	}
	const muchLess = 20
	for i, s := range subjects {
		if s.condition == inLibrary && !s.Thread.Runnable() && s.IdleCPU < busiest/muchLess {
			subjects[i].condition = asleepInLibrary
		}
	}
}
