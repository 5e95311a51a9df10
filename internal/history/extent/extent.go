// Package extent cuts and overlays the lists in which models keep what a file holds.
// A list is in order, its extents do not overlap, and it is never changed in place.
package extent

import (
	"iter"
	"math"
	"sort"
)

// Extent is a range of bytes, and whatever a model knows of them.
type Extent[E any] interface {
	Bounds() (from, to int64)
	// Part is the same data within narrower bounds, and then moved by so many bytes.
	Part(from, to, by int64) E
}

// Range yields what a list holds between two offsets, moved by so many bytes.
func Range[E Extent[E]](list []E, from, to, by int64) iter.Seq[E] {
	return func(yield func(E) bool) {
		first := sort.Search(len(list), func(i int) bool { _, end := list[i].Bounds(); return end > from })
		for _, e := range list[first:] {
			start, end := e.Bounds()
			if start, end = max(start, from), min(end, to); start >= to || start < end && !yield(e.Part(start, end, by)) {
				return
			}
		}
	}
}

// Overlay yields the newer extents, and between them what is left of the older.
func Overlay[E Extent[E]](older, newer []E) iter.Seq[E] {
	return func(yield func(E) bool) {
		keep := func(from, to int64) bool {
			for e := range Range(older, from, to, 0) {
				if !yield(e) {
					return false
				}
			}
			return true
		}
		var done int64
		for _, e := range newer {
			start, end := e.Bounds()
			if !keep(done, start) || start < end && !yield(e) {
				return
			}
			done = end
		}
		keep(done, math.MaxInt64)
	}
}
