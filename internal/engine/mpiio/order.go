package mpiio

import (
	"cmp"
	"slices"
	"sort"

	"github.com/pfstest/pfstest/internal/engine/shape"
)

// access is a transfer as MPI allows it: the file's offsets ascend, and none comes twice.
type access struct {
	file   *shape.Node
	memory *shape.Node // nil if the buffer is packed
	buffer []byte
	// unstage, if set, copies what was read into the caller's buffer, given
	// the bytes that the library counted, and returns the caller's count.
	unstage func(counted int64) int64
}

// legalize keeps as much of the view's nesting as it can. Like HDF5 with chunks,
// it sorts parts that are out of order, and has the memory type undo that.
func legalize(view shape.View, buf []byte) access {
	file, memory, known := view.File(), view.Memory(), ascendCache{}
	buf = buf[:view.BufferSize()]
	if known.ascends(file) {
		return access{file: file, memory: memory, buffer: buf}
	}
	parts := known.split(nil, file, 0, 0)
	slices.SortFunc(parts, func(a, b part) int { return cmp.Compare(a.Offset+a.Node.Lo, b.Offset+b.Node.Lo) })
	inFile, inMemory := make([]shape.Item, len(parts)), make([]shape.Item, len(parts))
	for i, p := range parts {
		inFile[i], inMemory[i] = p.Item, shape.Item{Offset: p.position, Node: shape.Bytes(p.Node.Size)}
	}
	if sorted := shape.List(inFile); memory == nil && known.ascends(sorted) {
		return access{file: sorted, memory: shape.List(inMemory), buffer: buf}
	}
	return stage(file, &shape.Buffer{Bytes: buf, Layout: memory})
}

// ascendCache remembers which nodes ascend, since nodes are shared.
type ascendCache map[*shape.Node]bool

func (known ascendCache) ascends(n *shape.Node) bool {
	if n.Size == 0 || n.Kind != shape.KindRepeat && n.Kind != shape.KindList {
		return true
	}
	if answer, ok := known[n]; ok {
		return answer
	}
	answer, end := true, int64(0)
	if n.Kind == shape.KindRepeat {
		answer = known.ascends(n.Child) && (n.Count == 1 || n.Stride >= n.Child.Hi-n.Child.Lo)
	}
	for _, item := range n.Items {
		if item.Node.Size > 0 {
			answer = answer && item.Offset+item.Node.Lo >= end && known.ascends(item.Node)
			end = item.Offset + item.Node.Hi
		}
	}
	known[n] = answer
	return answer
}

// part is a subtree that ascends, and where its data lies in the packed buffer.
type part struct {
	shape.Item
	position int64
}

func (known ascendCache) split(parts []part, n *shape.Node, origin, position int64) []part {
	switch {
	case n.Size == 0:
	case known.ascends(n):
		parts = append(parts, part{shape.Item{Offset: origin, Node: n}, position})
	case n.Kind == shape.KindRepeat:
		for i := range n.Count {
			parts = known.split(parts, n.Child, origin+i*n.Stride, position+i*n.Child.Size)
		}
	default:
		for _, item := range n.Items {
			parts = known.split(parts, item.Node, origin+item.Offset, position)
			position += item.Node.Size
		}
	}
	return parts
}

// stage is for parts that interleave or overlap. The library gets a flat list of
// the bytes that they cover, and a copy of the data in that order.
func stage(file *shape.Node, buffer *shape.Buffer) access {
	var pieces []shape.Run
	for run := range file.Runs() {
		for i := range run.Count {
			pieces = append(pieces, shape.Run{Off: run.Off + i*run.Stride, Len: run.Len, Count: 1, Pos: run.Pos + i*run.Len})
		}
	}
	extents := new(shape.Cover).Union(pieces, 0)
	items, starts := make([]shape.Item, len(extents)), make([]int64, len(extents)+1)
	for i, e := range extents {
		items[i], starts[i+1] = shape.Item{Offset: e.Lo, Node: shape.Bytes(e.Hi - e.Lo)}, starts[i]+e.Hi-e.Lo
	}
	place := func(piece shape.Run) int64 {
		i := sort.Search(len(extents), func(i int) bool { return extents[i].Hi > piece.Off })
		return starts[i] + piece.Off - extents[i].Lo
	}
	staged := make([]byte, starts[len(extents)])
	for _, piece := range pieces {
		buffer.From(piece, func(r shape.Run, data []byte) { copy(staged[place(r):], data[r.Pos:r.Pos+r.Len]) })
	}
	return access{file: shape.List(items), buffer: staged, unstage: func(counted int64) (n int64) {
		for _, piece := range pieces {
			if piece.Len = min(piece.Len, counted-place(piece)); piece.Len > 0 {
				buffer.Into(piece, func(r shape.Run, data []byte) { copy(data[r.Pos:r.Pos+r.Len], staged[place(r):]) })
				n += piece.Len
			}
		}
		return n
	}}
}
