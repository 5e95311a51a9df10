package datatype

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

// The limits of a type map.
const (
	MaxPieces = 1 << 17
	MaxOffset = 1 << 44
)

// Piece is a contiguous range of bytes.
type Piece struct{ Offset, Length int64 }

// End is the offset after the piece.
func (p Piece) End() int64 { return p.Offset + p.Length }

// AppendPiece adds a piece to a list, or lengthens the last one if it follows on.
func AppendPiece(pieces []Piece, p Piece) []Piece {
	if last := len(pieces) - 1; last >= 0 && pieces[last].End() == p.Offset {
		pieces[last].Length += p.Length
		return pieces
	}
	return append(pieces, p)
}

// Span is the smallest piece that covers all.
func Span(pieces []Piece) Piece {
	var all bounds
	for _, p := range pieces {
		all = all.join(bounds{p.Offset, p.End(), true})
	}
	return Piece{all.lower, all.upper - all.lower}
}

// Map is a type map, with adjacent entries merged.
type Map struct {
	Pieces []Piece // in the order of the data
	Size   int64

	all, marked bounds // marked covers the parts whose bounds were set explicitly
	alignment   int64
	unclear     bool
}

type bounds struct {
	lower, upper int64
	set          bool
}

func (b bounds) join(other bounds) bounds {
	switch {
	case !b.set:
		return other
	case !other.set:
		return b
	}
	return bounds{min(b.lower, other.lower), max(b.upper, other.upper), true}
}

func (b bounds) shift(by int64) bounds { return bounds{b.lower + by, b.upper + by, b.set} }

// Lower is the lower bound.
func (m Map) Lower() int64 { return m.all.lower }

// Extent is the distance from one copy of the type to the next.
func (m Map) Extent() int64 { return m.all.upper - m.all.lower }

// Clear reports whether the bounds are beyond dispute. Libraries differ on where
// padding for alignment goes, on whether an empty part has bounds, and on parts
// that lie outside a resized neighbour. Such a type's data still has one right place.
func (m Map) Clear() bool {
	if m.marked.set {
		return !m.unclear && m.marked == m.all
	}
	return !m.unclear && m.Size > 0 && m.Extent()%m.alignment == 0
}

// Sorted is the pieces in the order of their offsets.
func (m Map) Sorted() []Piece {
	return slices.SortedFunc(slices.Values(m.Pieces), func(a, b Piece) int { return cmp.Compare(a.Offset, b.Offset) })
}

// Overlaps reports whether the map has a byte twice.
func (m Map) Overlaps() bool { return !Ascending(m.Sorted(), 0) }

// Ascending reports whether no piece starts more than slack before the end of the one before.
func Ascending(pieces []Piece, slack int64) bool {
	for i := 1; i < len(pieces); i++ {
		if pieces[i].Offset < pieces[i-1].End()-slack {
			return false
		}
	}
	return true
}

var (
	errUnclear = errors.New("a type whose extent libraries differ on is repeated")
	errLarge   = fmt.Errorf("a type has more than %d pieces, or reaches past 16 TiB", MaxPieces)
)

// Times is the map of count copies, one after another.
func (m Map) Times(count int64) (Map, error) {
	var b builder
	m = b.times(m, count)
	return m, b.err
}

// Map returns the type map, or says why t is no valid type.
func (t *Type) Map() (Map, error) {
	var b builder
	m := b.of(t)
	return m, b.err
}

// builder keeps the first error, after which its results mean nothing.
type builder struct{ err error }

func (b *builder) fail(err error) Map {
	if b.err == nil {
		b.err = err
	}
	return Map{}
}

func (b *builder) multiply(x, y int64) int64 {
	if math.Abs(float64(x)*float64(y)) > MaxOffset {
		b.fail(errLarge)
		return 0
	}
	return x * y
}

// extents is the length in bytes of that many extents of m.
func (b *builder) extents(m Map, count int64) int64 {
	if count != 0 && !m.Clear() {
		b.fail(errUnclear)
	}
	return b.multiply(count, m.Extent())
}

func (b *builder) times(m Map, count int64) Map {
	return b.repeat(m, count, b.extents(m, min(count, 2)/2))
}

func (b *builder) repeat(m Map, count, stride int64) Map {
	if count < 0 {
		return b.fail(errors.New("a count is negative"))
	} else if count == 0 {
		return Map{}
	}
	last := b.multiply(count-1, stride)
	result := m
	result.Size, result.all, result.marked = b.multiply(count, m.Size), m.all.join(m.all.shift(last)), m.marked.join(m.marked.shift(last))
	switch {
	case count == 1 || m.Size == 0:
	case len(m.Pieces) == 1 && m.Size == stride:
		result.Pieces = []Piece{{m.Pieces[0].Offset, result.Size}}
	case count > MaxPieces/int64(len(m.Pieces)):
		return b.fail(errLarge)
	default:
		result.Pieces = nil
		for i := range count {
			result.Pieces = appendShifted(result.Pieces, m.Pieces, i*stride)
		}
	}
	return result
}

func appendShifted(pieces, more []Piece, by int64) []Piece {
	for _, p := range more {
		pieces = AppendPiece(pieces, Piece{p.Offset + by, p.Length})
	}
	return pieces
}

// add appends a block to a map that owns its pieces.
func (b *builder) add(m *Map, block Map, place int64) {
	if len(m.Pieces)+len(block.Pieces) > MaxPieces {
		b.fail(errLarge)
		return
	}
	m.Pieces, m.Size = appendShifted(m.Pieces, block.Pieces, b.multiply(place, 1)), b.multiply(m.Size+block.Size, 1)
	m.all, m.marked = m.all.join(block.all.shift(place)), m.marked.join(block.marked.shift(place))
	m.alignment, m.unclear = max(m.alignment, block.alignment), m.unclear || block.unclear
}

func (m Map) resize(lower, extent int64) Map {
	m.all = bounds{lower, lower + extent, true}
	m.marked, m.unclear = m.all, false
	return m
}

func predefined(alignment, extent int64, pieces ...Piece) Map {
	m := Map{Pieces: pieces, all: bounds{0, extent, true}, alignment: alignment}
	for _, p := range pieces {
		m.Size += p.Length
	}
	return m
}

var predefinedMaps = map[Kind]Map{
	Byte: predefined(1, 1, Piece{0, 1}), Short: predefined(2, 2, Piece{0, 2}), Int: predefined(4, 4, Piece{0, 4}), Double: predefined(8, 8, Piece{0, 8}),
	ShortInt: predefined(4, 8, Piece{0, 2}, Piece{4, 4}), DoubleInt: predefined(8, 16, Piece{0, 12}),
}

// part is the map of a type as another is built from it.
func (b *builder) part(t *Type) Map {
	m := b.of(t)
	m.unclear = !m.Clear() || m.Size == 0
	return m
}

func (b *builder) of(t *Type) Map {
	if b.err != nil || !t.wellFormed() {
		return b.fail(errors.New("a type's arguments do not suit its constructor"))
	}
	switch t.Kind {
	case Contiguous:
		return b.times(b.part(t.Of[0]), t.Count)
	case Vector, HVector:
		old, stride := b.part(t.Of[0]), t.Stride
		if t.Kind == Vector {
			stride = b.extents(old, stride)
		}
		return b.repeat(b.times(old, t.Length), t.Count, stride)
	case Indexed, HIndexed, IndexedBlock, HIndexedBlock, Struct:
		return b.list(t)
	case Subarray, Darray:
		return b.array(t)
	case Resized:
		return b.of(t.Of[0]).resize(b.multiply(t.Lower, 1), b.multiply(t.Extent, 1))
	case Dup:
		return b.of(t.Of[0])
	}
	return predefinedMaps[t.Kind]
}

// wellFormed checks the number of arguments, and that those which MPI takes as an int fit one.
func (t *Type) wellFormed() bool {
	if t == nil || !slices.Contains(kinds, t.Kind) {
		return false
	}
	_, lists := t.arguments()
	olds := map[bool]int{false: 1}[t.Predefined()]
	if t.Kind == Struct {
		olds = len(t.Places)
	}
	ints := slices.Concat([]int64{t.Count, t.Length}, t.Lengths, t.Sizes, t.Blocks, t.Grid)
	if t.Kind == Vector || t.Kind == Indexed || t.Kind == IndexedBlock {
		ints = append(append(ints, t.Stride), t.Places...)
	}
	return len(t.Of) == olds && t.Extent >= 0 && t.Length >= 0 &&
		!slices.ContainsFunc(lists, func(list []int64) bool { return len(list) != len(lists[0]) }) &&
		!slices.ContainsFunc(ints, func(n int64) bool { return n != int64(int32(n)) })
}

func (b *builder) list(t *Type) (m Map) {
	var old Map
	if t.Kind != Struct {
		old = b.part(t.Of[0])
	}
	for i, place := range t.Places {
		length := t.Length
		switch t.Kind {
		case Struct:
			old, length = b.part(t.Of[i]), t.Lengths[i]
		case Indexed, HIndexed:
			length = t.Lengths[i]
		}
		if t.Kind == Indexed || t.Kind == IndexedBlock {
			place = b.extents(old, place)
		}
		b.add(&m, b.times(old, length), place)
		m.alignment = max(m.alignment, old.alignment) // a library may pad for an empty block too
	}
	return m
}

// array builds a subarray or a darray, from the dimension that varies fastest outwards.
func (b *builder) array(t *Type) Map {
	m, dimensions := b.part(t.Of[0]), len(t.Sizes)
	if dimensions == 0 || m.Lower() != 0 {
		// The standard's own definitions of these constructors assume a lower bound of 0.
		return b.fail(errors.New("an array has no dimension, or an element with a lower bound"))
	}
	for i := range dimensions {
		d := dimensions - 1 - i
		if t.Fortran {
			d = i
		}
		selected, ok := t.selection(d)
		if !ok {
			return b.fail(errors.New("an array's selection does not fit it"))
		}
		var row Map
		for _, p := range selected {
			b.add(&row, b.times(m, p.Length), b.extents(m, p.Offset))
		}
		m = row.resize(0, b.extents(m, t.Sizes[d]))
	}
	return m
}

// selection lists the indexes that an array type selects in one dimension.
func (t *Type) selection(d int) (selected []Piece, ok bool) {
	size := t.Sizes[d]
	if t.Kind == Subarray {
		return []Piece{{t.Starts[d], t.Subsizes[d]}}, t.Subsizes[d] >= 1 && t.Starts[d] >= 0 && t.Starts[d] <= size-t.Subsizes[d]
	}
	if size < 1 || slices.Min(t.Grid) < 1 || t.Blocks[d] < 0 || t.Rank < 0 || t.Rank >= product(t.Grid) {
		return nil, false
	}
	// The grid of processes is in row-major order, whatever the array's is.
	ranks, block := t.Grid[d], t.Blocks[d]
	mine := t.Rank / product(t.Grid[d+1:]) % ranks
	switch t.Distributions[d] {
	case DistributeNone:
		block, ok = size, ranks == 1
	case DistributeBlock:
		if block == 0 {
			block = (size + ranks - 1) / ranks
		}
		ok = block*ranks >= size
	case DistributeCyclic:
		block = max(block, 1)
		ok = size/block/ranks <= MaxPieces
	}
	for start := mine * block; ok && start < size; start += ranks * block {
		selected = append(selected, Piece{start, min(block, size-start)})
	}
	return selected, ok
}
