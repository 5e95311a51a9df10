package generate

import (
	"github.com/pfstest/pfstest/internal/engine/datatype"
	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
	"github.com/pfstest/pfstest/internal/explore/random"
)

// chunked stores an array in chunks, and builds each rank's types as HDF5 does: a struct
// of the chunks that its box meets, in the file and in the array that it holds in memory.
func (g grower) chunked(l layout, base int64) layout {
	if l.etype.Kind == datatype.Byte && g.OneIn(2) { // HDF5 passes an element as so many bytes
		g.unit = l.etype.Times(random.Pick[int64](g.Dice, 1, 2, 4, 8, 12))
		g.grain = mapOf(g.unit).Extent()
	}
	sizes, grid := g.shape(g.Ranks, g.units*int64(g.Ranks))
	if g.OneIn(2) && mapOf(g.unit).Size == g.grain { // real datasets have hundreds of rows
		sizes, grid = g.shapeWithRows(g.Ranks, g.Between(5000, 60000), 400)
	}
	chunk, counts := make([]int64, len(sizes)), make([]int64, len(sizes))
	chunks, chunkBytes := int64(1), g.grain
	for i, size := range sizes {
		chunk[i] = g.Between((size+3)/4, size)
		counts[i] = (size + chunk[i] - 1) / chunk[i]
		chunks, chunkBytes = chunks*counts[i], chunkBytes*chunk[i]
	}
	header, bounded := g.gap(16)*g.grain, g.OneIn(2)
	starts, subsizes := g.boxes(sizes, grid, g.Ranks)
	for rank := range g.Ranks {
		file, memory := &datatype.Type{Kind: datatype.Struct}, &datatype.Type{Kind: datatype.Struct}
		for n := range chunks {
			if inChunk, inBox, lengths := meeting(n, chunk, counts, starts[rank], subsizes[rank]); lengths != nil {
				addMember(file, g.hyperslab(chunk, inChunk, lengths), n*(header+chunkBytes))
				addMember(memory, g.hyperslab(subsizes[rank], inBox, lengths), 0)
			}
		}
		if bounded || !mapOf(file).Clear() {
			file = file.Resize(0, chunks*(header+chunkBytes))
		}
		l.views, l.arrays = append(l.views, mpiprog.Part{Rank: rank, Offset: base, Type: file}), append(l.arrays, memory)
		l.shares = append(l.shares, datatype.Piece{Length: mapOf(file).Size / mapOf(l.etype).Size})
	}
	l.end = base + chunks*(header+chunkBytes)
	return l
}

func addMember(to, member *datatype.Type, place int64) {
	to.Of, to.Lengths, to.Places = append(to.Of, member), append(to.Lengths, 1), append(to.Places, place)
}

// meeting finds the part of a box that lies in chunk n: where it starts in each, and its lengths. All are nil if there is none.
func meeting(n int64, chunk, counts, starts, subsizes []int64) (inChunk, inBox, lengths []int64) {
	inChunk, inBox, lengths = make([]int64, len(chunk)), make([]int64, len(chunk)), make([]int64, len(chunk))
	for i := len(chunk) - 1; i >= 0; i, n = i-1, n/counts[i] {
		corner := n % counts[i] * chunk[i]
		from, to := max(starts[i], corner), min(starts[i]+subsizes[i], corner+chunk[i])
		if from >= to {
			return nil, nil, nil
		}
		inChunk[i], inBox[i], lengths[i] = from-corner, from-starts[i], to-from
	}
	return inChunk, inBox, lengths
}

// hyperslab is a box of an array, by vectors nested once for each dimension.
func (g grower) hyperslab(sizes, starts, lengths []int64) *datatype.Type {
	t, rowBytes := g.unit, g.grain
	for i := len(sizes) - 1; i >= 0; i-- {
		if t = t.Wrap(datatype.Type{Kind: datatype.Vector, Count: 1, Length: lengths[i], Stride: 1}); starts[i] > 0 {
			t = t.At(starts[i] * rowBytes)
		}
		if rowBytes *= sizes[i]; lengths[i] < sizes[i] {
			t = t.Resize(0, rowBytes)
		}
	}
	return t
}
