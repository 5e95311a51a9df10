package model

import (
	"errors"
	"slices"

	"github.com/pfstest/pfstest/internal/history/program"
)

// Only within these sizes does every filesystem make a change in one piece.
const (
	atomicBlock  = 4 << 10
	atomicAppend = 32 << 10
	// Each segment takes a page or two of a FUSE request, which may have only 32.
	atomicSegments = 8
)

// use says that a step of a race reaches a file, in some order.
type use struct {
	program.Step
	inode  int
	direct bool
}

func (r *race) noteUse(after, before *state, i int) {
	if !r.isRace() {
		return
	}
	step := r.steps[i]
	for _, d := range []descriptor{after.descriptors[step.FD], after.descriptors[step.FromFD], {inode: before.names[step.Name]}} {
		if u := (use{step, d.inode, d.flags.Has(program.Direct)}); u.inode != 0 && !slices.Contains(r.uses, u) {
			r.uses = append(r.uses, u)
		}
	}
}

func (u use) is(classes ...program.Class) bool { return slices.Contains(classes, u.Call.Class()) }
func (u use) meets(other use) bool             { return u.inode == other.inode && u.Rank != other.Rank }
func (u use) truncates() bool                  { return u.is(program.Truncates) || u.Flags.Has(program.Trunc) }
func (u use) mapped() bool                     { return u.Call.Way() == program.Mapped }

func (u use) changes() bool {
	return u.truncates() || u.is(program.Writes, program.Allocates, program.Copies)
}

func (u use) transfers() bool {
	return u.is(program.Writes, program.Reads) || u.Call == program.ReadAhead
}

// unordered reports whether a write's later bytes may arrive before its earlier ones.
func (u use) unordered() bool {
	return u.is(program.Writes) && (u.direct || u.Call.Way() == program.Async || u.Stride < 0)
}

func (u use) atomic() bool {
	whole := u.is(program.Writes) && u.Count <= 1 && !u.unordered() && !u.mapped() && (u.Call.Way() != program.Vectored || u.Value <= atomicSegments)
	if u.Call.Appends() {
		return whole && u.Length <= atomicAppend
	}
	return u.truncates() || whole && u.Offset%atomicBlock+u.Length <= atomicBlock
}

// checkOverlaps refuses races whose outcome Linux or POSIX leaves open.
func (r *race) checkOverlaps() error {
	for i, a := range r.steps {
		if a.Call.Class() == program.GetsAttribute || a.Call == program.Layout || a.Call == program.Rename && program.IsFolder(a.Name) {
			return errors.New("that call is not checked in a race")
		}
		if r.mayMeetItself(i) {
			return errors.New("its client may find one file under both names, and then asks no server")
		}
		for j, b := range r.steps {
			if a.Watch && j > i && b.Rank == a.Rank {
				return errors.New("a watch is its rank's last step in a race")
			}
			if a.Rank != b.Rank && namesClash(a, b) {
				return errors.New("it looks up a name and uses the file in two steps")
			}
		}
	}
	for _, a := range r.uses {
		for _, b := range r.uses {
			if why := clash(a, b); why != "" && a.meets(b) {
				return errors.New(why)
			}
		}
	}
	return nil
}

// mayMeetItself reports a rename whose file another client can move to the new name. Linux looks up the two
// names one after the other, and a rename between two names of one file succeeds and does nothing.
func (r *race) mayMeetItself(i int) bool {
	s := r.steps[i]
	elsewhere := func(other program.Step) bool {
		return other.To != "" && r.rules.ClientOf[other.Rank] != r.rules.ClientOf[s.Rank]
	}
	if s.To == "" || !slices.ContainsFunc(r.steps, elsewhere) {
		return false
	}
	sources := map[int]bool{}
	for _, o := range r.orders {
		sources[o.met[i].names[s.Name]] = true
	}
	return slices.ContainsFunc(r.orders, func(o order) bool {
		names := o.met[i].names
		return names[s.To] != 0 && names[s.To] != names[s.Name] && sources[names[s.To]]
	})
}

func namesClash(a, b program.Step) bool {
	twoSteps := a.Call == program.Link || a.Call == program.Truncate || a.Flags.Has(program.Trunc)
	removes := b.Call.Class() == program.Renames && !program.IsFolder(b.Name) && b.Call != program.Link
	return twoSteps && removes || a.Call == program.Depopulate && !b.Call.Observes()
}

func clash(a, b use) string {
	moves := a.is(program.Copies) || a.Call == program.CollapseRange || a.Call == program.InsertRange
	switch {
	case moves && (b.changes() || b.Call.Observes()):
		return "data that is being moved has no defined state"
	case a.is(program.Writes) && a.Count > 1 && a.Stride == 0 && !a.Call.Appends() && (b.changes() || b.Call.Observes()):
		return "its pieces overwrite each other"
	case a.mapped() && b.changes() && !b.mapped():
		return "a mapping need not follow another call's change at once"
	case a.changes() && a.transfers() && b.transfers() && a.direct != b.direct:
		return "direct and buffered I/O at the same time can leave the cache stale"
	case a.Call.Appends() && b.changes() && (!a.atomic() || !b.atomic()):
		return "an append may land inside a change that takes several pieces"
	case a.truncates() && b.unordered():
		return "the size depends on which piece is last"
	}
	return ""
}
