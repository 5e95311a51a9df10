// Package datatype describes MPI datatypes as trees of their constructors, and
// works out their type maps by the rules of the MPI standard.
package datatype

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// Kind is a predefined type or a constructor.
type Kind string

// The predefined types. The last two are pairs with padding.
const (
	Byte      Kind = "byte"
	Short     Kind = "short"
	Int       Kind = "int"
	Double    Kind = "double"
	ShortInt  Kind = "short_int"
	DoubleInt Kind = "double_int"
)

// The constructors.
const (
	Contiguous    Kind = "contiguous"
	Vector        Kind = "vector"
	HVector       Kind = "hvector"
	Indexed       Kind = "indexed"
	HIndexed      Kind = "hindexed"
	IndexedBlock  Kind = "indexed_block"
	HIndexedBlock Kind = "hindexed_block"
	Struct        Kind = "struct"
	Subarray      Kind = "subarray"
	Darray        Kind = "darray"
	Resized       Kind = "resized"
	Dup           Kind = "dup"
)

// Constructors lists the kinds that derive a type from others.
var Constructors = []Kind{Contiguous, Vector, HVector, Indexed, HIndexed, IndexedBlock, HIndexedBlock, Struct, Subarray, Darray, Resized, Dup}

// kinds is in the order of the enum in datatype.h.
var kinds = append([]Kind{Byte, Short, Int, Double, ShortInt, DoubleInt}, Constructors...)

// The distributions of a darray's dimension.
const (
	DistributeNone = iota
	DistributeBlock
	DistributeCyclic
)

// Type is a constructor with its arguments, in the units that MPI takes them in.
// It must not change once it is part of another, since trees share their parts.
type Type struct {
	Kind Kind    `json:"kind"`
	Of   []*Type `json:"of,omitempty"` // one type, or one for each block of a struct

	Count   int64   `json:"count,omitempty"`
	Length  int64   `json:"length,omitempty"` // of every block
	Stride  int64   `json:"stride,omitempty"`
	Lengths []int64 `json:"lengths,omitempty"`
	Places  []int64 `json:"places,omitempty"` // the blocks' displacements

	Lower  int64 `json:"lower,omitempty"`
	Extent int64 `json:"extent,omitempty"`

	Sizes         []int64 `json:"sizes,omitempty"`
	Subsizes      []int64 `json:"subsizes,omitempty"`
	Starts        []int64 `json:"starts,omitempty"`
	Distributions []int64 `json:"distributions,omitempty"`
	Blocks        []int64 `json:"blocks,omitempty"` // 0 is MPI_DISTRIBUTE_DFLT_DARG
	Grid          []int64 `json:"grid,omitempty"`
	Rank          int64   `json:"rank,omitempty"`
	Fortran       bool    `json:"fortran,omitempty"`
}

// Named returns a predefined type.
func Named(kind Kind) *Type { return &Type{Kind: kind} }

// Wrap applies a constructor to t.
func (t *Type) Wrap(constructor Type) *Type {
	constructor.Of = []*Type{t}
	return &constructor
}

// Times is count copies of t, one after another.
func (t *Type) Times(count int64) *Type { return t.Wrap(Type{Kind: Contiguous, Count: count}) }

// Resize gives t new bounds.
func (t *Type) Resize(lower, extent int64) *Type {
	return t.Wrap(Type{Kind: Resized, Lower: lower, Extent: extent})
}

// At is one t, that many bytes further on.
func (t *Type) At(place int64) *Type {
	return t.Wrap(Type{Kind: HIndexed, Lengths: []int64{1}, Places: []int64{place}})
}

// Predefined reports whether t needs no constructor.
func (t *Type) Predefined() bool { return !slices.Contains(Constructors, t.Kind) }

// Element returns the one predefined type that t is made of, or nil if it has several, none or a pair.
func (t *Type) Element() (element *Type) {
	for node := range t.Nodes() {
		switch {
		case !node.Predefined():
		case node.Kind == ShortInt, node.Kind == DoubleInt, element != nil && element.Kind != node.Kind:
			return nil
		default:
			element = node
		}
	}
	return element
}

// Width is the size of a predefined type.
func (t *Type) Width() int64 { return predefinedMaps[t.Kind].Size }

// Nodes yields t and every type that it is made from.
func (t *Type) Nodes() iter.Seq[*Type] {
	return func(yield func(*Type) bool) { t.walk(yield) }
}

func (t *Type) walk(yield func(*Type) bool) bool {
	return yield(t) && !slices.ContainsFunc(t.Of, func(old *Type) bool { return !old.walk(yield) })
}

// Equal reports whether two trees are the same.
func (t *Type) Equal(other *Type) bool {
	if t == other {
		return true
	}
	mine, myLists := t.arguments()
	theirs, theirLists := other.arguments()
	return t.Kind == other.Kind && mine == theirs && slices.EqualFunc(myLists, theirLists, slices.Equal) && slices.EqualFunc(t.Of, other.Of, (*Type).Equal)
}

// Replace returns t with every part that equals old replaced.
func (t *Type) Replace(old, replacement *Type) *Type {
	if t.Equal(old) {
		return replacement
	}
	changed := *t
	changed.Of = nil
	for _, part := range t.Of {
		changed.Of = append(changed.Of, part.Replace(old, replacement))
	}
	return &changed
}

// arguments returns the numbers and the lists that the constructor takes, in MPI's order.
func (t *Type) arguments() (numbers [3]int64, lists [][]int64) {
	var order int64
	if t.Fortran {
		order = 1
	}
	switch t.Kind {
	case Indexed, HIndexed, Struct:
		return numbers, [][]int64{t.Lengths, t.Places}
	case IndexedBlock, HIndexedBlock:
		return [3]int64{t.Length}, [][]int64{t.Places}
	case Subarray:
		return [3]int64{order}, [][]int64{t.Sizes, t.Subsizes, t.Starts}
	case Darray:
		return [3]int64{order, product(t.Grid), t.Rank}, [][]int64{t.Sizes, t.Distributions, t.Blocks, t.Grid}
	case Resized:
		return [3]int64{t.Lower, t.Extent}, nil
	}
	return [3]int64{t.Count, t.Length, t.Stride}, nil
}

func product(values []int64) int64 {
	result := int64(1)
	for _, value := range values {
		result *= value
	}
	return result
}

// AppendWords encodes t for build_type in datatype.h.
func (t *Type) AppendWords(words []int64) []int64 {
	numbers, lists := t.arguments()
	var entries int
	if lists != nil {
		entries = len(lists[0])
	}
	words = append(words, int64(slices.Index(kinds, t.Kind)), numbers[0], numbers[1], numbers[2], int64(entries), int64(len(lists)), int64(len(t.Of)))
	words = append(words, slices.Concat(lists...)...)
	for _, old := range t.Of {
		words = old.AppendWords(words)
	}
	return words
}

// String reads as "resized(0, 24, hvector(3, 1, 8, int))". It cuts long lists short.
func (t *Type) String() string {
	if t.Predefined() {
		return string(t.Kind)
	}
	var parts []string
	numbers, lists := t.arguments()
	for _, number := range numbers[:map[Kind]int{Contiguous: 1, Vector: 3, HVector: 3, IndexedBlock: 1, HIndexedBlock: 1, Resized: 2}[t.Kind]] {
		parts = append(parts, fmt.Sprint(number))
	}
	if t.Kind == Darray {
		parts = append(parts, fmt.Sprint("rank ", t.Rank))
	}
	for _, list := range lists {
		parts = append(parts, abridged(list))
	}
	if t.Fortran {
		parts = append(parts, "Fortran order")
	}
	if t.Kind == Struct {
		parts = append(parts, abridged(t.Of))
	} else {
		parts = append(parts, t.Of[0].String())
	}
	return fmt.Sprintf("%s(%s)", t.Kind, strings.Join(parts, ", "))
}

func abridged[T any](list []T) string {
	const most = 6
	if len(list) <= most {
		return fmt.Sprint(list)
	}
	return fmt.Sprintf("%s and %d more]", strings.TrimSuffix(fmt.Sprint(list[:most]), "]"), len(list)-most)
}
