package model

import (
	"cmp"
	"errors"
	"slices"

	"github.com/pfstest/pfstest/internal/history"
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
	*program.Step
	inode, description, client int
	direct                     bool
}

func (r *race) noteUse(c *call, before *state) {
	if !r.isRace() {
		return
	}
	i := slices.IndexFunc(r.Events, func(e history.Event) bool { return e.Number == c.number })
	met := call{state: before, Step: c.Step}
	named, _ := before.resolve(c.Name, true, nil)
	for _, d := range []description{c.descriptions[cmp.Or(met.find(c.FD).description, c.FD)], c.descriptions[met.find(c.FromFD).description], {inode: named.inode}} {
		if u := (use{r.Events[i].Step, d.inode, d.id, c.client, d.flags.Has(program.Direct)}); u.inode > 0 && !slices.Contains(r.uses, u) {
			r.uses = append(r.uses, u)
		}
	}
}

func (u use) is(classes ...program.Class) bool { return slices.Contains(classes, u.Call.Class()) }
func (u use) meets(other use) bool             { return u.inode == other.inode && u.Caller() != other.Caller() }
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
	return u.truncates() || whole && u.Call.Uses(program.HasOffset) && u.Offset%atomicBlock+u.Length <= atomicBlock
}

// tears reports whether another change may get between the parts of this one. Linux locks a position for the whole of a call.
func (u use) tears(other use) bool {
	inTurn := u.description == other.description && u.Call.Uses(program.AtPosition) && other.Call.Uses(program.AtPosition)
	return u.meets(other) && other.changes() && !inTurn
}

// sharesPosition reports whether the step's result, or the position that it leaves, depends on who else uses its description.
func (u use) sharesPosition() bool {
	return u.Call.Uses(program.AtPosition|program.MovesPosition) || u.is(program.Positions)
}

// checkOverlaps refuses races whose outcome Linux or POSIX leaves open.
func (r *race) checkOverlaps() error {
	for i, a := range r.Events {
		if !a.IsCall() {
			continue
		}
		if a.Call.Class() == program.GetsAttribute || slices.Contains(neverRacing, a.Call) || r.takesSeveralSteps(i) {
			return errors.New("that call is not checked in a race")
		}
		if r.mayMeetItself(i) {
			return errors.New("its client may find one file under both names, and then asks no server")
		}
		for j, b := range r.Events {
			if b.IsCall() && a.Watch && j > i && b.Caller() == a.Caller() {
				return errors.New("a watch is its rank's last step in a race")
			}
			if b.IsCall() && a.Caller() != b.Caller() && namesClash(a.Step, b.Step) {
				return errors.New("it looks up a name and uses the file in two steps")
			}
		}
	}
	for _, a := range r.uses {
		for _, b := range r.uses {
			if !a.meets(b) || a.Call == program.Open && b.Call == program.Open {
				continue
			}
			if why := clash(a, b); why != "" {
				return errors.New(why)
			}
		}
	}
	return nil
}

var neverRacing = []program.Call{program.Layout, program.Composite, program.ListAndStat, program.Relist, program.LinkMany, program.Whiteout, program.Fiemap}

// takesSeveralSteps reports an event that moves a folder, or follows a symbolic link. Linux walks a path one name at a time.
func (r *race) takesSeveralSteps(i int) bool {
	e := r.Events[i]
	return e.Name != "" && slices.ContainsFunc(r.orders, func(o order) bool {
		s, follows := o.met[i], false
		onLink := e.Call.Class() == program.Renames && !e.Call.ListsFolder() && e.Call != program.Populate || e.Call == program.Readlink || e.Call == program.Type || e.Call == program.Lstat
		for _, name := range []string{e.Name, e.To} {
			at, _ := s.resolve(name, false, func(path string) {
				follows = follows || s.kindOf(s.names[path]) == symlink && (path != name || !onLink)
			})
			follows = follows || name != "" && e.To != "" && e.Call != program.Symlink && s.kindOf(at.inode) == folder
		}
		return follows
	})
}

// mayMeetItself reports a rename whose file another client can move to the new name. Linux looks up the two
// names one after the other, and a rename between two names of one file succeeds and does nothing.
func (r *race) mayMeetItself(i int) bool {
	s := r.Events[i]
	elsewhere := func(other history.Event) bool { return other.IsCall() && other.To != "" && other.Client != s.Client }
	if s.To == "" || !slices.ContainsFunc(r.Events, elsewhere) {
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

func namesClash(a, b *program.Step) bool {
	twoSteps := a.Call == program.Link || a.Call == program.Truncate || a.Flags.Has(program.Trunc)
	removes := b.Call.Class() == program.Renames && (b.Call == program.Unlink || b.Call.Uses(program.HasTo)) && b.Call != program.Link
	return twoSteps && removes || a.Call == program.Depopulate && !b.Call.Observes()
}

func clash(a, b use) string {
	moves := a.is(program.Copies) || a.Call == program.CollapseRange || a.Call == program.InsertRange
	switch {
	case moves && (b.changes() || b.Call.Observes()):
		return "data that is being moved has no defined state"
	case a.is(program.Writes) && a.Count > 1 && a.Stride == 0 && a.Call.Uses(program.HasOffset) && (b.changes() || b.Call.Observes()):
		return "its pieces overwrite each other"
	case a.mapped() && b.changes() && !b.mapped() && (a.changes() || !b.is(program.Writes) || b.unordered() || a.client != b.client):
		return "a mapping need not follow another call's change at once"
	case a.Call == program.Store && b.is(program.Reads, program.Seeks) && !b.mapped():
		return "a read may write back a page and drop it, while a store goes on"
	case a.Call.Uses(program.AtPosition) && (a.Count > 1 || a.Call.Observes() && b.changes()),
		a.description == b.description && a.sharesPosition() && (b.Call.Uses(program.MovesPosition) || b.Call.Appends()):
		return "it takes several calls, between which the position may move"
	case a.changes() && a.transfers() && b.transfers() && a.direct != b.direct:
		return "direct and buffered I/O at the same time can leave the cache stale"
	case a.Call.Appends() && b.changes() && (!a.atomic() || !b.atomic()):
		return "an append may land inside a change that takes several pieces"
	case a.truncates() && b.unordered():
		return "the size depends on which piece is last"
	}
	return ""
}
