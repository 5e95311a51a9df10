package dataset

import (
	"maps"
	"slices"
)

// A Change makes a program simpler. What it leaves need not be allowed, so it goes with Repaired.
type Change func(*Program)

// Simplifies reports whether a plan may take another's place in shrinking: it has no new trait, by which it could show another fault, and it is smaller.
func (p *Plan) Simplifies(parent *Plan) bool {
	gained := slices.ContainsFunc(p.Traits, func(trait string) bool { return !slices.Contains(parent.Traits, trait) })
	return !gained && slices.Compare(p.weight(), parent.weight()) < 0
}

func (p *Plan) weight() []int64 {
	var steps, items, figures int64
	add := func(lists ...[]int64) {
		for _, n := range slices.Concat(lists...) {
			items, figures = items+1, figures+max(n, -2*MaxElements*n)
		}
	}
	for _, s := range p.Steps {
		if s.Op != Sync {
			steps++
		}
		add(s.Dims, s.Max, s.Chunk, []int64{int64(s.Ranks), s.Number, s.Count, int64(len(s.Hints))})
		for option, value := range s.Options {
			add([]int64{int64(slices.Index(option.Setting().Values, value))})
		}
		for _, part := range s.Parts {
			add(append(slices.Clip(part.Points), []int64{int64(part.Rank)})...)
			for _, slab := range part.Slabs {
				add(slab.Start, slab.Stride, slab.Count, slab.Block)
			}
		}
	}
	return []int64{int64(len(p.Traits)), steps, items, figures}
}

// Changes lists those that may make the program simpler, the boldest first.
func (p *Plan) Changes() []Change {
	s := &shrinker{Plan: p}
	s.leaps()
	s.fewerSteps()
	s.fewerRanks()
	for _, changes := range []func(int, Step){s.fewerOptions, s.simplerDataset, s.simplerParts, s.smallerFigures, s.smallerParts} {
		for i, step := range p.Steps {
			changes(i, step)
		}
	}
	return s.changes
}

type shrinker struct {
	*Plan
	changes []Change
}

func (s *shrinker) try(change Change) { s.changes = append(s.changes, change) }

func (s *shrinker) tryStep(i int, applies bool, change func(*Step)) {
	if applies {
		s.try(func(p *Program) { change(&p.Steps[i]) })
	}
}

func (s *shrinker) tryEach(change func(*Step)) {
	s.try(func(p *Program) {
		for i := range p.Steps {
			change(&p.Steps[i])
		}
	})
}

func (s *shrinker) drop(unwanted func(Step) bool) {
	if slices.ContainsFunc(s.Steps, unwanted) {
		s.try(func(p *Program) { p.Steps = slices.DeleteFunc(p.Steps, unwanted) })
	}
}

// leaps make many changes at once, since each step forward in a hang or a crash costs a launch.
func (s *shrinker) leaps() {
	for _, step := range s.Steps {
		if step.Op == Create {
			s.drop(func(other Step) bool { return other.Op == Create && other.Dataset != step.Dataset })
		}
	}
	s.drop(func(step Step) bool { return !slices.Contains([]Op{Open, Create, Write, SetExtent}, step.Op) })
	s.tryEach(func(step *Step) { step.Options, step.Hints = nil, nil })
	for _, ops := range [][]Op{{Read, Write}, {Create}, {Open}} {
		s.tryEach(func(step *Step) {
			if slices.Contains(ops, step.Op) {
				maps.DeleteFunc(step.Options, func(option Option, _ int64) bool { return option != Serial })
			}
		})
	}
	for _, trait := range s.Traits {
		if option := Option(trait); option.Setting().Option != "" {
			s.tryEach(func(step *Step) { delete(step.Options, option) })
		}
	}
	s.tryEach(func(step *Step) { step.Hints = nil })
	if slices.Contains(s.Traits, "idle-rank") {
		s.try(s.employAll)
	}
}

// employAll has every rank take part in each transfer: in a read with the first rank's selection, and in a write with a slice of the box round that.
func (s *shrinker) employAll(p *Program) {
	transfers := slices.DeleteFunc(slices.Clone(s.Calls), func(c Call) bool { return c.Moves == nil })
	for i := range p.Steps {
		step := &p.Steps[i]
		if len(step.Parts) == 0 {
			continue
		}
		ranks, first, box := int64(transfers[0].Session.Ranks), step.Parts[0], Whole(transfers[0].Moves[0].Of.Dims)
		if transfers = transfers[1:]; len(step.movers()) == int(ranks) || len(box.Count) == 0 {
			continue
		} else if len(first.Slabs) > 0 && slices.Max(first.Slabs[0].bounds().Count) >= ranks {
			box = first.Slabs[0].bounds()
		}
		dim := slices.Index(box.Count, slices.Max(box.Count))
		step.Parts = nil
		for rank := range ranks {
			if first.Rank = int(rank); step.Op == Write {
				slice, from := box.Clone(), box.Count[dim]*rank/ranks
				slice.Start[dim], slice.Count[dim] = box.Start[dim]+from, box.Count[dim]*(rank+1)/ranks-from
				first.Slabs, first.Points = []Slab{slice}, nil
			}
			step.Parts = append(step.Parts, first)
		}
	}
}

func (s *shrinker) fewerSteps() {
	n := len(s.Steps)
	for length := n - 1; length >= 1; length-- {
		for from := n - length; from >= 0; from-- {
			if length <= 2 || from+length == n || length&(length-1) == 0 && from%(length/2) == 1 {
				s.try(func(p *Program) { p.Steps = slices.Delete(p.Steps, from, from+length) })
			}
		}
	}
	for i, step := range s.Steps {
		switch step.Op {
		case Open: // What an earlier session did may as well be done in this one.
			s.try(func(p *Program) { p.Steps[0] = p.Steps[i]; p.Steps = slices.Delete(p.Steps, i, i+1) })
		case SetExtent:
			s.try(func(p *Program) {
				p.Steps[slices.IndexFunc(p.Steps, func(c Step) bool { return c.Op == Create && c.Dataset == step.Dataset })].Dims = slices.Clone(step.Dims)
			})
		}
	}
}

func (s *shrinker) fewerRanks() {
	// without takes a rank's parts away, or with merges hands them to the rank before.
	without := func(rank int, merges bool) {
		s.tryEach(func(step *Step) {
			if step.Ranks > max(rank, 1) {
				step.Ranks--
			}
			step.Parts = slices.DeleteFunc(step.Parts, func(p Part) bool { return p.Rank == rank && !merges })
			for i, p := range step.Parts {
				if p.Rank >= max(rank, 1) {
					step.Parts[i].Rank--
				}
			}
		})
	}
	for most := 1; most < s.Ranks; most *= 2 {
		s.tryEach(func(step *Step) { step.Ranks = min(step.Ranks, most) })
	}
	for rank := s.Ranks - 1; rank >= 0 && s.Ranks > 1; rank-- {
		without(rank, false)
		without(rank, true)
	}
	for i, step := range s.Steps {
		s.tryStep(i, step.Ranks > 1, func(c *Step) { c.Ranks = 1 })
		s.tryStep(i, step.Ranks > 2, func(c *Step) { c.Ranks-- })
	}
}

func (s *shrinker) fewerOptions(i int, step Step) {
	s.tryStep(i, len(step.Options)+len(step.Hints) > 1, func(c *Step) { c.Options, c.Hints = nil, nil })
	for _, key := range slices.Sorted(maps.Keys(step.Hints)) {
		s.tryStep(i, true, func(c *Step) { delete(c.Hints, key) })
	}
	for _, option := range step.Options.Names() {
		plainest := option.Setting().Values[0]
		s.tryStep(i, true, func(c *Step) { delete(c.Options, option) })
		s.tryStep(i, step.Options[option] != plainest, func(c *Step) { c.Options[option] = plainest })
	}
}

func (s *shrinker) simplerDataset(i int, step Step) {
	if step.Op != Create {
		return
	}
	s.tryStep(i, step.Options.Has(Deflate, Fletcher32, ScaleOffset), func(c *Step) {
		maps.DeleteFunc(c.Options, func(option Option, _ int64) bool { return slices.Contains(Filters, option) })
		c.Options[Shuffle] = 1
	})
	s.tryStep(i, step.Type != Int, func(c *Step) { c.Type = Int })
	s.tryStep(i, step.Chunk != nil, func(c *Step) { c.Chunk, c.Max = nil, nil })
	s.tryStep(i, step.Max != nil, func(c *Step) { c.Max = nil; c.fitChunk() })
	s.tryStep(i, len(step.Dims) == 0, func(c *Step) { c.Dims = []int64{1} })
	for dim := range step.Dims {
		if len(step.Dims) > 1 {
			s.tryEach(func(c *Step) { c.dropDimension(step.Dataset, dim) })
		}
		s.tryStep(i, step.Dims[dim] == 0, func(c *Step) { c.Dims[dim] = 1 })
		if step.Max != nil && step.Max[dim] != step.Dims[dim] {
			s.tryStep(i, true, func(c *Step) { c.Max[dim] = c.Dims[dim]; c.fitChunk() })
			s.tryStep(i, step.Max[dim] == Unlimited, func(c *Step) { c.Max[dim] = max(s.longest(step.Dataset, dim), 1); c.fitChunk() })
		}
	}
}

// longest is the most that a dimension of a dataset ever has.
func (p *Plan) longest(dataset, dim int) (most int64) {
	for _, s := range p.Steps {
		if s.Dataset == dataset && dim < len(s.Dims) {
			most = max(most, s.Dims[dim])
		}
	}
	return most
}

// fitChunk keeps a chunk within what its dataset can grow to.
func (s *Step) fitChunk() {
	for dim := range s.Chunk {
		if s.Max == nil {
			s.Chunk[dim] = min(s.Chunk[dim], s.Dims[dim])
		} else if s.Max[dim] != Unlimited {
			s.Chunk[dim] = min(s.Chunk[dim], s.Max[dim])
		}
	}
}

func (s *Step) dropDimension(dataset, dim int) {
	cut := func(lists ...*[]int64) {
		for _, list := range lists {
			if len(*list) > dim {
				*list = slices.Delete(*list, dim, dim+1)
			}
		}
	}
	if s.Dataset == dataset {
		if cut(&s.Dims, &s.Max, &s.Chunk); s.Chunk == nil && slices.Equal(s.Max, s.Dims) {
			s.Max = nil
		}
	}
	for _, p := range s.Parts {
		for i := 0; i < len(p.Slabs) && p.Dataset == dataset; i++ {
			cut(&p.Slabs[i].Start, &p.Slabs[i].Stride, &p.Slabs[i].Count, &p.Slabs[i].Block)
		}
		for i := 0; i < len(p.Points) && p.Dataset == dataset; i++ {
			cut(&p.Points[i])
		}
	}
}

func (s *shrinker) simplerParts(i int, step Step) {
	n := len(step.Parts)
	s.tryStep(i, n > 3, func(c *Step) { c.Parts = c.Parts[:n/2] })
	s.tryStep(i, n > 3, func(c *Step) { c.Parts = c.Parts[n/2:] })
	for j, part := range step.Parts {
		s.tryStep(i, n > 1 || !part.All(), func(c *Step) { c.Parts = []Part{{Rank: part.Rank, Dataset: part.Dataset}} })
		s.tryStep(i, n > 2, func(c *Step) { c.Parts = c.Parts[j : j+1] })
		s.tryStep(i, n > 1, func(c *Step) { c.Parts = slices.Delete(c.Parts, j, j+1) })
		s.tryStep(i, part.Rank > 0, func(c *Step) { c.Parts[j].Rank = 0 })
	}
	for j, part := range step.Parts {
		change := func(applies bool, change func(*Part)) { s.tryStep(i, applies, func(c *Step) { change(&c.Parts[j]) }) }
		for k, slab := range part.Slabs {
			change(len(part.Slabs) > 1, func(p *Part) { p.Slabs = p.Slabs[k : k+1]; p.Slabs[0].Combine = Or })
			change(len(part.Slabs) > 2, func(p *Part) { p.Slabs = slices.Delete(p.Slabs, k, k+1) })
			change(slab.Combine != Or, func(p *Part) { p.Slabs[k].Combine = Or })
			change(slab.Strided(), func(p *Part) { copy(p.Slabs[k].Stride, slab.Block) })
			change(slab.Strided(), func(p *Part) { p.Slabs[k] = slab.bounds() })
		}
		points := len(part.Points)
		for k := 0; k < points; k += max(points/8, 1) {
			change(true, func(p *Part) {
				p.Slabs, p.Points = []Slab{Box(p.Points[k], slices.Repeat([]int64{1}, len(p.Points[k])))}, nil
			})
			change(points > 1, func(p *Part) { p.Points = slices.Delete(p.Points, k, min(k+max(points/8, 1), points)) })
		}
		change(points > 3, func(p *Part) { p.Points = p.Points[:points/2] })
		change(points > 3, func(p *Part) { p.Points = p.Points[points/2:] })
	}
}

// bounds is the box round a hyperslab.
func (s Slab) bounds() Slab {
	box := Box(s.Start, s.Count)
	for dim := range s.Start {
		box.Count[dim] = s.end(dim) - s.Start[dim]
	}
	box.Combine = s.Combine
	return box
}

// smaller lists lesser values of a figure, down to least.
func smaller(n, least int64) []int64 {
	return slices.DeleteFunc(slices.Compact([]int64{least, max(n/8, least), n / 2, n - n/8, n - 1}), func(m int64) bool { return m < least || m >= n })
}

func (s *shrinker) smallerFigures(i int, step Step) {
	for _, n := range smaller(step.Count, 1) {
		s.tryStep(i, true, func(c *Step) { c.Count = n })
	}
	for dim, length := range step.Dims {
		for _, n := range smaller(length, 1) {
			s.tryStep(i, true, func(c *Step) {
				if c.Dims[dim] = n; c.Max != nil && c.Max[dim] == length {
					c.Max[dim] = n
				}
				c.fitChunk()
			})
		}
	}
	for dim, length := range step.Chunk {
		for _, n := range smaller(length, 1) {
			s.tryStep(i, true, func(c *Step) { c.Chunk[dim] = n })
		}
	}
}

func (s *shrinker) smallerParts(i int, step Step) {
	const mostParts = 6 // with more, changes to one are too many for too little
	for j := 0; j < len(step.Parts) && len(step.Parts) <= mostParts; j++ {
		for k, slab := range step.Parts[j].Slabs {
			for which, list := range [][]int64{slab.Start, slab.Count, slab.Block, slab.Stride} {
				for dim, figure := range list {
					for _, n := range smaller(figure, min(int64(which), 1)) {
						s.tryStep(i, true, func(c *Step) {
							changed := c.Parts[j].Slabs[k]
							[][]int64{changed.Start, changed.Count, changed.Block, changed.Stride}[which][dim] = n
						})
					}
				}
			}
		}
	}
}
