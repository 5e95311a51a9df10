package datatype

import (
	"slices"
	"testing"
)

var bytes, ints = Named(Byte), Named(Int)

func TestTypeMapsAreThoseOfTheStandard(t *testing.T) {
	// The standard's examples build on {(double, 0), (char, 8)} with extent 16.
	old := (&Type{Kind: Struct, Lengths: []int64{1, 1}, Places: []int64{0, 8}, Of: []*Type{Named(Double), bytes}}).Resize(0, 16)
	for _, c := range []struct {
		t             *Type
		pieces        []Piece
		lower, extent int64
	}{
		{old.Times(3), []Piece{{0, 9}, {16, 9}, {32, 9}}, 0, 48},
		{old.Wrap(Type{Kind: Vector, Count: 3, Length: 1, Stride: -2}), []Piece{{0, 9}, {-32, 9}, {-64, 9}}, -64, 80},
		{old.Wrap(Type{Kind: Indexed, Lengths: []int64{3, 1}, Places: []int64{4, 0}}), []Piece{{64, 9}, {80, 9}, {96, 9}, {0, 9}}, 0, 112},
		{ints.Resize(-3, 9).Times(2), []Piece{{0, 4}, {9, 4}}, -3, 18},
		{ints.Wrap(Type{Kind: HIndexed, Lengths: []int64{0, 2, 0}, Places: []int64{0, 8, 64}}), []Piece{{8, 8}}, 8, 8},
		{bytes.Wrap(Type{Kind: Subarray, Sizes: []int64{3, 4}, Subsizes: []int64{2, 2}, Starts: []int64{1, 1}}), []Piece{{5, 2}, {9, 2}}, 0, 12},
		{bytes.Wrap(Type{Kind: Subarray, Sizes: []int64{3, 4}, Subsizes: []int64{2, 2}, Starts: []int64{1, 1}, Fortran: true}), []Piece{{4, 2}, {7, 2}}, 0, 12},
		{bytes.Wrap(Type{
			Kind: Darray, Rank: 2, Sizes: []int64{3, 5}, Distributions: []int64{DistributeBlock, DistributeCyclic}, Blocks: []int64{0, 2}, Grid: []int64{2, 2},
		}), []Piece{{10, 2}, {14, 1}}, 0, 15},
		{Named(Double).Times(1 << 30), []Piece{{0, 8 << 30}}, 0, 8 << 30},
	} {
		m, err := c.t.Map()
		if err != nil || !m.Clear() || !slices.Equal(m.Pieces, c.pieces) || m.Lower() != c.lower || m.Extent() != c.extent {
			t.Errorf("%v: got %v from %d with extent %d (%v), want %v from %d with extent %d", c.t, m.Pieces, m.Lower(), m.Extent(), err, c.pieces, c.lower, c.extent)
		}
		if flat, _ := Flatten(m, bytes).Map(); m.Size < 1<<31 && (!slices.Equal(flat.Pieces, m.Pieces) || flat.Extent() != m.Extent()) {
			t.Errorf("%v flattens to %v with extent %d", c.t, flat.Pieces, flat.Extent())
		}
	}
}

func TestBoundsThatLibrariesDifferOnAreNeverUsed(t *testing.T) {
	pair := func(a, b *Type, place int64) *Type {
		return &Type{Kind: Struct, Lengths: []int64{1, 1}, Places: []int64{0, place}, Of: []*Type{a, b}}
	}
	for _, unclear := range []*Type{pair(ints, bytes, 4), pair(ints.Resize(0, 8), ints, 16), pair(ints, ints.Times(0), 16)} {
		if _, err := unclear.Times(2).Map(); err == nil {
			t.Errorf("%v can be repeated", unclear)
		}
		if _, err := unclear.Resize(0, 32).Times(2).Map(); err != nil {
			t.Errorf("%v, resized: %v", unclear, err)
		}
	}
}

func TestInvalidTypesAreRefused(t *testing.T) {
	for name, invalid := range map[string]*Type{
		"unknown":        Named("float"),
		"no old type":    {Kind: Dup},
		"negative count": bytes.Times(-1),
		"past an int":    bytes.Times(1 << 31),
		"too many":       bytes.Wrap(Type{Kind: Vector, Count: MaxPieces + 1, Length: 1, Stride: 2}),
		"too far":        bytes.Times(1 << 30).Times(1 << 30),
		"uneven lists":   bytes.Wrap(Type{Kind: Indexed, Lengths: []int64{1}}),
		"outside":        bytes.Wrap(Type{Kind: Subarray, Sizes: []int64{3}, Subsizes: []int64{2}, Starts: []int64{2}}),
	} {
		if _, err := invalid.Map(); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}
