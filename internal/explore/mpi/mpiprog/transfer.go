package mpiprog

import (
	"errors"
	"math"
	"slices"

	"github.com/pfstest/pfstest/internal/engine/datatype"
	"github.com/pfstest/pfstest/internal/history/extent"
	"github.com/pfstest/pfstest/internal/history/pattern"
)

// guard is the bytes around a buffer's data, which no read may change.
const guard = 64

func (m *Model) transfer(a Action, parts []Part) error {
	switch {
	case !a.exists():
		return errors.New("MPI has no such call")
	case m.mode.Has(Sequential) && a.Pointer != Shared, m.noIndep && !a.Collective:
		return errors.New("a call breaks what the open has promised")
	case a.Failure != nil && (m.pending != nil || !slices.ContainsFunc(parts, func(p Part) bool { return p.Rank == a.Failure.Rank })):
		return errors.New("a failure must be planted in the only call under way")
	}
	if a.Pointer == Shared {
		if err := m.useShared(parts, true, a.Collective); err != nil {
			return err
		}
	}
	if m.step == m.raceStep {
		parts = m.reorder(parts)
	}
	var calls, counts, buffers []Call
	races := a.Pointer == Shared && !a.Collective && len(parts) > 1
	for _, p := range parts {
		if p.Reads && (a.Op != Write || a.Collective || a.Pointer == Shared || m.mode.Has(WriteOnly)) {
			return errors.New("a rank cannot read in this step")
		}
		t, err := m.resolve(a, p)
		if err != nil {
			return err
		}
		racing, err := m.move(a, t)
		if err != nil {
			return err
		}
		count, err := t.count()
		if err != nil {
			return err
		}
		m.noteTransfer(t)
		if races, calls = races || racing, append(calls, t.Call); !m.FreeEarly || p.Type.Predefined() && !p.Bottom {
			counts = append(counts, count) // reading a status takes the type
		}
		if t.reads {
			buffers = append(buffers, Call{Part: Part{Rank: p.Rank}, Slot: t.Slot, Buffer: t.Buffer, Contents: [][]Run{t.result}})
		}
	}
	if err := m.advance(a, calls, races); err != nil {
		return err
	}
	for _, list := range [][]Call{calls, counts, buffers} {
		slices.SortFunc(list, func(a, b Call) int { return a.Rank - b.Rank })
	}
	m.add(a, calls...)
	if a.Timing != Blocking {
		m.pending = append(m.pending, m.lines[len(m.lines)-1])
	}
	m.checks = append(m.checks, Line{Action{Op: Compare}, m.step, buffers}, Line{Action{Op: Count}, m.step, counts})
	m.slots, m.failed = m.slots+1, a.Failure != nil
	if races {
		return m.noteRace(parts)
	}
	return nil
}

// transfer is one rank's read or write.
type transfer struct {
	Call
	view   *view
	reads  bool
	one    datatype.Map // of the type in memory
	length int64        // requested
	moved  int64
	swap   int64
	result contents // of a read's buffer
}

// resolve finds the bytes that a call names in memory and in the file.
func (m *Model) resolve(a Action, p Part) (t *transfer, err error) {
	v := m.views[p.Rank]
	t = &transfer{Call: Call{Part: p, Slot: m.slots}, view: v, reads: a.Op == Read || p.Reads}
	if t.one, err = p.Type.Map(); err != nil {
		return nil, err
	}
	memory, err := t.one.Times(p.Count)
	if err != nil {
		return nil, err
	}
	element := v.etype.Element()
	if own := p.Type.Element(); v.etype.Kind != datatype.Byte && (own == nil || own.Kind != element.Kind || t.one.Size%v.etypeSize != 0) {
		return nil, errors.New("a buffer's type does not match the etype")
	}
	if p.Count > math.MaxInt32 && !m.LargeCalls || p.Bottom && (!t.one.Clear() || t.one.Size == 0) {
		return nil, errors.New("a count is too large for an int, or MPI_BOTTOM has a type with no clear extent")
	}
	if a.Pointer != Explicit {
		t.Offset = *m.pointer(a, p.Rank)
	}
	t.length, t.InMemory = memory.Size, memory.Pieces
	if t.InFile, err = v.locate(t.Offset, t.length); err != nil {
		return nil, err
	}
	if m.External32 {
		t.swap = element.Width() - 1
		if t.swap == 0 || slices.ContainsFunc(slices.Concat(t.InMemory, t.InFile), func(p datatype.Piece) bool { return p.Offset&t.swap != 0 }) {
			return nil, errors.New("the model follows external32 only for aligned numbers")
		}
	}
	span := datatype.Span(memory.Pieces)
	start := (min(span.Offset, 0) - guard) &^ 7
	t.Buffer = Run{Piece: datatype.Piece{Offset: start, Length: max(span.End(), 0) + guard - start}, From: Untouched}
	if !t.reads { // each buffer starts elsewhere in the sequence, at a whole element
		t.Buffer.From = 8 * int64((1+p.Rank+m.slots*m.ranks)%pattern.Period)
	}
	if isWide(t.InMemory) {
		t.Windows = windows(t.Buffer, datatype.Map{Pieces: t.InMemory}.Sorted())
	}
	return t, nil
}

// isWide reports pieces that reach over a gigabyte, and hold far less.
func isWide(pieces []datatype.Piece) bool {
	var length int64
	for _, p := range pieces {
		length += p.Length
	}
	return datatype.Span(pieces).Length >= 1<<30 && length < 1<<24
}

// windows is the parts of a buffer that lie within a guard of its pieces, which must be in order.
func windows(buffer Run, pieces []datatype.Piece) (parts []Run) {
	done := buffer.Offset
	for _, p := range pieces {
		if from, to := max(p.Offset-guard, done), p.End()+guard; to > from {
			part := buffer.Part(from, to, 0)
			if buffer.From == Untouched {
				part.From = Untouched
			}
			parts, done = append(parts, part), to
		}
	}
	return parts
}

func (m *Model) pointer(a Action, rank int) *int64 {
	if a.Pointer == Shared {
		return &m.shared
	}
	return &m.individual[rank]
}

// move carries a transfer out.
func (m *Model) move(a Action, t *transfer) (races bool, err error) {
	if a.Pointer != Explicit {
		*m.pointer(a, t.Rank) += t.length / t.view.etypeSize
	}
	span := datatype.Span(t.InFile)
	made := access{rank: t.Rank, step: m.step, pieces: t.InFile, write: !t.reads, pending: a.Timing != Blocking, mayRace: m.atomic}
	if t.reads && span.End() > m.knownSize(t.Rank) {
		made.pieces, made.mayRace = wholeFile, false
	}
	if races, err = m.admit(made); err != nil {
		return false, err
	}
	if !t.reads {
		if m.mode.Has(Sequential) && t.length > 0 && span.Offset != m.size {
			return false, errors.New("a write to a sequential file may cut off what follows it")
		}
		t.moved, m.size = t.length, max(m.size, span.End())
		m.data = slices.Collect(extent.Overlay(m.data, contents{t.Buffer}.copyTo(t.InFile, t.InMemory, t.swap)))
		return races, nil
	}
	for _, p := range t.InFile {
		t.moved += max(0, min(p.Length, m.size-p.Offset))
	}
	t.Short = t.moved < t.length
	inOrder := datatype.Map{Pieces: t.InMemory}.Sorted()
	if !datatype.Ascending(inOrder, 0) {
		return false, errors.New("a read's buffer overlaps itself")
	}
	// What a short read does with the rest of its pieces is left open.
	t.result = m.data.copyTo(t.InMemory, t.InFile, t.swap)
	for _, gap := range gaps(t.Buffer.Piece, inOrder) {
		for _, part := range t.Filled() {
			if from, to := max(gap.Offset, part.Offset), min(gap.End(), part.End()); from < to {
				t.result = append(t.result, Run{Piece: datatype.Piece{Offset: from, Length: to - from}, From: Untouched})
			}
		}
	}
	t.result = t.result.sorted()
	return races, nil
}

// advance forgets the pointers that a short read has moved.
func (m *Model) advance(a Action, calls []Call, races bool) error {
	for _, c := range calls {
		if c.Short && races {
			return errors.New("a read in a race meets the end of the file")
		} else if c.Short && a.Pointer != Explicit {
			*m.pointer(a, c.Rank) = unknown
		}
	}
	return nil
}

// count is the check of a transfer's status.
func (t *transfer) count() (Call, error) {
	c, element := Call{Part: Part{Rank: t.Rank}, Slot: t.Slot}, t.Type.Element()
	switch {
	case t.moved%t.view.etypeSize != 0, t.Short && t.view.overlapping:
	case t.one.Size == 0:
		return c, nil
	case t.moved%t.one.Size == 0:
		c.Want = t.moved / t.one.Size
		return c, nil
	case element != nil && t.moved%element.Width() == 0:
		c.Want, c.Short = t.moved/element.Width(), true
		return c, nil
	}
	return c, errors.New("the file ends inside an etype or an element, so a read has no one right count")
}

func (m *Model) wait(a Action) error {
	if m.pending == nil {
		return errors.New("there is nothing to wait for")
	}
	slots := make([][]int, m.ranks)
	for _, l := range m.pending {
		for _, c := range l.Calls {
			if l.Timing == Nonblocking {
				slots[c.Rank] = append(slots[c.Rank], c.Slot)
			}
		}
	}
	var calls []Call
	for rank, requests := range slots {
		if requests != nil {
			calls = append(calls, Call{Part: Part{Rank: rank}, Requests: requests})
		}
	}
	m.add(a, calls...)
	for _, l := range m.pending {
		if l.Timing == Split {
			var ends []Call
			for _, c := range l.Calls {
				ends = append(ends, Call{Part: Part{Rank: c.Rank, Bottom: c.Bottom}, Slot: c.Slot, Begun: l.Action})
			}
			m.add(Action{Op: End}, ends...)
		}
	}
	for i := range m.unsynced {
		m.unsynced[i].pending = false
	}
	m.pending = nil
	return nil
}
