package dataset

import (
	"errors"
	"slices"
)

// Part is what one rank selects of one dataset: hyperslabs, points, or with neither all of it.
type Part struct {
	Rank    int       `json:"rank"`
	Dataset int       `json:"dataset"`
	Slabs   []Slab    `json:"slabs,omitempty"`
	Points  [][]int64 `json:"points,omitempty"`
}

// Slab is a hyperslab: in each dimension, Count blocks that lie Stride apart.
type Slab struct {
	Combine Combine `json:"combine,omitempty"`
	Start   []int64 `json:"start"`
	Stride  []int64 `json:"stride"`
	Count   []int64 `json:"count"`
	Block   []int64 `json:"block"`
}

// Combine says how a hyperslab changes the selection so far.
type Combine string

// The ways to combine. PnetCDF has only the first, of boxes that do not overlap.
const (
	Or    Combine = ""
	Minus Combine = "minus"
	And   Combine = "and"
	Xor   Combine = "xor"
)

// Combines lists them.
var Combines = []Combine{Or, Minus, And, Xor}

// Box is the hyperslab of so many elements from a corner.
func Box(start, count []int64) Slab {
	ones := slices.Repeat([]int64{1}, len(start))
	return Slab{Start: slices.Clone(start), Stride: ones, Count: slices.Clone(count), Block: slices.Clone(ones)}
}

// Whole is the hyperslab of a whole shape.
func Whole(dims []int64) Slab { return Box(make([]int64, len(dims)), dims) }

// Clone copies a hyperslab.
func (s Slab) Clone() Slab {
	return Slab{s.Combine, slices.Clone(s.Start), slices.Clone(s.Stride), slices.Clone(s.Count), slices.Clone(s.Block)}
}

func (p Part) clone() Part {
	p.Slabs, p.Points = slices.Clone(p.Slabs), slices.Clone(p.Points)
	for i := range p.Slabs {
		p.Slabs[i] = p.Slabs[i].Clone()
	}
	for i := range p.Points {
		p.Points[i] = slices.Clone(p.Points[i])
	}
	return p
}

// All reports that the part is a whole dataset.
func (p Part) All() bool { return len(p.Slabs)+len(p.Points) == 0 }

// Shape is the hyperslab's number of elements in each dimension.
func (s Slab) Shape() (shape []int64) {
	for i := range s.Count {
		shape = append(shape, s.Count[i]*s.Block[i])
	}
	return shape
}

// Strided reports a hyperslab with gaps.
func (s Slab) Strided() bool {
	for i := range s.Count {
		if s.Count[i] > 1 && s.Stride[i] != s.Block[i] {
			return true
		}
	}
	return false
}

func (s Slab) end(i int) int64 { return s.Start[i] + (s.Count[i]-1)*s.Stride[i] + s.Block[i] }

func (s Slab) fits(dims []int64) bool {
	for _, list := range [][]int64{s.Start, s.Stride, s.Count, s.Block} {
		if len(list) != len(dims) || slices.ContainsFunc(list, func(n int64) bool { return n < 0 || n > MaxElements }) {
			return false
		}
	}
	for i, dim := range dims {
		if min(s.Count[i], s.Block[i]) < 1 || s.Stride[i] < s.Block[i] || s.end(i) > dim {
			return false
		}
	}
	return len(dims) > 0 && slices.Contains(Combines, s.Combine)
}

// elements lists the hyperslab's in row-major order.
func (s Slab) elements(dims []int64) []int32 {
	all := []int32{0}
	for i, dim := range dims {
		next := make([]int32, 0, int64(len(all))*s.Count[i]*s.Block[i])
		for _, outer := range all {
			for n := range s.Count[i] * s.Block[i] {
				next = append(next, int32(int64(outer)*dim+s.Start[i]+n/s.Block[i]*s.Stride[i]+n%s.Block[i]))
			}
		}
		all = next
	}
	return all
}

func inside(point, dims []int64) bool {
	return slices.EqualFunc(point, dims, func(at, dim int64) bool { return at >= 0 && at < dim }) && len(dims) > 0
}

// Coordinates is the place of an element, which counts in row-major order.
func Coordinates(element int64, dims []int64) []int64 {
	point := make([]int64, len(dims))
	for i, dim := range slices.Backward(dims) {
		point[i], element = element%dim, element/dim
	}
	return point
}

var errOutside = errors.New("a selection is not inside its dataset")

// elements lists those that the part selects, in the order in which the library moves them.
func (p Part) elements(dims []int64, library Library) (all []int32, _ error) {
	const mostSlabs = 256
	switch {
	case len(p.Slabs) > mostSlabs || len(p.Slabs) > 0 && (len(p.Points) > 0 || p.Slabs[0].Combine != Or):
		return nil, errors.New("a selection is up to 256 hyperslabs, of which the first is not combined, or else points")
	case slices.ContainsFunc(p.Slabs, func(s Slab) bool { return !s.fits(dims) }), slices.ContainsFunc(p.Points, func(at []int64) bool { return !inside(at, dims) }):
		return nil, errOutside
	case p.All():
		return Whole(dims).elements(dims), nil
	case library == HDF5 && len(p.Slabs) > 1:
		return p.combined(dims), nil
	}
	for _, s := range p.Slabs {
		all = append(all, s.elements(dims)...)
	}
	for _, point := range p.Points {
		all = append(all, Box(point, slices.Repeat([]int64{1}, len(dims))).elements(dims)...)
	}
	return all, nil
}

func (p Part) combined(dims []int64) (all []int32) {
	chosen := make([]bool, Elements(dims))
	for _, s := range p.Slabs {
		before := chosen
		if s.Combine == And {
			chosen = make([]bool, len(before))
		}
		for _, e := range s.elements(dims) {
			chosen[e] = s.Combine == Or || s.Combine == And && before[e] || s.Combine == Xor && !before[e]
		}
	}
	for e, is := range chosen {
		if is {
			all = append(all, int32(e))
		}
	}
	return all
}

// clip cuts a part down to a shape, and reports whether anything is left.
func (p *Part) clip(dims []int64) bool {
	if p.All() {
		return true
	}
	p.Points = slices.DeleteFunc(p.Points, func(at []int64) bool { return !inside(at, dims) })
	p.Slabs = slices.DeleteFunc(p.Slabs, func(s Slab) bool {
		for i := range min(len(dims), len(s.Start)) {
			room := dims[i] - s.Start[i]
			s.Block[i] = min(s.Block[i], room)
			s.Count[i] = min(s.Count[i], (room-s.Block[i])/max(s.Stride[i], 1)+1)
		}
		return !s.fits(dims)
	})
	for len(p.Slabs) > 0 && p.Slabs[0].Combine != Or {
		p.Slabs = p.Slabs[1:]
	}
	return !p.All()
}
