package twophase

import (
	"encoding/binary"
	"slices"

	"github.com/pfstest/pfstest/internal/engine/shape"
	"github.com/pfstest/pfstest/internal/messaging/direct"
)

// leastVectored is the mean size of piece from which the kernel copies pieces as cheaply as we pack them.
const leastVectored = 1 << 10

// places lists where the runs' bytes lie in the program's buffer. It reports false if packing them costs less.
func (t *transfer) places(v direct.Vector, runs []shape.Run) (_ direct.Vector, ok bool) {
	var pieces, size int64
	for _, r := range runs {
		if pieces, size = pieces+1, size+r.Size(); r.Skip > 0 {
			pieces += r.Count - 1
		}
	}
	if t.Data.Layout != nil || size < pieces*leastVectored {
		return v, false
	}
	for _, r := range runs {
		if r.Skip == 0 {
			r.Len, r.Count = r.Size(), 1
		}
		for i := range r.Count {
			v = v.Add(r.Piece(i, t.Data.Bytes))
		}
	}
	return v, true
}

// pack appends the runs' bytes from the program's buffer.
func (t *transfer) pack(b []byte, runs []shape.Run) []byte {
	for _, r := range runs {
		var packed []byte
		b, packed = extend(b, r.Size())
		t.Data.From(r, func(r shape.Run, data []byte) { r.Pack(packed, data) })
	}
	return b
}

// unpack is the reverse of pack.
func (t *transfer) unpack(b []byte, runs []shape.Run) {
	for _, r := range runs {
		t.Data.Into(r, func(r shape.Run, data []byte) { r.Unpack(b[:r.Size()], data) })
		b = b[r.Size():]
	}
}

// below returns the parts of runs that lie before the end of the file, and their size.
func below(runs []shape.Run, end int64) (_ []shape.Run, size int64) {
	bounds, size := shape.Bounds(runs)
	if bounds.Hi <= end {
		return runs, size
	}
	var clipped []shape.Run
	for _, r := range runs {
		clipped = r.Clip(clipped, 0, end)
	}
	_, size = shape.Bounds(clipped)
	return clipped, size
}

// appendRuns describes runs by their place in a window, without their place in the data.
func appendRuns(b []byte, base int64, runs []shape.Run) []byte {
	b = appendNumber(b, int64(len(runs)))
	for _, r := range runs {
		b = appendNumber(appendNumber(appendNumber(b, r.Off-base), r.Len), r.Count)
		if r.Count > 1 {
			b = appendNumber(b, r.Stride)
		}
	}
	return b
}

func appendNumber(b []byte, n int64) []byte { return binary.AppendUvarint(b, uint64(n)) }

// message is the unread part of a parcel.
type message []byte

func (m *message) number() int64 {
	n, length := binary.Uvarint(*m)
	*m = (*m)[length:]
	return int64(n)
}

// runs appends what appendRuns wrote, placed as if their data were packed in order.
func (m *message) runs(runs []shape.Run, base int64) []shape.Run {
	var pos int64
	for range m.number() {
		r := shape.Run{Off: base + m.number(), Len: m.number(), Count: m.number(), Pos: pos}
		if r.Count > 1 {
			r.Stride = m.number()
		}
		runs, pos = append(runs, r), pos+r.Size()
	}
	return runs
}

// extend lengthens b by n bytes, and returns those too.
func extend(b []byte, n int64) (longer, added []byte) {
	longer = slices.Grow(b, int(n))[:len(b)+int(n)]
	return longer, longer[len(b):]
}
