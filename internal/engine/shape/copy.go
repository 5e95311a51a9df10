package shape

import "unsafe"

// Scatter copies a run's pieces from the data into an image of the file that
// starts at the offset base.
func (r Run) Scatter(image []byte, base int64, data []byte) {
	move(image[r.Off-base:r.End()-base], r.Stride, r.in(data), r.Len+r.Skip, r)
}

// Gather is the reverse of Scatter.
func (r Run) Gather(image []byte, base int64, data []byte) {
	move(r.in(data), r.Len+r.Skip, image[r.Off-base:r.End()-base], r.Stride, r)
}

// Pack copies a run's pieces from the data to the start of packed.
func (r Run) Pack(packed, data []byte) {
	if r.Skip == 0 {
		copy(packed, r.in(data))
		return
	}
	move(packed[:r.Size()], r.Len, r.in(data), r.Len+r.Skip, r)
}

// Unpack is the reverse of Pack.
func (r Run) Unpack(packed, data []byte) {
	if r.Skip == 0 {
		copy(r.in(data), packed)
		return
	}
	move(r.in(data), r.Len+r.Skip, packed[:r.Size()], r.Len, r)
}

// Piece returns the data of one piece.
func (r Run) Piece(i int64, data []byte) []byte { return data[r.Pos+i*(r.Len+r.Skip):][:r.Len] }

func (r Run) in(data []byte) []byte { return data[r.Pos : r.Pos+r.Size()+(r.Count-1)*r.Skip] }

// move needs slices that hold exactly the run: it checks no bounds. A call to
// copy costs more than moving a small piece, so common sizes get a loop each.
func move(to []byte, toStep int64, from []byte, fromStep int64, r Run) {
	switch r.Len {
	case 1:
		moveFixed[[1]byte](to, toStep, from, fromStep, r.Count)
	case 4:
		moveFixed[[4]byte](to, toStep, from, fromStep, r.Count)
	case 8:
		moveFixed[[8]byte](to, toStep, from, fromStep, r.Count)
	case 16:
		moveFixed[[16]byte](to, toStep, from, fromStep, r.Count)
	case 32:
		moveFixed[[32]byte](to, toStep, from, fromStep, r.Count)
	case 64:
		moveFixed[[64]byte](to, toStep, from, fromStep, r.Count)
	default:
		for i := range r.Count {
			copy(to[i*toStep:][:r.Len], from[i*fromStep:])
		}
	}
}

func moveFixed[Piece any](to []byte, toStep int64, from []byte, fromStep, count int64) {
	dst, src := unsafe.Pointer(&to[0]), unsafe.Pointer(&from[0])
	for i := range count {
		piece := *(*Piece)(unsafe.Add(src, i*fromStep)) // without it, the compiler fears an overlap and calls memmove
		*(*Piece)(unsafe.Add(dst, i*toStep)) = piece
	}
}

// GatherBelow is Gather for the bytes that lie before an offset, such as the end
// of the file. It returns how many those are.
func GatherBelow(runs []Run, end int64, image []byte, base int64, data []byte) (n int64) {
	for _, r := range runs {
		if r.End() <= end {
			r.Gather(image, base, data)
			n += r.Size()
		} else if r.Off < end {
			n += GatherBelow(r.Clip(nil, r.Off, end), end, image, base, data)
		}
	}
	return n
}
