package mpiio

import (
	"math"
	"slices"

	"github.com/pfstest/pfstest/internal/engine/datatype"
	"github.com/pfstest/pfstest/internal/engine/shape"
)

// largeBlock is the unit in which a count too large for an int is split.
const largeBlock = 1 << 30

// element is an elementary type of so many bytes. It builds the datatypes of views, nested as the views are.
type element int64

const oneByte element = 1

func (e element) datatype() *datatype.Type {
	if kind, named := map[element]datatype.Kind{1: datatype.Byte, 2: datatype.Short, 4: datatype.Int, 8: datatype.Double}[e]; named {
		return datatype.Named(kind)
	}
	return oneByte.datatype().Times(int64(e))
}

// tile returns the type of a node, with the bounds 0 and extent.
func (e element) tile(n *shape.Node, extent int64) *datatype.Type { return e.of(n).Resize(0, extent) }

func (e element) of(n *shape.Node) *datatype.Type {
	size := int64(e)
	switch {
	case e.fitsOneCount(n):
		return e.datatype().Times(n.Size / size)
	case n.Kind == shape.KindBytes:
		return e.large(shape.Bytes(size), shape.Bytes(largeBlock*size), n.Size/size, size)
	case n.Kind == shape.KindRepeat && n.Count <= math.MaxInt32:
		return e.of(n.Child).Wrap(datatype.Type{Kind: datatype.HVector, Count: n.Count, Length: 1, Stride: n.Stride})
	case n.Kind == shape.KindRepeat:
		return e.large(n.Child, shape.Repeat(n.Child, largeBlock, n.Stride), n.Count, n.Stride)
	case n.Kind == shape.KindList:
		return e.list(n.Items)
	}
	return e.array(n)
}

func (e element) fitsOneCount(n *shape.Node) bool {
	return n.Size == 0 || n.Kind == shape.KindBytes && n.Size/int64(e) <= math.MaxInt32
}

// large makes count units out of whole blocks and a rest.
func (e element) large(unit, block *shape.Node, count, stride int64) *datatype.Type {
	blocks, rest := count/largeBlock, shape.Repeat(unit, count%largeBlock, stride)
	if block.Kind == shape.KindBytes {
		rest = shape.Bytes(rest.Size)
	}
	return e.list([]shape.Item{{Node: shape.Repeat(block, blocks, largeBlock*stride)}, {Offset: blocks * largeBlock * stride, Node: rest}})
}

// list keeps blocks of length zero, on which libraries have been wrong.
func (e element) list(items []shape.Item) *datatype.Type {
	t, plain := &datatype.Type{Kind: datatype.HIndexed}, e.datatype()
	var end int64
	for _, item := range items {
		length, old := item.Node.Size/int64(e), plain
		if !e.fitsOneCount(item.Node) {
			t.Kind, length, old = datatype.Struct, 1, e.of(item.Node)
		}
		if length == 0 {
			item.Offset = end // so that the displacements still ascend
		}
		t.Lengths, t.Places, t.Of = append(t.Lengths, length), append(t.Places, item.Offset), append(t.Of, old)
		end = item.Offset + item.Node.Hi
	}
	if t.Kind == datatype.HIndexed {
		t.Of = []*datatype.Type{plain}
	}
	return t
}

func (e element) array(n *shape.Node) *datatype.Type {
	a := n.Array
	if slices.Max(slices.Concat(a.Dims, a.Block)) > math.MaxInt32 {
		return e.of(n.Child)
	}
	old := e.of(shape.Bytes(a.Elem))
	if n.Kind == shape.KindSubarray {
		return old.Wrap(datatype.Type{Kind: datatype.Subarray, Sizes: a.Dims, Subsizes: a.Count, Starts: a.Start})
	}
	cyclic := slices.Repeat([]int64{datatype.DistributeCyclic}, len(a.Dims))
	return old.Wrap(datatype.Type{Kind: datatype.Darray, Rank: a.Rank, Sizes: a.Dims, Distributions: cyclic, Blocks: a.Block, Grid: a.Grid})
}
