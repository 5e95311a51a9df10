package flight

import (
	"cmp"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Snapshot is a copy of a Slot. Its times are ages, so they mean the same on
// nodes whose clocks disagree.
type Snapshot struct {
	Step string
	// ErrorInjected says that the rank has made its own I/O fail.
	ErrorInjected bool
	Details       string      // what Describe was last given
	Ops           []Operation // oldest first
	Locks         []Lock
}

// Operation is a recorded call or collective.
type Operation struct {
	Kind           Kind
	Call, File     string
	Offset, Length int64
	Group          uint64 // the communicator, for a collective
	Collective     uint64
	Phase          string
	Running        bool
	Age, Took      time.Duration
	Errno          syscall.Errno
}

// Lock is a lock that a rank holds.
type Lock struct {
	File           string
	Offset, Length int64
	Exclusive      bool
}

// Blocks reports whether op is waiting for a lock that conflicts with l.
func (l Lock) Blocks(op Operation) bool {
	conflicts := op.Kind == ExclusiveLockWait || op.Kind == SharedLockWait && l.Exclusive
	return conflicts && l.File == op.File && overlap(l.Offset, l.Length, op.Offset, op.Length)
}

// Snapshot copies the slot.
func (s *Slot) Snapshot() Snapshot {
	var used []*record
	for i := range s.ring {
		if s.ring[i].serial != 0 {
			used = append(used, &s.ring[i])
		}
	}
	slices.SortFunc(used, func(a, b *record) int { return cmp.Compare(a.serial, b.serial) })

	snap, at := Snapshot{Step: s.step.String(), ErrorInjected: s.injected.Load(), Details: unix.ByteSliceToString(s.details[:])}, now()
	for _, r := range used {
		op := Operation{
			Kind: r.kind, Call: r.call.String(), File: r.file.String(), Offset: r.offset, Length: r.length,
			Group: r.group, Collective: r.collective, Phase: r.phase.String(),
			Running: r.running.Load(), Age: time.Duration(at - r.start), Took: time.Duration(r.end - r.start),
			Errno: syscall.Errno(r.errno),
		}
		if op.Running {
			op.Took = op.Age
		}
		snap.Ops = append(snap.Ops, op)
	}
	for i := range s.locks {
		if l := &s.locks[i]; l.held {
			snap.Locks = append(snap.Locks, Lock{l.file.String(), l.offset, l.length, l.exclusive})
		}
	}
	return snap
}

// Current returns what the rank is inside. Where goroutines are inside several
// things, a call on a file comes first, as the collective is likely waiting for it.
func (s Snapshot) Current() (current Operation, ok bool) {
	for _, op := range s.Ops {
		if op.Running && (!ok || current.Kind == Collective) {
			current, ok = op, true
		}
	}
	return current, ok
}
