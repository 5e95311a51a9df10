package jobs

import (
	"context"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/words"
)

// Limits says how long a job may take.
type Limits struct {
	Stall time.Duration // with no progress
	Hard  time.Duration // in all
	// Continued counts the time without progress on from where the last Watch left it.
	Continued bool
	// Tick, if set, is told how the job is doing, ten times a second.
	Tick func(elapsed, still time.Duration)
}

// Ending is why Watch returned.
type Ending int

// The endings.
const (
	AllFinished Ending = iota
	RankStopped        // see Stopper
	Stalled
	Unreachable // a node or a link is lost
	OutOfTime
	Cancelled
)

const (
	// A step of the clock counts for no more than this. A longer one means
	// that the coordinator was paused or starved, and saw nothing in that time.
	longestStep = 3 * wire.BeatInterval
	// An agent that is silent for the stall time, kept within these bounds, is lost.
	leastSilence, mostSilence = 5 * time.Second, 10 * time.Second
	// A bad link ends a job only once that has been still for this long. On a congested link one connection can starve while others move.
	stillForBadLink = 5 * time.Second
	// Agents begin to read /proc when no recorder has moved for this long.
	idleAfter = wire.BeatInterval * 3 / 2
)

// watchClock is the time that the coordinator has really spent watching a job.
type watchClock struct {
	elapsed, still time.Duration
	progress       uint64
	recorded       uint64
	unrecorded     time.Duration // since a recorder moved
	idle           bool
	badLinks       []string // as of the last step: a link may recover before the ranks have been inspected
	beats          map[int]uint64
	silence        map[int]time.Duration
}

// Elapsed is how long the job has been watched.
func (j *Job) Elapsed() time.Duration { return j.clock.elapsed }

// Watch waits for the job to end or to stop moving. After Stalled it may be
// called again, which allows another stall time.
func (j *Job) Watch(ctx context.Context, limits Limits) Ending {
	ticker := time.NewTicker(wire.BeatInterval)
	defer ticker.Stop()
	if j.clock.beats, j.clock.silence = map[int]uint64{}, map[int]time.Duration{}; !limits.Continued {
		j.clock.still = 0
	}
	for last := time.Now(); ; {
		now := time.Now()
		if ending, ended := j.step(min(now.Sub(last), longestStep), limits); ended {
			return ending
		}
		last = now
		select {
		case <-ctx.Done():
			return Cancelled
		case <-j.woken:
		case <-ticker.C:
			if limits.Tick != nil {
				limits.Tick(j.clock.elapsed, j.clock.still)
			}
		}
	}
}

// Moved reports whether there has been progress since Watch returned.
func (j *Job) Moved() bool {
	j.agents.mu.Lock()
	defer j.agents.mu.Unlock()
	recorded, moved := j.progress()
	return recorded+moved != j.clock.progress
}

func (j *Job) progress() (recorded, moved uint64) {
	recorded = uint64(len(j.outcomes))
	for _, pulse := range j.pulses {
		recorded, moved = recorded+pulse.Recorded, moved+pulse.Moved
	}
	return recorded, moved
}

// noteProgress restarts the clocks that progress restarts, and tells the agents when the job goes idle or moves again.
func (j *Job) noteProgress() {
	clock := &j.clock
	recorded, moved := j.progress()
	if recorded+moved != clock.progress {
		clock.progress, clock.still = recorded+moved, 0
	}
	if recorded != clock.recorded {
		clock.recorded, clock.unrecorded = recorded, 0
	}
	if idle := clock.unrecorded >= idleAfter; idle != clock.idle {
		clock.idle = idle
		for _, index := range j.nodes {
			j.agents.Nodes[index].Conn.Send(wire.Idle{Job: j.id, On: idle})
		}
	}
}

// whyGivenUp says why a silent agent counts as lost, or returns "". One on another node may only be
// short of a core, so it gets the whole stall time, unless that node's kernel does not answer either.
func (n *Node) whyGivenUp(silence, stall time.Duration) string {
	limit := max(stall, leastSilence)
	if n.CheckLink == nil {
		limit = min(limit, mostSilence)
	} else if silence >= wire.StaleBeat {
		if why := n.CheckLink(); why != "" {
			return why
		}
	}
	if silence >= limit && !n.starved() {
		return "its agent has been silent for " + words.Seconds(silence)
	}
	return ""
}

func (j *Job) step(passed time.Duration, limits Limits) (ending Ending, ended bool) {
	j.agents.mu.Lock()
	defer j.agents.mu.Unlock()
	clock := &j.clock
	clock.elapsed += passed
	clock.still += passed
	clock.unrecorded += passed

	canJudge, unreachable := true, false
	clock.badLinks = nil
	for _, index := range j.findReporters() {
		node := j.agents.Nodes[index]
		clock.silence[index] += passed
		if node.beats != clock.beats[index] {
			clock.beats[index], clock.silence[index] = node.beats, 0
		}
		if clock.silence[index] >= wire.StaleBeat {
			j.agents.hearChildrenDirectly(index)
		}
		if why := node.whyGivenUp(clock.silence[index], limits.Stall); why != "" {
			j.agents.lose(index, why)
		}
		overdue := node.linkOverdue && len(j.nodes) > 1
		canJudge = canJudge && !j.pulses[index].Starved && !overdue && !node.unheard && clock.silence[index] < wire.StaleBeat
		if unreachable = unreachable || node.lost != ""; len(j.nodes) > 1 {
			clock.badLinks = append(clock.badLinks, node.badLinks...)
		}
	}
	j.noteProgress()

	switch {
	case j.stopper != nil:
		return RankStopped, true
	case len(j.outcomes) == len(j.nodeOf):
		return AllFinished, true
	case unreachable || clock.badLinks != nil && clock.still >= min(limits.Stall, stillForBadLink):
		return Unreachable, true
	case clock.still >= limits.Stall+j.delay && canJudge:
		return Stalled, true
	case clock.elapsed >= limits.Hard:
		return OutOfTime, true
	}
	return 0, false
}
