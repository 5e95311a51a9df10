package model

import (
	"cmp"
	"math"
	"slices"

	"github.com/pfstest/pfstest/internal/history/extent"
	"github.com/pfstest/pfstest/internal/history/program"
)

const endless = math.MaxInt64

// Extent is bytes that each come from one of the sources. There are several
// where calls overlapped, and neither need have been whole.
type Extent struct {
	From, To int64
	Sources  []program.Source
}

// Content is extents in order, with zeros between them. It is never changed in place.
type Content []Extent

var zeros = []program.Source{{}}

// add appends an extent, joined to the last if it can be.
func (c Content) add(e Extent) Content {
	switch n := len(c); {
	case e.From >= e.To || slices.Equal(e.Sources, zeros):
		return c
	case n > 0 && c[n-1].To == e.From && slices.Equal(c[n-1].Sources, e.Sources):
		c[n-1].To = e.To
		return c
	}
	return append(c, e)
}

// at is the extent that holds a position, which may be a gap, from that position on.
func (c Content) at(position int64) Extent {
	i, _ := slices.BinarySearchFunc(c, position, func(e Extent, position int64) int { return cmp.Compare(e.To-1, position) })
	switch {
	case i == len(c):
		return Extent{position, endless, zeros}
	case c[i].From > position:
		return Extent{position, c[i].From, zeros}
	}
	return Extent{position, c[i].To, c[i].Sources}
}

// Between lists the extents of a range, with its gaps as extents of zeros.
func (c Content) Between(from, to int64) []Extent {
	var extents []Extent
	for from < to {
		e := c.at(from)
		e.To = min(e.To, to)
		extents, from = append(extents, e), e.To
	}
	return extents
}

// Bounds implements extent.Extent.
func (e Extent) Bounds() (from, to int64) { return e.From, e.To }

// Part implements extent.Extent.
func (e Extent) Part(from, to, by int64) Extent {
	if by != 0 {
		e.Sources = slices.Clone(e.Sources)
		for i, source := range e.Sources {
			if source.Step != 0 {
				e.Sources[i].Shift -= by
			}
		}
	}
	return Extent{from + by, to + by, e.Sources}
}

// copyOf appends a range of another content, moved by a distance.
func (c Content) copyOf(other Content, from, to, by int64) Content {
	for e := range extent.Range(other, from, to, by) {
		c = c.add(e)
	}
	return c
}

// Truncated is the content up to a size.
func (c Content) Truncated(size int64) Content {
	return make(Content, 0, len(c)+2).copyOf(c, 0, size, 0)
}

// With lays extents, which are in order, over the content.
func (c Content) With(extents ...Extent) Content {
	result := make(Content, 0, len(c)+len(extents)+1)
	for e := range extent.Overlay(c, extents) {
		result = result.add(e)
	}
	return result
}

// replacing is the content with so many bytes of another at an offset.
func (c Content) replacing(offset int64, other Content, from, length int64) Content {
	return c.Truncated(offset).copyOf(other, from, from+length, offset-from).copyOf(c, offset+length, endless, 0)
}

// view is what a file may hold. Its size lies between the two, which differ only after calls that raced, failed or never returned.
type view struct {
	content        Content
	size, mostSize int64
}

func (v *view) resize(size int64) { v.size, v.mostSize = size, size }

// or allows each byte, and the size, to be as in either view. With gaps, a byte that one of them lacks may be zero.
func (v view) or(other view, gaps bool) view {
	end, otherEnd := v.mostSize, other.mostSize
	if gaps {
		end, otherEnd = endless, endless
	}
	return view{either(v.content, end, other.content, otherEnd), min(v.size, other.size), max(v.mostSize, other.mostSize)}
}

// either allows each byte to be as in one content or the other. Past its end, a content has no say.
func either(a Content, endA int64, b Content, endB int64) Content {
	var result Content
	both := min(endA, endB)
	for from := int64(0); from < both; {
		x, y := a.at(from), b.at(from)
		sources := slices.Concat(x.Sources, y.Sources)
		slices.SortFunc(sources, func(a, b program.Source) int { return cmp.Or(a.Step-b.Step, cmp.Compare(a.Shift, b.Shift)) })
		e := Extent{from, min(x.To, y.To, both), slices.Compact(sources)}
		result, from = result.add(e), e.To
	}
	return result.copyOf(a, both, endA, 0).copyOf(b, both, endB, 0)
}

// explain finds the source of each byte that was read. If one has none, it returns its position.
func (c Content) explain(data program.Bytes, runs []program.Run) (exact Content, wrong int64, ok bool) {
	for _, run := range runs {
		for _, e := range c.Between(run.From, run.To) {
			if run.Bytes == nil && slices.Contains(e.Sources, run.Source) {
				exact = exact.add(Extent{e.From, e.To, []program.Source{run.Source}})
				continue
			}
			for x := e.From; x < e.To; x++ {
				i := slices.IndexFunc(e.Sources, func(s program.Source) bool { return data.At(s, x) == run.Seen(data, x) })
				if i < 0 {
					return nil, x, false
				}
				exact = exact.add(Extent{x, x + 1, e.Sources[i : i+1]})
			}
		}
	}
	return exact, 0, true
}
