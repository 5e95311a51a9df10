// Package shape is the tree behind a file view. It keeps the structure that the
// view was declared with, so that a window of a huge view is found without
// listing its pieces, and so that MPI derived datatypes can be built from it.
package shape

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"sync"
)

// Kind says which fields of a Node are set.
type Kind uint8

// The kinds of node, each with the MPI constructor that matches it.
const (
	KindBytes    Kind = iota // Size bytes at 0: MPI_Type_contiguous
	KindRepeat               // Count of Child, Stride bytes apart: MPI_Type_create_hvector
	KindList                 // Items: MPI_Type_create_struct
	KindSubarray             // Array; Child selects the same bytes: MPI_Type_create_subarray
	KindCyclic               // Array; Child selects the same bytes: MPI_Type_create_darray
)

// Node selects bytes relative to its own origin, in an order: the data order.
// Nodes are immutable and may be shared by several parents.
type Node struct {
	Kind   Kind
	Size   int64 // bytes selected
	Lo, Hi int64 // they lie in [Lo, Hi); both are 0 when Size is
	Pieces int64 // an upper bound on the number of pieces
	Err    error // why the node is invalid; it then selects nothing

	Count, Stride int64
	Child         *Node
	Items         []Item
	Array         *Array

	flat       Run   // the whole node as one run, if flat.Count > 0
	columns    []Run // a repeat of a few pieces, as one run for each of them
	indexOnce  sync.Once
	index      []entry
	startsOnce sync.Once
	starts     []int64
}

// Item places a node in a list.
type Item struct {
	Offset int64
	Node   *Node
}

// View is the underlying type of collective.View: convert with shape.View(v).
type View struct {
	file, memory *Node
}

// NewView pairs a selection in the file with one in memory, which may be nil.
func NewView(file, memory *Node) View { return View{file, memory} }

// File returns the selection in the file. It is never nil.
func (v View) File() *Node {
	if v.file == nil {
		return &Node{}
	}
	return v.file
}

// Memory returns the selection in the buffer, or nil if the data is packed.
func (v View) Memory() *Node { return v.memory }

// BufferSize returns the length of the shortest buffer that holds the view's data.
func (v View) BufferSize() int64 {
	if v.memory != nil {
		return v.memory.Hi
	}
	return v.File().Size
}

// MaxOffset bounds every offset and size. It leaves room to round an offset up
// to a stripe or a buffer without overflow.
const MaxOffset = math.MaxInt64 / 2

var errTooLarge = errors.New("view reaches beyond 4 EiB")

// Invalid returns a node that carries an error.
func Invalid(format string, args ...any) *Node {
	return &Node{Err: fmt.Errorf(format, args...)}
}

// mulAdd returns a*b+c for numbers that are not negative, and whether it is
// within MaxOffset.
func mulAdd(a, b, c int64) (int64, bool) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	if high != 0 || c > MaxOffset || low > uint64(MaxOffset-c) {
		return 0, false
	}
	return int64(low) + c, true
}

// Bytes selects n contiguous bytes.
func Bytes(n int64) *Node {
	switch {
	case n < 0:
		return Invalid("negative length %d", n)
	case n > MaxOffset:
		return &Node{Err: errTooLarge}
	case n == 0:
		return &Node{}
	}
	return &Node{Size: n, Hi: n, Pieces: 1, flat: Run{Len: n, Count: 1}}
}

// Repeat selects count copies of child, stride bytes apart.
func Repeat(child *Node, count, stride int64) *Node {
	switch {
	case child.Err != nil:
		return child
	case count < 0:
		return Invalid("negative count %d", count)
	case stride < 0:
		return Invalid("negative stride %d", stride)
	}
	n := &Node{Kind: KindRepeat, Child: child, Count: count, Stride: stride}
	if count == 0 || child.Size == 0 {
		return n
	}
	size, sizeFits := mulAdd(count, child.Size, 0)
	hi, hiFits := mulAdd(count-1, stride, child.Hi)
	if !sizeFits || !hiFits {
		return &Node{Err: errTooLarge}
	}
	n.Size, n.Lo, n.Hi = size, child.Lo, hi
	n.flat = child.flat.repeated(count, stride)
	n.Pieces = cmp.Or(n.flat.Count, count*child.Pieces)
	const fewPieces = 16
	if n.flat.Count == 0 && child.Pieces < min(count, fewPieces) && stride >= child.Hi-child.Lo {
		n.columns = columns(child, count, stride)
	}
	return n
}

// columns turns many rows of a few pieces into a few runs of many.
func columns(row *Node, count, stride int64) (runs []Run) {
	for r := range row.Runs() {
		if r.Len == stride { // its copies touch, which a Run's pieces may not
			return nil
		}
		for i := range r.Count {
			runs = append(runs, Run{Off: r.Off + i*r.Stride, Len: r.Len, Count: count, Stride: stride, Pos: r.Pos + i*r.Len, Skip: row.Size - r.Len})
		}
	}
	return runs
}

// List selects the items one after another. It keeps the slice.
func List(items []Item) *Node {
	n := &Node{Kind: KindList, Items: items}
	flat := true
	for _, it := range items {
		switch {
		case it.Node.Err != nil:
			return it.Node
		case it.Offset < 0:
			return Invalid("negative offset %d", it.Offset)
		case it.Offset > MaxOffset-it.Node.Hi || n.Size > MaxOffset-it.Node.Size:
			return &Node{Err: errTooLarge}
		case it.Node.Size == 0:
			continue
		}
		run := it.Node.flat
		run.Off, run.Pos = run.Off+it.Offset, n.Size
		if n.Size == 0 {
			n.Lo, n.flat = it.Offset+it.Node.Lo, run
		}
		flat = flat && run.Count > 0 && (n.Size == 0 || n.flat.absorb(run))
		n.Lo, n.Hi = min(n.Lo, it.Offset+it.Node.Lo), max(n.Hi, it.Offset+it.Node.Hi)
		n.Size, n.Pieces = n.Size+it.Node.Size, n.Pieces+it.Node.Pieces
	}
	if !flat {
		n.flat = Run{}
	}
	n.Pieces = cmp.Or(n.flat.Count, n.Pieces)
	return n
}

// At moves a node to an offset.
func At(offset int64, n *Node) *Node {
	if offset == 0 {
		return n
	}
	return List([]Item{{offset, n}})
}
