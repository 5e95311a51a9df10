package spec

import (
	"fmt"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/history/pattern"
)

const (
	// workUnit is how much is generated or compared between signs of progress.
	workUnit = 4 * MiB
)

// Pattern is content for a whole file. Each byte follows from its offset, and
// differs from every other Pattern's there.
type Pattern struct{ p pattern.Pattern }

// Zeros is the content of a hole.
var Zeros Pattern

// Pattern returns one of the spec's patterns, numbered from 1 to 14. Use them
// in rising order, so that a report can call the lower ones older data.
func (r *Rank) Pattern(number int) Pattern {
	if number < 1 || number > pattern.MaxNumber {
		panic(fmt.Sprintf("pattern %d: the range is 1 to %d", number, pattern.MaxNumber))
	}
	return Pattern{pattern.Pattern{Key: r.key, Number: number}}
}

// FreshPattern returns patterns 1, 2 and so on, and starts again after the last.
func (r *Rank) FreshPattern() Pattern {
	r.patterns++
	return r.Pattern((r.patterns-1)%pattern.MaxNumber + 1)
}

// For returns the pattern's bytes at a view's pieces, packed in their order.
func (p Pattern) For(view collective.View) []byte {
	buf := make([]byte, view.Size())
	eachPart(view, buf, func(offset int64, part []byte) bool {
		p.p.Fill(part, offset)
		return true
	})
	return buf
}

// eachPart pairs a view's pieces with the packed bytes, cutting long ones to show progress.
func eachPart(view collective.View, packed []byte, visit func(offset int64, part []byte) (goOn bool)) {
	sinceTick := int64(0)
	for piece := range view.Pieces() {
		for done := int64(0); done < piece.Length; {
			n := min(piece.Length-done, workUnit)
			if !visit(piece.Offset+done, packed[:n]) {
				return
			}
			packed, done = packed[n:], done+n
			const costOfAPiece = 64
			if sinceTick += n + costOfAPiece; sinceTick >= workUnit {
				sinceTick = 0
				flight.Tick()
			}
		}
	}
}

func poisoned(size int64) []byte {
	buf := make([]byte, size)
	poison(buf)
	return buf
}

func poison(buf []byte) {
	if len(buf) > 0 {
		buf[0] = pattern.Poison
	}
	for done := 1; done < len(buf); done += copy(buf[done:], buf[:min(done, workUnit)]) {
		if done >= workUnit {
			flight.Tick()
		}
	}
}

// Data is bytes that were read, and where they came from. Hold checks it.
type Data struct {
	// Bytes is the view's pieces, packed in their order.
	Bytes []byte

	rank         *Rank
	name         string
	view         collective.View
	end          int64 // where a read met the end of the file, or noEnd
	throughLayer bool
	epoch        uint64 // at the end of the read, if that is known: the check may come much later
}

const noEnd = 1<<63 - 1

// Data wraps bytes that a spec got by its own means, such as a mapping, for Hold.
func (r *Rank) Data(name string, view collective.View, packed []byte) Data {
	return Data{Bytes: packed, rank: r, name: name, view: view, end: noEnd}
}
