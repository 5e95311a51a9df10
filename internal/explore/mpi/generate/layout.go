package generate

import (
	"slices"

	"github.com/pfstest/pfstest/internal/engine/datatype"
	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
	"github.com/pfstest/pfstest/internal/explore/random"
)

// layout is a view for each rank, and the part of it that the rank is to use.
type layout struct {
	etype  *datatype.Type
	views  []mpiprog.Part
	shares []datatype.Piece // in etypes
	end    int64            // of all shares, in the file
	// same says that all ranks have one view, and whole that it is the whole file.
	same, whole bool
	// arrays, if set, is each rank's type in memory for all of its share.
	arrays []*datatype.Type
}

func (d *draft) etype() *datatype.Type {
	switch n := d.Between(2, 5); {
	case !d.derivedEtypes:
		return d.element
	case d.OneIn(4):
		return d.element.Wrap(datatype.Type{Kind: datatype.Vector, Count: 2, Length: n - 1, Stride: n})
	case d.OneIn(6):
		return d.element.Resize(0, n*d.element.Width())
	default:
		return d.element.Times(n)
	}
}

func (d *draft) layout(base int64) layout {
	l := layout{etype: d.etype()}
	unit, tiles := mapOf(l.etype), random.Pick[int64](d, 1, 1, 2, 3, 8)
	g := grower{draft: d, unit: l.etype, grain: unit.Extent(), units: max(1, d.scale/tiles), wide: 1}
	if unit.Size < g.grain {
		g.units = min(g.units, int64(d.mostPieces())/tiles)
	}
	if d.OneIn(2) {
		base += random.Pick(d, 1, 8, d.element.Width()) * d.NearPower(64)
	}
	if d.External32 {
		base &^= 7
	}
	if sharing := slices.Contains(d.pointers, mpiprog.Shared) || d.atomic || d.modes; d.OneIn(5) || sharing && !d.OneIn(3) {
		return d.sameForAll(l, g, base)
	}
	if (d.theme == Types || d.theme == Mixed) && d.OneIn(4) {
		return g.chunked(l, base)
	}
	ways := []func(grower) ([]*datatype.Type, []int64){grower.interleaved, grower.interleaved, grower.unrelated}
	if d.theme == Types || d.theme == Mixed {
		ways = append(ways, grower.distributed, grower.dealt)
	}
	types, shifts := random.Pick(d, ways...)(g)
	for rank, t := range types {
		if d.emptyParts && d.OneIn(3) {
			t = d.empty(l.etype)
		} else if d.depth > 2 && d.OneIn(4) {
			t = random.Pick(d, t.Wrap(datatype.Type{Kind: datatype.Dup}), t.Times(1), t.At(0))
		}
		m, view := mapOf(t), mpiprog.Part{Rank: rank, Offset: base, Type: t}
		if shifts != nil {
			view.Offset += shifts[rank]
		}
		l.views, l.shares = append(l.views, view), append(l.shares, datatype.Piece{Length: tiles * m.Size / unit.Size})
		l.end = max(l.end, view.Offset+(tiles-1)*m.Extent()+datatype.Span(m.Pieces).End())
	}
	return l
}

// sameForAll gives the ranks one view, and shares that follow each other in it.
func (d *draft) sameForAll(l layout, g grower, base int64) layout {
	t, at := l.etype, int64(0)
	if l.same, l.whole = true, d.OneIn(2); l.whole {
		base, at = 0, base/g.grain
	} else if d.modes && d.OneIn(4) { // in a file that is only read, a filetype may select an element twice
		t = t.Wrap(datatype.Type{Kind: datatype.Indexed, Lengths: []int64{2, 2}, Places: []int64{0, 1}})
	} else {
		t = g.tree()
	}
	m, most := mapOf(t), d.scale
	if m.Size != m.Extent() || len(m.Pieces) > 1 {
		most = min(most, 1+int64(d.mostPieces())*m.Size/mapOf(l.etype).Size/int64(len(m.Pieces)))
	}
	for rank := range d.Ranks {
		share := datatype.Piece{Offset: at, Length: random.Pick(d, most, d.Between(1, most))}
		l.views, l.shares, at = append(l.views, mpiprog.Part{Rank: rank, Offset: base, Type: t}), append(l.shares, share), share.End()
	}
	l.end = base + at*mapOf(l.etype).Size/m.Size*m.Extent() + datatype.Span(m.Pieces).End()
	return l
}

// The ways to share a file out return a filetype for each rank, and perhaps a further displacement.

// interleaved has the ranks take turns, each with a tile of its own or all with the same.
func (g grower) interleaved() (types []*datatype.Type, shifts []int64) {
	var period int64
	t, alike := g.tree(), g.OneIn(2)
	for range g.Ranks {
		if !alike {
			t = g.tree()
		}
		types, shifts = append(types, t), append(shifts, period)
		period += mapOf(g.enclose(t)).Extent()
	}
	if g.OneIn(4) { // the ranks need not lie in the file in their own order
		g.Shuffle(g.Ranks, func(i, j int) { swap(types, i, j); swap(shifts, i, j) })
	}
	period += g.gap(4) * g.grain
	inType := g.OneIn(2)
	for rank := range types {
		if inType {
			types[rank], shifts[rank] = types[rank].At(shifts[rank]), 0
		}
		types[rank] = types[rank].Resize(0, period)
	}
	return types, shifts
}

// unrelated gives each rank any type. Far enough apart they can be written, and else only read.
func (g grower) unrelated() (types []*datatype.Type, shifts []int64) {
	const mostTiles = 8
	var at int64
	apart, alike := !g.OneIn(3), g.OneIn(2)
	for t := g.tree(); len(types) < g.Ranks; {
		if !alike {
			t = g.tree()
		}
		types, shifts = append(types, t), append(shifts, at)
		if apart {
			at += mostTiles * mapOf(g.enclose(t)).Extent()
		}
	}
	if apart && g.far && g.OneIn(2) { // one call then spans more than 32 bits
		shifts[g.Ranks-1] += random.Pick[int64](g.Dice, 1<<31, 1<<32)
	}
	return types, shifts
}

// cell is the element of an array or a list, an etype or a small type of its own, and about how many a rank is to have.
func (g grower) cell() (cell *datatype.Type, cells int64) {
	if g.depth == 1 || g.OneIn(2) {
		return g.unit, g.units
	}
	small := g
	small.units = 4
	cell = g.enclose(small.tree())
	m := mapOf(cell)
	return cell, max(1, min(g.units*g.grain/m.Extent(), int64(g.mostPieces()/len(m.Pieces))))
}

func (g grower) distributed() ([]*datatype.Type, []int64) {
	cell, cells := g.cell()
	return g.array(random.Pick(g.Dice, datatype.Subarray, datatype.Darray), cell, g.Ranks, cells*int64(g.Ranks)), nil
}

// dealt gives each block of the file to some rank or to none, as an unstructured mesh would.
func (g grower) dealt() (types []*datatype.Type, _ []int64) {
	cell, cells := g.cell()
	g.units = cells
	kind := random.Pick(g.Dice, datatype.Indexed, datatype.HIndexed, datatype.IndexedBlock, datatype.HIndexedBlock, datatype.Struct)
	count, length := g.blocks(1)
	lists := slices.Repeat([]datatype.Type{{Kind: kind}}, g.Ranks+1)
	fixed, extent := max(1, length()), mapOf(cell).Extent()
	var at int64
	for range (count + 1) * int64(g.Ranks) {
		list, n, place := &lists[g.IntN(len(lists))], length(), at
		if kind == datatype.IndexedBlock || kind == datatype.HIndexedBlock {
			list.Length, n = fixed, fixed
		} else {
			list.Lengths = append(list.Lengths, n)
		}
		if kind != datatype.Indexed && kind != datatype.IndexedBlock {
			place *= extent
		}
		list.Places, at = append(list.Places, place), at+n
	}
	for _, list := range lists[:g.Ranks] {
		t := cell.Wrap(list)
		if kind == datatype.Struct {
			t.Of = slices.Repeat(t.Of, len(t.Places))
		}
		types = append(types, t.Resize(0, at*extent))
	}
	return types, nil
}
