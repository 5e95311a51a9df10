package trace

import (
	"math"
	"slices"
)

// A ref numbers a record among those of all processes, from 1. After a process's last record comes one more number, for its end.
type ref uint32

// MostBytes is as much as refs can number of all logs together, even if each record is a process of its own.
const MostBytes = math.MaxUint32 / 2 * RecordSize

// A clock has, for each lane, how many of its events are known to have come before. A lane is a line of processes of which
// each had ended before the next began, so that a script's clocks are as wide as its processes at one time.
type clock []uint32

// A stamp is a point in a process, with all that came before it. Its clock is never changed.
type stamp struct {
	clock clock
	lane  int
	tick  uint32
}

func (s stamp) knows(lane int, tick uint32) bool {
	return lane == s.lane && tick <= s.tick || lane < len(s.clock) && tick <= s.clock[lane]
}

// knowledge is a clock that grows. It is copied only when it changes after a stamp has been taken of it.
type knowledge struct {
	clock   clock
	stamped bool
}

func (k *knowledge) raise(lane int, tick uint32) {
	if tick == 0 || lane < len(k.clock) && tick <= k.clock[lane] {
		return
	}
	if k.stamped {
		k.clock, k.stamped = slices.Clone(k.clock), false
	}
	if lane >= len(k.clock) {
		k.clock = append(k.clock, make(clock, lane+1-len(k.clock))...)
	}
	k.clock[lane] = tick
}

func (k *knowledge) learn(s stamp) {
	for lane, tick := range s.clock {
		if lane >= len(k.clock) || tick > k.clock[lane] {
			k.raise(lane, tick)
		}
	}
	k.raise(s.lane, s.tick)
}

// view is a stamp that must not be kept.
func (k *knowledge) view() stamp { return stamp{clock: k.clock} }

func (p *process) ref() ref          { return p.first + ref(p.next) }
func (p *process) tick(r ref) uint32 { return p.ticksBefore + uint32(r-p.first) + 1 }

// here is a stamp of the current event that must not be kept.
func (p *process) here() stamp { return stamp{p.clock, p.lane, p.tick(p.ref())} }

func (p *process) stamp() stamp {
	p.stamped = true
	return p.here()
}

// precedes reports whether an event came before a point by the program's own doing.
func (c *checker) precedes(r ref, s stamp) bool {
	by := c.by(r)
	return r != 0 && s.knows(by.lane, by.tick(r))
}
