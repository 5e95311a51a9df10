package suites

import (
	"iter"
	"slices"

	"github.com/pfstest/pfstest/collective"
	. "github.com/pfstest/pfstest/spec"
)

// contents knows which write each element of a small file or dataset is from.
type contents struct {
	origin, elemSize int64
	patterns         []Pattern // of each write, after Zeros
	from             []uint8   // by element, an index into patterns
}

func newContents(origin, elemSize, elements int64) *contents {
	return &contents{origin, elemSize, []Pattern{Zeros}, make([]uint8, elements)}
}

// between is the elements from start up to end.
func (c *contents) between(start, end int64) collective.View {
	return between(c.origin+start*c.elemSize, c.origin+end*c.elemSize)
}

func (c *contents) writesOf(piece collective.Piece) []uint8 {
	return c.from[(piece.Offset-c.origin)/c.elemSize:][:piece.Length/c.elemSize]
}

// forget makes a hole.
func (c *contents) forget(view collective.View) {
	for piece := range view.Pieces() {
		clear(c.writesOf(piece))
	}
}

func (c *contents) write(p Pattern, views ...collective.View) {
	for _, view := range views {
		for piece := range view.Pieces() {
			for i, writes := 0, c.writesOf(piece); i < len(writes); i++ {
				writes[i] = uint8(len(c.patterns))
			}
		}
	}
	c.patterns = append(c.patterns, p)
}

// split yields the data once for each write, the latest first and the holes last. Hold
// takes one pattern, so the bytes of the other writes are made to fit it.
func (c *contents) split(view collective.View, data Data) iter.Seq2[Pattern, Data] {
	return func(yield func(Pattern, Data) bool) {
		for write, p := range slices.Backward(c.patterns) {
			part, at := data, int64(0)
			part.Bytes = p.For(view)
			for piece := range view.Pieces() {
				for _, from := range c.writesOf(piece) {
					if int(from) == write {
						copy(part.Bytes[at:], data.Bytes[at:at+c.elemSize])
					}
					at += c.elemSize
				}
			}
			if !yield(p, part) {
				return
			}
		}
	}
}
