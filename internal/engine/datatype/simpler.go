package datatype

import (
	"slices"
)

// Plain reports whether t is as simple as a type with its type map can be: one
// list or one vector of units with no empty block, perhaps resized.
func (t *Type) Plain(unit *Type) bool {
	if t.Kind == Resized {
		t = t.Of[0]
	}
	simple := t.Kind == Contiguous || t.Kind == HVector || t.Kind == HIndexed
	return t.Equal(unit) || simple && t.Of[0].Equal(unit) && !t.HasEmptyBlock()
}

// HasEmptyBlock reports whether t's own constructor is given a block of length zero.
func (t *Type) HasEmptyBlock() bool {
	byLength := t.Kind == Vector || t.Kind == HVector || t.Kind == IndexedBlock || t.Kind == HIndexedBlock
	return byLength && t.Length == 0 || slices.Contains(t.Lengths, 0)
}

// Flatten returns a plain type with the map m, whose pieces must be whole units.
func Flatten(m Map, unit *Type) *Type {
	size := unit.Width()
	list, regular := Type{Kind: HIndexed}, len(m.Pieces) > 0
	for i, p := range m.Pieces {
		list.Lengths, list.Places = append(list.Lengths, p.Length/size), append(list.Places, p.Offset)
		regular = regular && p.Length == m.Pieces[0].Length && p.Offset == int64(i)*m.Pieces[min(i, 1)].Offset
	}
	t := unit.Wrap(list)
	switch {
	case m.Size == 0:
		return unit.Times(0)
	case regular && len(m.Pieces) == 1:
		t = unit.Times(list.Lengths[0])
	case regular:
		t = unit.Wrap(Type{Kind: HVector, Count: int64(len(m.Pieces)), Length: list.Lengths[0], Stride: list.Places[1]})
	}
	if m.Clear() && Span(m.Pieces) != (Piece{m.Lower(), m.Extent()}) {
		return t.Resize(m.Lower(), m.Extent())
	}
	return t
}

// Simpler lists trees with a constructor or some blocks fewer than t, or with a
// more common constructor. They need not be valid.
func (t *Type) Simpler() []*Type { return t.variants((*Type).simplerRoots) }

// Smaller lists trees in which one number is nearer to zero. They need not be valid.
func (t *Type) Smaller() []*Type { return t.variants((*Type).smallerRoots) }

// variants applies a change to each node in turn, from the root down.
func (t *Type) variants(change func(*Type) []*Type) []*Type {
	const mostParts = 8 // a longer struct must lose blocks first
	all := change(t)
	for i, part := range t.Of[:min(len(t.Of), mostParts)] {
		for _, variant := range part.variants(change) {
			all = append(all, t.with(func(c *Type) { c.Of[i] = variant }))
		}
	}
	return all
}

func (t *Type) lists() []*[]int64 {
	return []*[]int64{&t.Lengths, &t.Places, &t.Sizes, &t.Subsizes, &t.Starts, &t.Distributions, &t.Blocks, &t.Grid}
}

// with returns a changed copy of the root.
func (t *Type) with(change func(*Type)) *Type {
	c := *t
	c.Of = slices.Clone(t.Of)
	for _, list := range c.lists() {
		*list = slices.Clone(*list)
	}
	change(&c)
	return &c
}

func (t *Type) simplerRoots() []*Type {
	all := slices.Clone(t.Of[:min(len(t.Of), 2)])
	entries := max(len(t.Places), len(t.Sizes))
	for length := entries / 2; length >= max(1, entries/8); length /= 2 {
		for from := 0; from < entries; from += length {
			all = append(all, t.without(from, min(from+length, entries)))
		}
	}
	if t.Fortran {
		all = append(all, t.with(func(c *Type) { c.Fortran = false }))
	}
	if inBytes := t.inBytes(); inBytes != nil {
		all = append(all, inBytes)
	}
	return all
}

// without leaves out a range of blocks or dimensions.
func (t *Type) without(from, to int) *Type {
	return t.with(func(c *Type) {
		for _, list := range c.lists() {
			if len(*list) > 0 {
				*list = slices.Delete(*list, from, to)
			}
		}
		if c.Kind == Struct {
			c.Of = slices.Delete(c.Of, from, to)
		}
	})
}

// inBytes returns the hvector or hindexed that means what t does, or nil.
func (t *Type) inBytes() *Type {
	if len(t.Of) == 0 || slices.ContainsFunc(t.Of, func(old *Type) bool { return !old.Equal(t.Of[0]) }) {
		return nil
	}
	old, _ := t.Of[0].Map()
	list := Type{Kind: HIndexed, Lengths: t.Lengths}
	switch t.Kind {
	case Vector:
		return t.with(func(c *Type) { c.Kind, c.Stride = HVector, t.Stride*old.Extent() })
	case IndexedBlock, HIndexedBlock:
		list.Lengths = slices.Repeat([]int64{t.Length}, len(t.Places))
	case Indexed, Struct:
	default:
		return nil
	}
	for _, place := range t.Places {
		if t.Kind == Indexed || t.Kind == IndexedBlock {
			place *= old.Extent()
		}
		list.Places = append(list.Places, place)
	}
	return t.Of[0].Wrap(list)
}

func (t *Type) numbers() []*int64 {
	const longestList = 8
	numbers := []*int64{&t.Count, &t.Length, &t.Stride, &t.Lower, &t.Extent, &t.Rank}
	for _, list := range t.lists() {
		for i := 0; i < len(*list) && len(*list) <= longestList; i++ {
			numbers = append(numbers, &(*list)[i])
		}
	}
	return numbers
}

func (t *Type) smallerRoots() (all []*Type) {
	for i, number := range t.numbers() {
		for _, lower := range NearerZero(*number) {
			if smaller := t.with(func(c *Type) { *c.numbers()[i] = lower }); smaller.HasEmptyBlock() == t.HasEmptyBlock() {
				all = append(all, smaller)
			}
		}
	}
	return all
}

// NearerZero lists numbers to try in place of n, the smallest first.
func NearerZero(n int64) []int64 {
	var all []int64
	for _, lower := range []int64{0, n / max(n, -n, 1), n / 16, n / 2, n - n/4} {
		if lower != n && !slices.Contains(all, lower) {
			all = append(all, lower)
		}
	}
	return all
}
