package task

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/internal/words"
)

// The kinds of Pattern.
const (
	Contiguous  = "contiguous"
	Interleaved = "interleaved"
	Tiles       = "tiles"
	Chunked     = "chunked"
)

// All stands for every kind.
const All = "all"

// Kinds lists the kinds of Pattern.
func Kinds() []string { return []string{Contiguous, Interleaved, Tiles, Chunked} }

// Pattern is a way for ranks to share out a file. In each, all ranks have the same
// number of bytes, and together they leave no gap.
type Pattern struct {
	// Kind is the pattern's name.
	Kind string `json:"pattern"`
	// Piece is the size of a piece in bytes, for the interleaved pattern.
	Piece int64 `json:"piece,omitempty"`
}

func (p Pattern) String() string {
	if p.Kind == Interleaved {
		return p.Kind + " " + words.Bytes(p.Piece)
	}
	return p.Kind
}

// Patterns returns the patterns of some kinds, or of all. With no size of piece,
// Interleaved stands for three patterns.
func Patterns(kinds []string, piece int64) (all []Pattern, err error) {
	if len(kinds) == 1 && strings.EqualFold(strings.TrimSpace(kinds[0]), All) {
		kinds = nil
	}
	switch {
	case len(kinds) == 0 && piece > 0:
		kinds = []string{Interleaved}
	case len(kinds) == 0:
		kinds = Kinds()
	}
	interleaved := false
	for _, kind := range kinds {
		switch kind = strings.ToLower(strings.TrimSpace(kind)); {
		case !slices.Contains(Kinds(), kind):
			return nil, fmt.Errorf("unknown pattern %q: the patterns are %s", kind, strings.Join(Kinds(), ", "))
		case kind != Interleaved:
			all = append(all, Pattern{Kind: kind})
		case piece == 0:
			all = append(all, Pattern{kind, 64}, Pattern{kind, 4 << 10}, Pattern{kind, 1 << 20})
		default:
			all, interleaved = append(all, Pattern{kind, piece}), true
		}
	}
	if piece > 0 && !interleaved {
		return nil, fmt.Errorf("a piece size is only for the pattern %s", Interleaved)
	}
	return all, nil
}

const (
	largestSize = 64 << 30
	element     = 8
	// Columns are dealt out in blocks that do not line up with the chunks.
	chunkEdge, columnBlock, blocksPerRank = 256, 96, 8
	rowPerRank                            = columnBlock * blocksPerRank * element
)

// Smallest returns the least size per rank that the pattern can have.
func (p Pattern) Smallest() int64 {
	return map[string]int64{Contiguous: 1, Interleaved: p.Piece, Tiles: element, Chunked: rowPerRank}[p.Kind]
}

// Check refuses a size per rank that the pattern cannot have.
func (p Pattern) Check(size int64) error {
	if size < p.Smallest() || size > largestSize {
		return fmt.Errorf("%v needs a size from %s to %s for each rank", p, words.Bytes(p.Smallest()), words.Bytes(largestSize))
	}
	return nil
}

// View returns a rank's part: size bytes, rounded down to fit the pattern.
func (p Pattern) View(rank, ranks int, size int64) collective.View {
	r, n := int64(rank), int64(ranks)
	switch p.Kind {
	case Interleaved:
		return collective.Strided(r*p.Piece, p.Piece, n*p.Piece, size/p.Piece)
	case Tiles:
		return tile(r, n, size/element)
	case Chunked:
		rows := size / rowPerRank
		height := min(rows, chunkEdge)
		rows -= rows % height
		d := collective.Dataset{ElemSize: element, Dims: []int64{rows, n * columnBlock * blocksPerRank}, Chunk: []int64{height, chunkEdge}}
		return d.Select(collective.Hyperslab{
			Start: []int64{0, r * columnBlock}, Stride: []int64{1, n * columnBlock},
			Count: []int64{rows, blocksPerRank}, Block: []int64{1, columnBlock},
		})
	}
	return collective.Contiguous(r*size, size)
}

// tile cuts a 3-D array into near cubes. The fastest dimension is cut first, so
// that even two ranks interleave.
func tile(rank, ranks, elements int64) collective.View {
	edge := int64(1) << (bits.Len64(uint64(elements)) / 3)
	count, grid := []int64{elements / edge / edge, edge, edge}, []int64{1, 1, 1}
	for factor, rest := int64(2), ranks; rest > 1; factor++ {
		for ; rest%factor == 0; rest /= factor {
			grid[slices.Index(grid, slices.Min(grid))] *= factor
		}
	}
	slices.Sort(grid)
	dims, start := make([]int64, 3), make([]int64, 3)
	for d := 2; d >= 0; d-- {
		dims[d], start[d], rank = grid[d]*count[d], rank%grid[d]*count[d], rank/grid[d]
	}
	return collective.Subarray(0, element, dims, start, count)
}
