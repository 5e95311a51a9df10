package program

import (
	"math/bits"
	"slices"
)

func (c *candidates) fewerBytes(wrongOffset int64) {
	c.lowerTogether()
	for i, s := range c.p.Steps {
		if s.Call == Fill { // It keeps a margin, since the room on a volume varies.
			if s.Count /= 2; s.Count > 0 {
				c.replace(i, s)
			}
			continue
		}
		if s.Call.Class() == Reads && wrongOffset >= 0 {
			c.cut(i, wrongOffset, wrongOffset+1)
			c.cut(i, wrongOffset/page*page, wrongOffset/page*page+page)
		}
		c.fewerPieces(i)
		if from, to := s.Span(); s.Call.Uses(HasOffset) && s.Length > 1 {
			// The roundest offset in the range is the likeliest boundary.
			boundary := to &^ (1<<(bits.Len64(uint64(from^to))-1) - 1)
			for _, part := range [][2]int64{
				{boundary, boundary + 1}, {boundary - 1, boundary + 1}, {boundary - page, boundary + page}, {from, boundary + 1},
				{to - 1, to}, {boundary, to}, {from + (to-from)/2/page*page, to},
			} {
				c.cut(i, part[0], part[1])
			}
		}
		for _, field := range []func(*Step) *int64{
			func(s *Step) *int64 { return &s.Length }, func(s *Step) *int64 { return &s.Offset },
			func(s *Step) *int64 { return &s.FromOffset }, func(s *Step) *int64 { return &s.Value },
		} {
			for _, n := range below(*field(&s)) {
				less := s
				if *field(&less) = n; s.Stride == s.Length {
					less.Stride = less.Length
				}
				if s.Call != Chmod && s.Call != SetMtime && s.Call != GetXattr && s.Call.Class() != Processes {
					c.replace(i, less)
				}
			}
		}
	}
}

// below lists smaller numbers, which are also rounder.
func below(n int64) []int64 {
	if n <= 0 {
		return nil
	}
	power := int64(1) << (bits.Len64(uint64(n)) - 1)
	all := []int64{0, 1, page, power / 16, power / 2, power/2 + 1, power, power + 1, n & (n - 1)}
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(m int64) bool { return m >= n })
}

// cut offers a transfer as one piece, of part of its range.
func (c *candidates) cut(i int, from, to int64) {
	s := c.p.Steps[i]
	if lowest, end := s.Span(); lowest <= from && from < to && to <= end && to-from < s.Bytes() {
		s.Offset, s.Length, s.Count = from, to-from, 0
		c.replace(i, s)
	}
}

func (c *candidates) fewerPieces(i int) {
	s := c.p.Steps[i]
	if s.Count <= 1 {
		return
	}
	for _, count := range append(below(s.Count), s.Count-1-s.Count/32) {
		first, last := s, s
		first.Count, last.Count, last.Offset = count, count, s.Offset+(s.Count-count)*s.Stride
		if count > 0 {
			c.replace(i, first)
			c.replace(i, last)
		}
	}
	if s.Stride == s.Length || !s.Call.Uses(HasOffset) {
		s.Length, s.Count = s.Bytes(), 0
		c.replace(i, s)
	}
}

// lowerTogether moves or scales all the steps, so that those which meet still do.
func (c *candidates) lowerTogether() {
	var offsets []int64
	for _, s := range c.p.Steps {
		offsets = append(offsets, s.Offset)
	}
	slices.Sort(offsets)
	for _, lowest := range slices.Compact(offsets) {
		for _, by := range []int64{lowest, lowest / page * page, 1 << bits.Len64(uint64(lowest)) / 4} {
			c.edit(func(_ int, s *Step) {
				if s.Offset >= lowest {
					s.Offset -= by
				}
			})
		}
	}
	for _, length := range []int64{1, page} {
		c.edit(func(_ int, s *Step) {
			if s.Count <= 1 && (s.Call.Class() == Writes || s.Call.Class() == Reads) {
				s.Length = min(s.Length, length)
			}
		})
	}
	c.edit(func(_ int, s *Step) {
		if s.Call != Fill {
			s.Offset, s.Length, s.Stride = s.Offset/2, (s.Length+1)/2, s.Stride/max(s.Length, 1)*((s.Length+1)/2)
		}
	})
}
