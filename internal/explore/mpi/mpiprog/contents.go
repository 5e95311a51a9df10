package mpiprog

import (
	"bytes"
	"cmp"
	"slices"
	"sort"

	"github.com/pfstest/pfstest/internal/engine/datatype"
)

// All data is cut from one endless sequence, whose byte i is 1 + i%Period. That
// takes one line of a reproducer, and no power of two is a multiple of the period.
const (
	Period = 251
	// Poison fills a buffer before a read.
	Poison = 0xFD
	// Untouched, as the start of a run, stands for poison.
	Untouched = -1
)

// Run is a range that holds the sequence from index From on.
type Run struct {
	datatype.Piece
	From int64
	// Swap is XORed into each index, which turns the bytes of each element round.
	Swap int64
}

// Byte is what the run holds at an offset.
func (r Run) Byte(offset int64) byte {
	if r.From == Untouched {
		return Poison
	}
	return byte(1 + ((r.From+offset-r.Offset)^r.Swap)%Period)
}

// Fill writes what the run holds from an offset on.
func (r Run) Fill(buf []byte, offset int64) {
	filled := min(len(buf), 8*Period) // the period of a run that is swapped
	for i := range filled {
		buf[i] = r.Byte(offset + int64(i))
	}
	for filled < len(buf) {
		filled += copy(buf[filled:], buf[:filled])
	}
}

// Matching is how many of data's first bytes are the run's from an offset on.
func (r Run) Matching(data []byte, offset int64) int {
	for i := range data {
		if i == 8*Period && bytes.Equal(data[i:], data[:len(data)-i]) {
			break
		} else if data[i] != r.Byte(offset+int64(i)) {
			return i
		}
	}
	return len(data)
}

func (r Run) cut(from, to int64) Run {
	from, to = max(from, r.Offset), min(to, r.End())
	return Run{datatype.Piece{Offset: from, Length: to - from}, r.From + from - r.Offset, r.Swap}
}

// contents is the bytes that have a defined value, in order. MPI leaves holes undefined.
type contents []Run

// appendRange adds what c holds in a range, moved by so many bytes.
func (c contents) appendRange(runs contents, from, to, by int64) contents {
	first := sort.Search(len(c), func(i int) bool { return c[i].End() > from })
	for i := first; i < len(c) && c[i].Offset < to && from < to; i++ {
		run := c[i].cut(from, to)
		run.Offset += by
		runs = append(runs, run)
	}
	return runs
}

// overwrite returns c with newer data laid over it.
func (c contents) overwrite(newer contents) contents {
	merged, at := make(contents, 0, len(c)+2*len(newer)), int64(0)
	for _, run := range newer {
		merged, at = append(c.appendRange(merged, at, run.Offset, 0), run), run.End()
	}
	return c.appendRange(merged, at, endless, 0)
}

// copyTo returns what the target's pieces hold once the source's have been copied there.
func (c contents) copyTo(target, source []datatype.Piece, swap int64) (copied contents) {
	var inTarget, inSource int64
	for len(target) > 0 && len(source) > 0 {
		from, length := source[0].Offset+inSource, min(target[0].Length-inTarget, source[0].Length-inSource)
		copied = c.appendRange(copied, from, from+length, target[0].Offset+inTarget-from)
		if inTarget += length; inTarget == target[0].Length {
			target, inTarget = target[1:], 0
		}
		if inSource += length; inSource == source[0].Length {
			source, inSource = source[1:], 0
		}
	}
	for i := range copied {
		copied[i].Swap ^= swap
	}
	return copied.sorted()
}

func (c contents) sorted() contents {
	slices.SortFunc(c, func(a, b Run) int { return cmp.Compare(a.Offset, b.Offset) })
	return c
}

// gaps is the runs of a buffer that lie outside the pieces, which must be in order.
func gaps(buffer datatype.Piece, pieces []datatype.Piece) (runs contents) {
	at := buffer.Offset
	for _, p := range append(slices.Clip(pieces), datatype.Piece{Offset: buffer.End()}) {
		if p.Offset > at {
			runs = append(runs, Run{Piece: datatype.Piece{Offset: at, Length: p.Offset - at}, From: Untouched})
		}
		at = p.End()
	}
	return runs
}

// overlap reports whether two lists share a byte. Each must be in the order of its pieces' starts.
func overlap(a, b []datatype.Piece) bool {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0].End() <= b[0].Offset:
			a = a[1:]
		case b[0].End() <= a[0].Offset:
			b = b[1:]
		default:
			return true
		}
	}
	return false
}
