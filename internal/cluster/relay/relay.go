// Package relay merges the agents' heartbeats (beats) on their way up a tree, so that the
// coordinator hears from a few nodes on each tick however many there are.
//
// A node that falls silent is taken out of the tree, and so are its children, and
// the coordinator then judges each by its own connection. Results and evidence never
// take the tree: they are needed most when other nodes are stuck.
package relay

import (
	"slices"
	"sync"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/messaging/transport"
)

const (
	fanOut = transport.FanOutOverNodes
	// Direct is how many nodes always beat to the coordinator: the tree's first three levels.
	Direct = 1 + fanOut + fanOut*fanOut
	// Job stands for no job, in the frames that carry beats between agents.
	Job wire.JobID = 0

	// These keep a beat within one frame. More silent nodes are named once the first have been dealt with.
	mostSilent, mostBadLinks = 256, 16
	beatsPerAlive            = 50
	// The coordinator sets thousands of agents going one by one, and a node never comes back into the tree.
	firstBeatWithin = 5 * time.Second
)

// Parent is the node above one that is not the first.
func Parent(node int) int { return (node - 1) / fanOut }

// Children are the nodes from first up to end.
func Children(node, nodes int) (first, end int) {
	return min(node*fanOut+1, nodes), min(node*fanOut+1+fanOut, nodes)
}

// Delay is how much later than others a node's beat may reach the coordinator.
func Delay(node int) (delay time.Duration) {
	for ; node >= Direct; node = Parent(node) {
		delay += wire.BeatInterval
	}
	return delay
}

// Relay is one agent's part in the tree.
type Relay struct {
	self        int
	coordinator *wire.Conn
	send        func(node int, job wire.JobID, frame transport.Frame)

	mu       sync.Mutex
	direct   bool
	ticks    int
	children []child
}

type child struct {
	relayed
	heard bool
	age   time.Duration // counted in ticks, since a clock runs on while we are paused
}

// New is for one of so many nodes. Send reaches the others.
func New(self, nodes int, coordinator *wire.Conn, send func(int, wire.JobID, transport.Frame)) *Relay {
	r := &Relay{self: self, coordinator: coordinator, send: send, direct: self < Direct}
	for node, end := Children(self, nodes); node < end; node++ {
		if node >= Direct {
			r.children = append(r.children, child{relayed: relayed{From: node}})
		}
	}
	return r
}

// Hear takes a child's frame. If it cannot be read, the child is soon found silent.
func (r *Relay) Hear(frame transport.Frame) {
	beat, err := parse(frame)
	if err != nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range r.children {
		if r.children[i].From == beat.From {
			r.children[i] = child{relayed: beat, heard: true}
		}
	}
}

// Release takes this node, or a child of it, out of the tree.
func (r *Relay) Release(node int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.direct = r.direct || node == r.self
	r.children = slices.DeleteFunc(r.children, func(c child) bool { return c.From == node })
}

// Beat sends this node's beat, merged with its children's latest. Call it every wire.BeatInterval.
func (r *Relay) Beat(beat wire.Beat) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range r.children {
		c := &r.children[i]
		if c.age += wire.BeatInterval; c.age > firstBeatWithin || c.heard && c.age > wire.StaleBeat {
			beat.Silent = append(beat.Silent, c.From)
			continue
		}
		merge(&beat, c.Beat)
		beat.LinkOverdue = beat.LinkOverdue || !c.heard
	}
	beat.Silent, beat.BadLinks = beat.Silent[:min(len(beat.Silent), mostSilent)], beat.BadLinks[:min(len(beat.BadLinks), mostBadLinks)]
	if r.direct {
		r.coordinator.Send(beat)
		return
	}
	r.send(Parent(r.self), Job, relayed{r.self, beat}.frame())
	if r.ticks++; (r.ticks+r.self)%beatsPerAlive == 0 {
		r.coordinator.Send(wire.Alive{})
	}
}

func merge(beat *wire.Beat, other wire.Beat) {
	beat.BadLinks, beat.Silent = append(beat.BadLinks, other.BadLinks...), append(beat.Silent, other.Silent...)
	beat.LinkOverdue = beat.LinkOverdue || other.LinkOverdue
	for _, theirs := range other.Pulses {
		i := slices.IndexFunc(beat.Pulses, func(p wire.Pulse) bool { return p.Job == theirs.Job })
		if i < 0 {
			beat.Pulses = append(beat.Pulses, theirs)
			continue
		}
		ours := &beat.Pulses[i]
		ours.Recorded, ours.Moved, ours.Starved = ours.Recorded+theirs.Recorded, ours.Moved+theirs.Moved, ours.Starved || theirs.Starved
	}
}
