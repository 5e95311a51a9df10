package jobs

import (
	"net"
	"testing"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/wire"
)

// jobOnOneNode also returns the agent's end of the connection.
func jobOnOneNode(t *testing.T) (*Job, *wire.Conn) {
	ours, theirs := net.Pipe()
	t.Cleanup(func() { _ = ours.Close() })
	agents := &Agents{Nodes: []*Node{{Conn: wire.NewConn(ours)}}}
	job := &Job{agents: agents, nodeOf: []int{0}, nodes: []int{0}, pulses: map[int]wire.Pulse{}}
	job.clock = watchClock{beats: map[int]uint64{}, silence: map[int]time.Duration{}}
	return job, wire.NewConn(theirs)
}

func TestIdlenessLastsWhileOnlyTheKernelMoves(t *testing.T) {
	job, agent := jobOnOneNode(t)
	for step, recorded := range []uint64{1, 2, 3, 3, 3, 3, 3, 3, 4} {
		job.pulses[0] = wire.Pulse{Recorded: recorded, Moved: uint64(step)}
		job.step(wire.BeatInterval, Limits{Stall: time.Second, Hard: time.Minute})
	}
	job.agents.Nodes[0].Conn.Send(wire.End{})
	for _, want := range []any{wire.Idle{On: true}, wire.Idle{On: false}, wire.End{}} {
		if got, err := agent.Receive(); got != want {
			t.Fatalf("the agent got %#v (%v), want %#v", got, err, want)
		}
	}
}

// The watchdog is stepped by hand here, so no test depends on real time.
func TestWatchdogJudgesOnlyWhatItHasSeen(t *testing.T) {
	limits := Limits{Stall: 2 * time.Second, Hard: 20 * time.Second}
	for name, c := range map[string]struct {
		agent  func(step int) (pulse wire.Pulse, beats bool)
		ending Ending
		at     time.Duration
	}{
		"still":          {func(int) (wire.Pulse, bool) { return wire.Pulse{}, true }, Stalled, 2 * time.Second},
		"moving":         {func(step int) (wire.Pulse, bool) { return wire.Pulse{Recorded: uint64(step / 15)}, true }, OutOfTime, 20 * time.Second},
		"starved at 7 s": {func(step int) (wire.Pulse, bool) { return wire.Pulse{Starved: step < 70}, true }, Stalled, 7 * time.Second},
		"late beats":     {func(step int) (wire.Pulse, bool) { return wire.Pulse{}, step >= 40 }, Stalled, 4 * time.Second},
		"no beats":       {func(int) (wire.Pulse, bool) { return wire.Pulse{}, false }, Unreachable, leastSilence},
	} {
		job, _ := jobOnOneNode(t)
		var ending Ending
		for step, ended := 1, false; !ended; step++ {
			if pulse, beats := c.agent(step); beats {
				job.pulses[0] = pulse
				job.agents.Nodes[0].beats++
			}
			ending, ended = job.step(wire.BeatInterval, limits)
		}
		if ending != c.ending || job.Elapsed() != c.at {
			t.Errorf("%s: ending %d at %v, want %d at %v", name, ending, job.Elapsed(), c.ending, c.at)
		}
	}
}

func TestABadLinkEndsOnlyAJobThatIsStill(t *testing.T) {
	job, _ := jobOnOneNode(t)
	node := job.agents.Nodes[0]
	job.agents.Nodes, job.nodes, node.badLinks = append(job.agents.Nodes, &Node{Conn: node.Conn}), []int{0, 1}, []string{"silent"}
	const moving = 100
	var ending Ending
	for step, ended := 1, false; !ended; step++ {
		job.pulses[0] = wire.Pulse{Recorded: uint64(min(step, moving))}
		for _, each := range job.agents.Nodes {
			each.beats++
		}
		ending, ended = job.step(wire.BeatInterval, Limits{Stall: time.Minute, Hard: time.Hour})
	}
	if want := moving*wire.BeatInterval + stillForBadLink; ending != Unreachable || job.Elapsed() != want || len(job.clock.badLinks) != 1 {
		t.Errorf("ending %d at %v for %q, want %d at %v", ending, job.Elapsed(), job.clock.badLinks, Unreachable, want)
	}
}
