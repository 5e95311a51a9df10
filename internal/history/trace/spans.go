package trace

import (
	"iter"
	"math"
	"slices"
	"sort"
)

const endless = math.MaxInt64

// spans gives each offset of a file a value. It holds the points at which that changes, in sorted chunks,
// since ten million must fit in memory and a tree's nodes would take three times as much.
type spans[V comparable] struct{ chunks [][]point[V] }

type point[V comparable] struct {
	at    int64
	value V
}

type extent struct{ from, to int64 }

const chunkPoints = 256

// seek returns the place after the last point at or before an offset.
func (s *spans[V]) seek(at int64) (chunk, i int) {
	chunk = max(sort.Search(len(s.chunks), func(c int) bool { return s.chunks[c][0].at > at })-1, 0)
	if len(s.chunks) == 0 {
		return 0, 0
	}
	points := s.chunks[chunk]
	return chunk, sort.Search(len(points), func(i int) bool { return points[i].at > at })
}

// within yields the parts of a range, those with the zero value too.
func (s *spans[V]) within(from, to int64) iter.Seq2[extent, V] {
	return func(yield func(extent, V) bool) {
		var value V
		chunk, i := s.seek(from)
		if i > 0 {
			value = s.chunks[chunk][i-1].value
		}
		for from < to {
			if chunk < len(s.chunks) && i == len(s.chunks[chunk]) {
				chunk, i = chunk+1, 0
			}
			next := point[V]{at: to}
			if chunk < len(s.chunks) {
				next = s.chunks[chunk][i]
			}
			if !yield(extent{from, min(next.at, to)}, value) {
				return
			}
			from, value, i = next.at, next.value, i+1
		}
	}
}

func (s *spans[V]) set(from, to int64, value V) {
	if from >= to {
		return
	} else if len(s.chunks) == 0 {
		s.chunks = [][]point[V]{{{from, value}, {at: to}}}
		return
	}
	var before, after V
	first, i := s.seek(from - 1)
	last, j := s.seek(to)
	if i > 0 {
		before = s.chunks[first][i-1].value
	}
	if j > 0 {
		after = s.chunks[last][j-1].value
	}
	fresh := make([]point[V], 0, 2)
	if value != before {
		fresh = append(fresh, point[V]{from, value})
	}
	if value != after {
		fresh = append(fresh, point[V]{to, after})
	}
	var points []point[V]
	if first == last {
		points = slices.Replace(s.chunks[first], i, j, fresh...)
	} else {
		points = slices.Concat(s.chunks[first][:i], fresh, s.chunks[last][j:])
	}
	switch half := len(points) / 2; {
	case len(points) == 0:
		s.chunks = slices.Delete(s.chunks, first, last+1)
	case len(points) >= chunkPoints:
		s.chunks = slices.Replace(s.chunks, first, last+1, slices.Clone(points[:half]), slices.Clone(points[half:]))
	case first == last:
		s.chunks[first] = points
	default:
		s.chunks = slices.Replace(s.chunks, first, last+1, points)
	}
}
