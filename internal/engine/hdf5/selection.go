package hdf5

import (
	"cmp"
	"slices"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/internal/engine/shape"
)

// Layout describes a dataset. spec.HDF5Layout documents its fields.
type Layout struct {
	ElemSize                     int64
	Dims, Chunk, Max             []int64
	Shuffle, Deflate, Fletcher32 bool
	SwapBytes, NoFill            bool
}

// Filtered reports whether the dataset has any filter.
func (l Layout) Filtered() bool { return l.Shuffle || l.Deflate || l.Fletcher32 }

// array is the row-major array in which the offsets of a view are counted. They
// do not change when the dataset is extended.
func (l Layout) array() collective.Dataset {
	if l.Max != nil {
		return collective.Dataset{ElemSize: l.ElemSize, Dims: l.Max}
	}
	return collective.Dataset{ElemSize: l.ElemSize, Dims: l.Dims}
}

// Selection is either the union of Slabs without Minus, or a list of points.
type Selection struct {
	Slabs, Minus []collective.Hyperslab
	Points       [][]int64
}

// View is the selected bytes, in the order in which HDF5 transfers them: row-major, or that of the points.
func (l Layout) View(s Selection) collective.View {
	array := l.array()
	if len(s.Slabs) == 1 && len(s.Minus) == 0 {
		return array.Select(s.Slabs[0])
	}
	var pieces []collective.Piece
	for _, point := range s.Points {
		pieces = append(pieces, collective.Piece{Offset: index(point, array.Dims) * l.ElemSize, Length: l.ElemSize})
	}
	// A sweep along the offsets, which counts how many hyperslabs of each kind are open.
	type edge struct {
		offset         int64
		added, removed int
	}
	var edges []edge
	for i, slab := range slices.Concat(s.Slabs, s.Minus) {
		added, removed := 1, 0
		if i >= len(s.Slabs) {
			added, removed = 0, 1
		}
		for p := range array.Select(slab).Pieces() {
			edges = append(edges, edge{p.Offset, added, removed}, edge{p.Offset + p.Length, -added, -removed})
		}
	}
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Compare(a.offset, b.offset) })
	var open edge
	for _, e := range edges {
		if open.added > 0 && open.removed == 0 && e.offset > open.offset {
			pieces = append(pieces, collective.Piece{Offset: open.offset, Length: e.offset - open.offset})
		}
		open = edge{e.offset, open.added + e.added, open.removed + e.removed}
	}
	return collective.Indexed(pieces...)
}

// index is the row-major number of an element.
func index(point, dims []int64) (at int64) {
	for i, dim := range dims {
		at = at*dim + point[i]
	}
	return at
}

// coordinates is the inverse of index.
func coordinates(at int64, dims []int64) []int64 {
	point := make([]int64, len(dims))
	for i, dim := range slices.Backward(dims) {
		point[i], at = at%dim, at/dim
	}
	return point
}

// Points returns the same elements as a list of points.
func (l Layout) Points(s Selection) (points [][]int64) {
	for p := range l.View(s).Pieces() {
		for at := p.Offset; at < p.Offset+p.Length; at += l.ElemSize {
			points = append(points, coordinates(at/l.ElemSize, l.array().Dims))
		}
	}
	return points
}

// words encodes the selection for the helper's with_selection.
func (s Selection) words(rank int) []int64 {
	if len(s.Slabs) == 0 {
		s.Minus = nil
	}
	words := []int64{int64(rank), int64(len(s.Slabs)), int64(len(s.Minus)), int64(len(s.Points))}
	orOnes := func(sizes []int64) []int64 {
		if sizes == nil {
			return slices.Repeat([]int64{1}, rank)
		}
		return sizes
	}
	for _, slab := range slices.Concat(s.Slabs, s.Minus) {
		words = slices.Concat(words, slab.Start, orOnes(slab.Stride), slab.Count, orOnes(slab.Block))
	}
	return append(words, slices.Concat(s.Points...)...)
}

// locate returns where the bytes of a view lie in the file, given the address of each chunk in row-major order.
func (l Layout) locate(view collective.View, addresses []int64) collective.View {
	chunk, grid, _ := l.stored().Grid() // HDF5 has accepted the layout
	var pieces []collective.Piece
	for p := range view.Pieces() {
		for at, end := p.Offset/l.ElemSize, (p.Offset+p.Length)/l.ElemSize; at < end; {
			inner, last := coordinates(at, l.array().Dims), len(chunk)-1
			length := min(end-at, l.Dims[last]-inner[last], chunk[last]-inner[last]%chunk[last])
			outer := make([]int64, len(chunk))
			for i := range chunk {
				outer[i], inner[i] = inner[i]/chunk[i], inner[i]%chunk[i]
			}
			pieces = append(pieces, collective.Piece{Offset: addresses[index(outer, grid)] + index(inner, chunk)*l.ElemSize, Length: length * l.ElemSize})
			at += length
		}
	}
	return collective.Indexed(pieces...)
}

// stored is the dataset at its present extent, cut into its chunks. A contiguous one is a single chunk.
func (l Layout) stored() shape.Dataset {
	return shape.Dataset{ElemSize: l.ElemSize, Dims: l.Dims, Chunk: l.Chunk}
}
