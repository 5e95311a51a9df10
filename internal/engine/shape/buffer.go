package shape

import (
	"slices"
	"sort"
)

// Buffer is the program's side of a transfer. If its data is not packed, it is
// packed a run at a time, so that no copy of the whole is made.
type Buffer struct {
	Bytes  []byte
	Layout *Node // where in Bytes the data lies; nil if it is packed

	staged []byte
	places []Run
}

// From calls fn with a run of the file and packed data to take its bytes from.
func (b *Buffer) From(r Run, fn func(r Run, data []byte)) {
	if b.Layout == nil {
		fn(r, b.Bytes)
		return
	}
	length := r.Size() + (r.Count-1)*r.Skip
	b.places = b.Layout.holding(b.places[:0], 0, -r.Pos, length)
	b.staged = slices.Grow(b.staged[:0], int(length))[:length]
	for _, place := range b.places {
		place.Gather(b.Bytes, 0, b.staged)
	}
	r.Pos = 0
	fn(r, b.staged)
}

// Into is From for an fn that changes the data.
func (b *Buffer) Into(r Run, fn func(r Run, data []byte)) {
	b.From(r, fn)
	for _, place := range b.places {
		place.Scatter(b.Bytes, 0, b.staged)
	}
}

// GatherBelow calls the package's GatherBelow with the buffer as the destination.
func (b *Buffer) GatherBelow(runs []Run, end int64, image []byte, base int64) (n int64) {
	for _, r := range runs {
		b.Into(r, func(r Run, data []byte) { n += GatherBelow([]Run{r}, end, image, base, data) })
	}
	return n
}

// holding appends the runs that hold the data in [0, length), for a node whose own
// data starts at pos.
func (n *Node) holding(runs []Run, origin, pos, length int64) []Run {
	switch {
	case n.Size == 0 || pos >= length || pos+n.Size <= 0:
	case n.flat.Count > 0:
		r := n.flatAt(origin, pos)
		runs = r.Clip(runs, r.nth(max(0, -pos)), r.nth(min(n.Size, length-pos)-1)+1)
	case n.Kind == KindRepeat:
		for i := max(0, -pos) / n.Child.Size; i < n.Count && pos+i*n.Child.Size < length; i++ {
			runs = n.Child.holding(runs, origin+i*n.Stride, pos+i*n.Child.Size, length)
		}
	case n.Kind == KindList:
		starts := n.itemStarts()
		first := sort.Search(len(n.Items), func(i int) bool { return pos+starts[i+1] > 0 })
		for i := first; i < len(n.Items) && pos+starts[i] < length; i++ {
			runs = n.Items[i].Node.holding(runs, origin+n.Items[i].Offset, pos+starts[i], length)
		}
	default:
		runs = n.Child.holding(runs, origin, pos, length)
	}
	return runs
}

// itemStarts returns where each item's data starts, and then the list's size.
func (n *Node) itemStarts() []int64 {
	n.startsOnce.Do(func() {
		n.starts = make([]int64, len(n.Items)+1)
		for i, it := range n.Items {
			n.starts[i+1] = n.starts[i] + it.Node.Size
		}
	})
	return n.starts
}
