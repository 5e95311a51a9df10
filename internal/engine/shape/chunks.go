package shape

import (
	"fmt"
	"slices"
)

// Slab is a hyperslab. A nil Stride or Block means ones.
type Slab struct {
	Start, Stride, Count, Block []int64
}

func (s Slab) sets(dims []int64) ([]indexSet, error) {
	n := len(dims)
	if len(s.Start) != n || len(s.Count) != n || (s.Stride != nil && len(s.Stride) != n) || (s.Block != nil && len(s.Block) != n) {
		return nil, fmt.Errorf("selection %+v does not have the %d dimensions of the array", s, n)
	}
	sets := make([]indexSet, n)
	for d := range sets {
		c := indexSet{s.Start[d], 1, s.Count[d], 1}
		if s.Stride != nil {
			c.stride = s.Stride[d]
		}
		if s.Block != nil {
			c.block = s.Block[d]
		}
		if err := c.check(dims[d]); err != nil {
			return nil, fmt.Errorf("dimension %d of selection %+v: %w", d, s, err)
		}
		sets[d] = c
	}
	return sets, nil
}

func (c indexSet) check(dim int64) error {
	switch {
	case min(c.start, c.stride, c.count, c.block) < 0:
		return fmt.Errorf("%d is negative", min(c.start, c.stride, c.count, c.block))
	case c.count == 0 || c.block == 0:
		return nil
	case c.count > 1 && c.stride < c.block:
		return fmt.Errorf("blocks of %d overlap at stride %d", c.block, c.stride)
	}
	if span, fits := mulAdd(c.count-1, c.stride, c.block); !fits || span > dim-c.start {
		return fmt.Errorf("it ends beyond the array's %d elements", dim)
	}
	return nil
}

// Dataset is a row-major array cut into chunks; see collective.Dataset.
type Dataset struct {
	Offset, ElemSize int64
	Dims, Chunk      []int64
	ChunkOffsets     []int64
}

// Grid returns the shape of a chunk, and how many there are along each dimension.
func (d Dataset) Grid() (chunk, counts []int64, err error) {
	if err := whole(d.ElemSize, d.Dims).Err; err != nil {
		return nil, nil, err
	}
	if chunk = d.Chunk; chunk == nil {
		for _, dim := range d.Dims {
			chunk = append(chunk, max(1, dim))
		}
	}
	if len(chunk) != len(d.Dims) || slices.Min(chunk) < 1 {
		return nil, nil, fmt.Errorf("chunk shape %v does not suit dimensions %v", chunk, d.Dims)
	}
	one := whole(d.ElemSize, chunk)
	if one.Err != nil {
		return nil, nil, one.Err
	}
	for i, dim := range d.Dims {
		counts = append(counts, (dim+chunk[i]-1)/chunk[i])
	}
	return chunk, counts, At(d.Offset, whole(one.Size, counts)).Err
}

// Chunks returns the number of chunks and the bytes in one, or zeros if the
// dataset is invalid.
func (d Dataset) Chunks() (count, size int64) {
	chunk, counts, err := d.Grid()
	if err != nil {
		return 0, 0
	}
	return whole(1, counts).Size, whole(d.ElemSize, chunk).Size
}

// Part is what a selection takes from one chunk.
type Part struct {
	Chunk  int64 // row-major number of the chunk
	File   Item
	Memory Item // where those bytes are in the selection as a row-major array
}

// Parts cuts a selection along the chunks, in the order of their numbers.
// Chunks that are selected alike share their nodes.
func (d Dataset) Parts(s Slab) ([]Part, error) {
	chunk, counts, err := d.Grid()
	if err != nil {
		return nil, err
	}
	sets, err := s.sets(d.Dims)
	if err != nil {
		return nil, err
	}
	total, size := d.Chunks()
	if d.ChunkOffsets != nil && int64(len(d.ChunkOffsets)) != total {
		return nil, fmt.Errorf("%d chunk offsets for %d chunks", len(d.ChunkOffsets), total)
	}
	elem := Item{Node: Bytes(d.ElemSize)}
	parts := []Part{{File: elem, Memory: elem}}
	a := axis{chunkPitch: 1, filePitch: d.ElemSize, memoryPitch: d.ElemSize}
	for i := len(sets) - 1; i >= 0; i-- {
		parts = a.extend(parts, sets[i], chunk[i])
		a = axis{a.chunkPitch * counts[i], a.filePitch * chunk[i], a.memoryPitch * sets[i].below(d.Dims[i])}
	}
	for i := range parts {
		p := &parts[i]
		p.File.Offset = d.Offset + p.Chunk*size
		if d.ChunkOffsets != nil {
			p.File.Offset = d.Offset + d.ChunkOffsets[p.Chunk]
		}
	}
	return parts, nil
}

// axis holds what one step along a dimension adds to each kind of position.
type axis struct{ chunkPitch, filePitch, memoryPitch int64 }

// extend puts one more dimension, cut into chunks of the given edge, around the
// parts of the inner dimensions.
func (a axis) extend(inner []Part, c indexSet, edge int64) []Part {
	var (
		parts    []Part
		previous []Run
		shared   map[*Node][2]*Node
	)
	for done, total := int64(0), c.count*c.block; done < total; {
		k := c.nth(done) / edge
		indices := c.within(k*edge, (k+1)*edge)
		taken := c.below((k+1)*edge) - done
		if !slices.Equal(indices, previous) {
			previous, shared = indices, map[*Node][2]*Node{}
		}
		for _, in := range inner {
			nodes, ok := shared[in.File.Node]
			if !ok {
				nodes = [2]*Node{spread(in.File.Node, indices, a.filePitch), Repeat(in.Memory.Node, taken, a.memoryPitch)}
				shared[in.File.Node] = nodes
			}
			parts = append(parts, Part{
				Chunk:  in.Chunk + k*a.chunkPitch,
				File:   Item{Node: nodes[0]},
				Memory: Item{in.Memory.Offset + done*a.memoryPitch, nodes[1]},
			})
		}
		done += taken
	}
	return parts
}
