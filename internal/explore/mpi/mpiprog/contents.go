package mpiprog

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/pfstest/pfstest/internal/engine/datatype"
	"github.com/pfstest/pfstest/internal/history/extent"
	"github.com/pfstest/pfstest/internal/history/pattern"
)

// Untouched, as the start of a run, stands for the poison that fills a buffer before a read.
const Untouched = -1

// Run is a range that holds pattern.Sequence from index From on.
type Run struct {
	datatype.Piece
	From int64
	// Swap is XORed into each index, which turns the bytes of each element round.
	Swap int64
}

// Byte is what the run holds at an offset.
func (r Run) Byte(offset int64) byte {
	if r.From == Untouched {
		return pattern.Poison
	}
	return pattern.Sequence((r.From + offset - r.Offset) ^ r.Swap)
}

// Fill writes what the run holds from an offset on.
func (r Run) Fill(buf []byte, offset int64) {
	filled := min(len(buf), 8*pattern.Period) // the period of a run that is swapped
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
		if i == 8*pattern.Period && bytes.Equal(data[i:], data[:len(data)-i]) {
			break
		} else if data[i] != r.Byte(offset+int64(i)) {
			return i
		}
	}
	return len(data)
}

// Bounds implements extent.Extent.
func (r Run) Bounds() (from, to int64) { return r.Offset, r.End() }

// Part implements extent.Extent.
func (r Run) Part(from, to, by int64) Run {
	return Run{datatype.Piece{Offset: from + by, Length: to - from}, r.From + from - r.Offset, r.Swap}
}

// contents is the bytes that have a defined value, in order. MPI leaves holes undefined.
type contents []Run

// copyTo returns what the target's pieces hold once the source's have been copied there.
func (c contents) copyTo(target, source []datatype.Piece, swap int64) (copied contents) {
	var inTarget, inSource int64
	for len(target) > 0 && len(source) > 0 {
		from, length := source[0].Offset+inSource, min(target[0].Length-inTarget, source[0].Length-inSource)
		copied = slices.AppendSeq(copied, extent.Range(c, from, from+length, target[0].Offset+inTarget-from))
		if inTarget += length; inTarget == target[0].Length {
			target, inTarget = target[1:], 0
		}
		if inSource += length; inSource == source[0].Length {
			source, inSource = source[1:], 0
		}
	}
	for i, r := range copied { // Turned round, a part of a number would lie elsewhere, so only whole ones are followed.
		copied[i] = r.Part((r.Offset+swap)&^swap, r.End()&^swap, 0)
		copied[i].Swap ^= swap
	}
	return slices.DeleteFunc(copied, func(r Run) bool { return r.Length <= 0 }).sorted()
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
