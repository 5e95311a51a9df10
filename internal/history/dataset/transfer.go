package dataset

import (
	"errors"
	"fmt"
	"slices"
)

// access holds a rank plus 1, or several, for each way to touch an element.
type access struct{ writer, reader int8 }

const several = -1

func (a access) conflicts(rank int8, writes bool) bool {
	return a.writer != 0 && a.writer != rank || writes && a.reader != 0 && a.reader != rank
}

// reach is the shape that a read or a write may select from.
func (m *Model) reach(d *stored, op Op) []int64 {
	if m.inNetCDF() && d.Record() && op == Read {
		return slices.Concat([]int64{m.records}, d.Dims[1:])
	}
	return d.Dims
}

// MemoryType is that of the buffers for a dataset.
func MemoryType(o Options, d *Definition) Type {
	if o.Has(Converted) {
		return Types[o[Converted]-1]
	}
	return d.Type
}

func (m *Model) transfer(s Step) error {
	if s.Op == Write {
		s.Parts = m.replicated(s.Parts)
	}
	c, selected := Call{Step: s}, make([][]int32, len(s.Parts))
	for i, p := range s.Parts {
		d := m.datasets[p.Dataset]
		if d == nil || p.Rank < 0 || p.Rank >= m.Ranks() {
			return fmt.Errorf("rank %d cannot select from dataset %d", p.Rank, p.Dataset)
		}
		if !slices.Contains(c.Datasets, d.Definition) {
			c.Datasets = append(c.Datasets, d.Definition)
		}
		var err error
		if selected[i], err = p.elements(m.reach(d, s.Op), m.plan.Library); err != nil {
			return err
		}
	}
	err := m.checkTransfer(c, selected)
	if err == nil {
		err = m.checkAccess(s, selected)
	}
	if err != nil {
		return err
	}
	slots := map[int]int{}
	for i, p := range s.Parts {
		d := m.datasets[p.Dataset]
		move := Move{Part: p, Of: m.use(d), Slot: slices.Index(c.Datasets, d.Definition), Memory: MemoryType(s.Options, d.Definition), Selected: int64(len(selected[i]))}
		if m.inNetCDF() {
			move.Slot, slots[p.Rank] = slots[p.Rank], slots[p.Rank]+1
			if p.All() && len(d.Dims) > 0 {
				move.Slabs = []Slab{Whole(m.reach(d, s.Op))}
			}
		}
		m.move(&move, s, d, selected[i])
		c.Moves = append(c.Moves, move)
		m.noteSelection(p)
	}
	m.written, m.defining = m.written+1, false
	m.traitIf("serial-write", s.Op == Write && m.Serial())
	m.traitIf("idle-rank", len(s.movers()) < m.Ranks() && !s.Options.Has(Independent))
	m.traitIf("requests", m.inNetCDF() && len(slots) < len(s.Parts))
	m.emit(c)
	return nil
}

// movers lists the ranks that have a part.
func (s Step) movers() (ranks []int) {
	for _, p := range s.Parts {
		ranks = append(ranks, p.Rank)
	}
	return slices.Compact(slices.Sorted(slices.Values(ranks)))
}

// replicated has all ranks write the same to a compact dataset, since each keeps it in its own copy of the header.
func (m *Model) replicated(parts []Part) (all []Part) {
	for i, p := range parts {
		if d := m.datasets[p.Dataset]; d == nil || !d.Options.Has(Compact) {
			all = append(all, p)
		} else if slices.IndexFunc(parts, func(other Part) bool { return other.Dataset == p.Dataset }) == i {
			for p.Rank = range m.Ranks() {
				all = append(all, p)
			}
		}
	}
	return all
}

func (m *Model) noteSelection(p Part) {
	m.traitIf("points", len(p.Points) > 0)
	for i, s := range p.Slabs {
		m.traitIf("strided", s.Strided())
		m.traitIf("combined", i > 0 && !m.inNetCDF())
		m.traitIf(string(s.Combine), s.Combine != Or)
	}
}

// move lays a buffer out, and moves its data.
func (m *Model) move(move *Move, s Step, d *stored, elements []int32) {
	places := layOut(move, s.Options, elements)
	if d.access == nil {
		d.access = make([]access, len(d.values))
	}
	rank := int8(move.Rank + 1)
	if m.plan.Work += move.Length; s.Op == Write {
		if move.First = m.written % Period; !d.Options.Has(Compact) {
			m.written += move.Selected
		} else {
			move.First, d.access = int64(len(m.plan.Steps)), nil
		}
		for i, e := range elements {
			if d.values[e] = sequence(move.First + int64(places[i])); d.access != nil {
				d.access[e].writer = rank
			}
			if m.inNetCDF() && d.Record() {
				m.records = max(m.records, int64(e)/Elements(d.Dims[1:])+1)
			}
		}
		return
	}
	move.Want, move.From = slices.Repeat([]int8{Untouched}, int(move.Length)), slices.Repeat([]int32{-1}, int(move.Length))
	for i, e := range elements {
		if move.Want[places[i]], move.From[places[i]] = d.value(e), e; int(e) >= len(d.access) || d.Options.Has(Compact) {
			continue
		} else if a := &d.access[e]; a.reader == 0 || a.reader == rank {
			a.reader = rank
		} else {
			a.reader = several
		}
	}
}

// value allows for the records that only other variables have.
func (d *stored) value(element int32) int8 {
	if int(element) >= len(d.values) {
		return Undefined
	}
	return d.values[element]
}

// layOut sets a buffer's length, and gives the place in it of each element.
func layOut(move *Move, o Options, elements []int32) []int32 {
	n, places := int32(len(elements)), make([]int32, len(elements))
	var shape []int64
	switch move.Length = max(int64(n), 1); {
	case o.Has(StridedMemory):
		move.Length *= 2
	case o.Has(SameShape):
		move.Length = Elements(move.Of.Dims)
		return elements
	case o.Has(TransposedMemory):
		shape = move.Slabs[0].Shape()
	}
	for i := range n {
		switch places[i] = i; {
		case o.Has(StridedMemory):
			places[i] = 2 * i
		case o.Has(ReversedMemory):
			places[i] = n - 1 - i
		case o.Has(TransposedMemory):
			places[i] = 0
			for dim, at := range slices.Backward(Coordinates(int64(i), shape)) {
				places[i] = places[i]*int32(shape[dim]) + int32(at)
			}
		}
	}
	return places
}

// checkAccess holds a step to MPI-IO's rules of consistency, which both libraries pass on to their callers.
func (m *Model) checkAccess(s Step, selected [][]int32) (err error) {
	type owner struct{ dataset, rank int }
	taken := map[owner][]bool{}
	for i, p := range s.Parts {
		d, key := m.datasets[p.Dataset], owner{dataset: p.Dataset}
		if s.Op == Read || d.Options.Has(Compact) {
			key.rank = p.Rank
		}
		if taken[key] == nil {
			taken[key] = make([]bool, Elements(m.reach(d, s.Op)))
		}
		seen := taken[key]
		for _, e := range selected[i] {
			if seen[e] {
				return errors.New("an element is written twice, or read twice by one rank")
			}
			if seen[e] = true; m.rearranged || int(e) < len(d.access) && d.access[e].conflicts(int8(p.Rank+1), s.Op == Write) {
				err = errNeedsSync
			}
		}
	}
	return err
}

func countOf[T any](all []T, is func(T) bool) int {
	return len(all) - len(slices.DeleteFunc(slices.Clone(all), is))
}

func (m *Model) checkTransfer(c Call, selected [][]int32) error {
	o := c.Options
	switch {
	case len(c.Parts) == 0 || len(c.Parts) > MaxRanks*MaxParts:
		return errors.New("it has no parts, or too many")
	case countOf(MemoryLayouts, func(layout Option) bool { return o.Has(layout) }) > 1:
		return errors.New("a buffer has one layout")
	case o.Has(Independent) && m.session.Hints["romio_no_indep_rw"] == "true":
		return errors.New("the hints promise that no transfer is independent")
	case m.inNetCDF():
		return m.checkRequests(c, selected)
	case len(c.Datasets) > 1 && !o.Has(Multi), o.Has(LinkedChunks) && o.Has(MultiChunk), o.Has(InPlace) && c.Op == Read:
		return errors.New("its options do not suit it")
	}
	var filtered, breaks bool
	for _, d := range c.Datasets {
		filtered = filtered || d.Options.Has(Filters...)
		breaks = breaks || d.Options.Has(BigEndian, Compact) || MemoryType(o, d) != d.Type
	}
	if filtered && c.Op == Write && !m.Serial() && (breaks || o.Has(Independent, IndividualIO, Transform)) {
		return errors.New("HDF5 writes a filtered dataset in parallel only by collective I/O")
	}
	for _, p := range c.Parts {
		if countOf(c.Parts, func(other Part) bool { return other.Rank == p.Rank && other.Dataset == p.Dataset }) > 1 {
			return errors.New("a rank has one selection in a dataset")
		}
	}
	return nil
}

// checkRequests is checkTransfer for PnetCDF.
func (m *Model) checkRequests(c Call, selected [][]int32) error {
	o := c.Options
	switch {
	case !o.Has(Nonblocking) && (len(c.Datasets) > 1 || o.Has(Buffered, WaitEach, WaitPending)):
		return errors.New("only non-blocking requests can do that")
	case o.Has(Buffered) && c.Op == Read, o.Has(WaitEach) && o.Has(WaitPending), o.Has(VarN) && o.Has(TransposedMemory):
		return errors.New("its options do not suit it")
	}
	for i, p := range c.Parts {
		d, parts := m.datasets[p.Dataset], countOf(c.Parts, func(other Part) bool { return other.Rank == p.Rank })
		unfit := func(s Slab) bool {
			return s.Combine != Or || slices.Max(s.Block) > 1 || o.Has(VarN) && s.Strided()
		}
		switch {
		case parts > MaxParts || parts > 1 && !o.Has(Nonblocking):
			return fmt.Errorf("a rank makes one call, or up to %d requests", MaxParts)
		case len(selected[i]) == 0 || slices.ContainsFunc(p.Slabs, unfit) || !o.Has(VarN) && len(p.Slabs)+2*len(p.Points) > 1:
			return errors.New("a request is one subarray, or with varn a list of boxes or points")
		case len(d.Dims) == 0 && (o.Has(VarN, TransposedMemory) || m.Ranks() > 1 && !o.Has(Independent, Nonblocking)):
			return errors.New("a scalar has no shape, so no rank can leave it out of a collective call")
		case c.Op == Read && o.Has(Converted) && slices.ContainsFunc(selected[i], func(e int32) bool { return d.value(e) == Undefined }):
			return errors.New("what nobody wrote may be out of the range of the type in memory")
		}
	}
	return nil
}
