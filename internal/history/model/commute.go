package model

import (
	"slices"

	"github.com/pfstest/pfstest/internal/history"
	"github.com/pfstest/pfstest/internal/history/program"
)

// fewCallers can have all their orders tried.
const fewCallers = 4

func (r *race) survey() {
	callers := map[program.Caller]bool{}
	for _, e := range r.Events {
		if e.IsCall() {
			callers[e.Caller()] = true
			r.mayDeadlock = r.mayDeadlock || e.Call.Signalled() || e.Thread > 0 || e.Unreturned
		}
	}
	r.crowded = len(callers) > fewCallers
}

// commutesWithRest reports whether it changes no result, and no final state, if event i goes before all that are left.
func (r *race) commutesWithRest(s *state, i int) bool {
	a := &r.Events[i]
	idle := func(e *history.Event) bool { return !e.IsCall() || e.Call == program.Pause }
	if idle(a) || !r.crowded {
		return idle(a)
	}
	for j := range r.Events {
		if b := &r.Events[j]; r.sofar.met[j] == nil && !idle(b) && b.Caller() != a.Caller() && !r.commute(s, a, b) {
			return false
		}
	}
	return true
}

// commute knows only the calls that a crowd makes at once. For any others it says no, which is safe.
func (r *race) commute(s *state, a, b *history.Event) bool {
	both := func(is func(e *history.Event) bool) bool { return is(a) && is(b) }
	writes := func(e *history.Event) bool {
		return e.Call.Class() == program.Writes && e.Call.Uses(program.HasOffset) && e.Call.Way() != program.Mapped
	}
	switch class := a.Call.Class(); {
	case a.Unreturned || b.Unreturned || a.FD == b.FD && (a.Call == program.Close || b.Call == program.Close || a.Call.Uses(program.NewFD)):
		return false
	case both(writes):
		return disjoint(a.Step, b.Step)
	case both(func(e *history.Event) bool { return writes(e) || e.Call.Flushes() || e.Call == program.Close }):
		return true
	case both(func(e *history.Event) bool { return e.Call.Observes() && !e.Call.Uses(program.AtPosition) }):
		return true
	case class == program.Locks && b.Call.Class() == program.Locks:
		// Shared locks do not meet, and a wait ends alike whether an unlock came before it or during it.
		sure := func(e *history.Event) bool {
			return e.Lock == program.Unlock || e.Lock == program.ReadLock && e.Call.WaitsForLock()
		}
		return !r.mayDeadlock && a.Process() != b.Process() && (both(sure) || a.Length > 0 && b.Length > 0 && disjoint(a.Step, b.Step))
	case both(func(e *history.Event) bool {
		return e.Call == program.Open && !e.Flags.Has(program.Trunc) || e.Call == program.Mkdir
	}):
		return s.names[a.Name] != 0 || !within(a.Name, b.Name) && !within(b.Name, a.Name) && !r.rules.cachesNames()
	}
	return r.appendsAlike()
}

func disjoint(a, b *program.Step) bool {
	for i := range a.Pieces() {
		offset := a.Offset + i*a.Stride
		if first, end := b.PiecesIn(offset, offset+a.Length); first < end {
			return false
		}
	}
	return true
}

// appendsAlike reports a crowd that does nothing but append one record each, all of one length, to one file.
func (r *race) appendsAlike() bool {
	first := r.Events[0]
	return r.crowded && !slices.ContainsFunc(r.Events, func(e history.Event) bool {
		return !e.IsCall() || e.Call != program.Append || e.Length != first.Length || e.Count > 1 || e.Unreturned
	}) && !slices.ContainsFunc(r.uses, func(u use) bool { return u.inode != r.uses[0].inode })
}

// inAnyOrder lets each of those records, which end the file, be any of them.
func (r *race) inAnyOrder(v view) Content {
	length, records := r.Events[0].Length, make([]Extent, len(r.Events))
	for i := range records {
		from := v.size - int64(len(records)-i)*length
		records[i] = Extent{From: from, To: from + length}
		for _, e := range r.Events {
			source := program.Source{Step: e.Number, Shift: -from}
			if e.Zeros {
				source = program.Source{}
			}
			records[i].Sources = append(records[i].Sources, source)
		}
	}
	return v.content.With(records...)
}
