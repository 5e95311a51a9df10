package program

import (
	"math/bits"
	"slices"
)

const (
	// Only whole runs of steps are taken out of a program that is longer than this.
	fewSteps = 32
	page     = 4096
)

// candidates collects programs that are one change simpler than p.
type candidates struct {
	p   Program
	all []Program
}

// Smaller lists programs that are each one change simpler, the boldest first. Some
// may not be valid. The step that went wrong, and the offset of its first wrong byte, may be -1.
func (p Program) Smaller(wrongStep int, wrongOffset int64) []Program {
	c := &candidates{p: p}
	if phases := p.Phases(); wrongStep >= 0 {
		last := phases[slices.IndexFunc(phases, func(ph Phase) bool { return ph.First+len(ph.Steps) > wrongStep })]
		if last.IsRace() {
			wrongStep = last.First + len(last.Steps) - 1
		}
		c.add(p.Steps[:wrongStep+1])
	}
	c.fewerRepeats()
	c.fewerSteps()
	if len(p.Steps) <= fewSteps {
		c.fewerDescriptors()
		c.fewerRanks()
		c.fewerRaces()
		c.plainerCalls()
		c.fewerBytes(wrongOffset)
	}
	return c.all
}

// add drops the steps that have lost their open, and numbers descriptors and races anew.
func (c *candidates) add(steps []Step) {
	next, fds := c.p, map[int]int{0: 0}
	next.Steps = nil
	for _, s := range steps {
		if s.Call == Open {
			fds[s.FD] = len(fds)
		}
		fd, opened := fds[s.FD]
		if from, fromOpened := fds[s.FromFD]; opened && fromOpened {
			s.FD, s.FromFD = fd, from
			next.Steps = append(next.Steps, s)
		}
	}
	races := 0
	for _, phase := range next.Phases() {
		race := 0
		if len(Ranks(phase.Steps)) > 1 {
			races++
			race = races
		}
		for i := range phase.Steps {
			phase.Steps[i].Race, phase.Steps[i].Watch = race, race > 0 && phase.Steps[i].Watch
		}
	}
	if len(next.Steps) > 0 && !slices.Equal(next.Steps, c.p.Steps) {
		c.all = append(c.all, next)
	}
}

// edit offers the program with a change to every step.
func (c *candidates) edit(change func(i int, s *Step)) {
	steps := slices.Clone(c.p.Steps)
	for i := range steps {
		change(i, &steps[i])
	}
	if !slices.Equal(steps, c.p.Steps) {
		c.add(steps)
	}
}

func (c *candidates) replace(i int, with Step) {
	if with.Count <= 1 {
		with.Count, with.Stride = 0, 0
	}
	c.edit(func(j int, s *Step) {
		if j == i {
			*s = with
		}
	})
}

func (c *candidates) fewerRepeats() {
	p := c.p
	if p.Copies > 1 || p.Rounds > 1 {
		c.all = append(c.all, Program{Steps: p.Steps})
	}
	if p.Copies > 1 {
		c.all = append(c.all, Program{Steps: p.Steps, Rounds: p.Copies * max(p.Rounds, 1)}, Program{Steps: p.Steps, Copies: p.Copies / 2, Rounds: p.Rounds})
	}
}

func (c *candidates) fewerSteps() {
	n, least := len(c.p.Steps), 1
	if n > 2*fewSteps {
		least = n / fewSteps
	}
	for size := n / 2; size >= least; size /= 2 {
		for from := (n - 1) / size * size; from >= 0; from -= size {
			c.add(c.without(from, min(from+size, n)))
		}
	}
}

// without leaves the making of a file to its next open, if the open that made it goes.
func (c *candidates) without(from, to int) []Step {
	steps := slices.Delete(slices.Clone(c.p.Steps), from, to)
	for _, gone := range c.p.Steps[from:to] {
		next := slices.IndexFunc(steps[from:], func(s Step) bool { return s.Call == Open && s.Name == gone.Name })
		if next >= 0 && (gone.Flags.Has(Create) || gone.Call == Layout) {
			steps[from+next].Flags |= Create
		}
	}
	return steps
}

// fewerDescriptors has the steps of one descriptor use an earlier one, or another name.
func (c *candidates) fewerDescriptors() {
	for i, later := range c.p.Steps {
		for j, earlier := range c.p.Steps[:i] {
			if later.Call != Open || earlier.Call != Open {
				continue
			}
			steps := slices.Delete(slices.Clone(c.p.Steps), i, i+1)
			steps = slices.DeleteFunc(steps, func(s Step) bool { return s.Call == Close && s.FD == earlier.FD })
			steps[slices.Index(steps, c.p.Steps[j])].Flags &^= ReadOnly | WriteOnly
			for k, s := range steps {
				if s.FD == later.FD {
					steps[k].FD, steps[k].Rank = earlier.FD, earlier.Rank
				}
				if s.FromFD == later.FD {
					steps[k].FromFD = earlier.FD
				}
			}
			c.add(steps)
		}
	}
	for _, names := range [][2]string{{"d/a", "a"}, {"d/b", "b"}, {"e/a", "c"}, {"d", "."}, {"b", "a"}, {"c", "a"}, {"c", "b"}} {
		c.edit(func(_ int, s *Step) {
			if s.Name == names[0] {
				s.Name = names[1]
			}
			if s.To == names[0] {
				s.To = names[1]
			}
		})
	}
}

func (c *candidates) fewerRanks() {
	// The ranks of one client are often all even or all odd, and this keeps them so.
	first := c.p.Steps[0].Rank
	c.edit(func(_ int, s *Step) { s.Rank ^= first })
	for _, rank := range Ranks(c.p.Steps) {
		for lower := range min(rank, 4) {
			c.edit(func(_ int, s *Step) {
				if s.Rank == rank {
					s.Rank = lower
				}
			})
		}
	}
}

// fewerRaces puts the steps of a race in order, all of them or one at either end.
func (c *candidates) fewerRaces() {
	for _, phase := range c.p.Phases() {
		if !phase.IsRace() {
			continue
		}
		from, to := phase.First, phase.First+len(phase.Steps)
		inOrder := slices.Clone(c.p.Steps)
		for i := from; i < to; i++ {
			inOrder[i].Race = 0
		}
		c.add(inOrder)
		slices.SortStableFunc(inOrder[from:to], func(a, b Step) int { return b.Rank - a.Rank })
		c.add(inOrder)
		for i, s := range phase.Steps {
			s.Race = 0
			rest := slices.Delete(slices.Clone(phase.Steps), i, i+1)
			if !slices.ContainsFunc(rest[:i], func(other Step) bool { return other.Rank == s.Rank }) {
				c.add(slices.Concat(c.p.Steps[:from], []Step{s}, rest, c.p.Steps[to:]))
			} else if !slices.ContainsFunc(rest[i:], func(other Step) bool { return other.Rank == s.Rank }) {
				c.add(slices.Concat(c.p.Steps[:from], rest, []Step{s}, c.p.Steps[to:]))
			}
		}
	}
}

func (c *candidates) plainerCalls() {
	for i, s := range c.p.Steps {
		for plainer := s.Call.Describe().Plainer; plainer != ""; plainer = plainer.Describe().Plainer {
			c.replace(i, s.as(plainer))
		}
		if _, end := s.Span(); s.Call == Ftruncate || s.Call.Class() == Allocates {
			c.replace(i, Step{Rank: s.Rank, Race: s.Race, Call: Pwrite, FD: s.FD, Offset: end - 1, Length: 1})
		}
		for bit := range flagNames {
			c.dropFlag(i, 1<<bit)
		}
		if s.Zeros {
			s.Zeros = false
			c.replace(i, s)
		}
	}
}

// dropFlag turns appends into writes at the offsets that they would have had in a new file.
func (c *candidates) dropFlag(open int, flag Flags) {
	size := int64(0)
	c.edit(func(i int, s *Step) {
		if i == open {
			s.Flags &^= flag
		} else if flag == Appending && s.Call.Appends() && s.FD == c.p.Steps[open].FD && c.p.Steps[open].Flags.Has(flag) {
			*s = s.as(Pwrite)
			if s.Offset = size; s.Count > 1 {
				s.Stride = s.Length
			}
		}
		if _, end := s.Span(); s.Call.Class() == Writes {
			size = max(size, end)
		}
	})
}

// as is the step with another call, and without the fields that this has no use for.
func (s Step) as(call Call) Step {
	s.Call = call
	if !call.Uses(HasValue) {
		s.Value = 0
	}
	if !call.Uses(HasTo) {
		s.To = ""
	}
	if !call.Uses(HasFromFD) {
		s.FromFD, s.FromOffset = 0, 0
	}
	return s
}

func (c *candidates) fewerBytes(wrongOffset int64) {
	c.lowerTogether()
	for i, s := range c.p.Steps {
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
				if s.Call != Chmod && s.Call != SetMtime && s.Call != GetXattr {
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
	if s.Stride == s.Length || s.Call.Appends() {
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
		s.Offset, s.Length, s.Stride = s.Offset/2, (s.Length+1)/2, s.Stride/max(s.Length, 1)*((s.Length+1)/2)
	})
}
