package program

import "slices"

// fewerCallers leaves out half of a crowd or one of it, and has a rank make its child's steps.
func (c *candidates) fewerCallers() {
	const few = 4
	callers := Callers(c.p.Steps)
	for size := len(callers) / 2; size > 0 && len(callers) > few; size /= 2 {
		for gone := range slices.Chunk(callers, size) {
			c.add(slices.DeleteFunc(slices.Clone(c.p.Steps), func(s Step) bool { return slices.Contains(gone, s.Caller()) }))
		}
	}
	for _, caller := range callers {
		if caller.Child > 0 {
			c.edit(func(_ int, s *Step) {
				if s.Caller() == caller {
					s.Child = 0
				}
			})
		}
	}
}

func (c *candidates) lowerRanks() {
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

// racesInOrder makes the steps of a race one after another, once. A fault that still shows needs no luck, and is far cheaper to shrink.
func (c *candidates) racesInOrder() {
	once := &candidates{p: Program{Steps: c.p.Steps}}
	for _, phase := range c.p.Phases() {
		if !phase.IsRace() {
			continue
		}
		for _, order := range append(withRepeatedWatches(phase.Steps), interleavings(phase.Steps)...) {
			for i := range order {
				order[i].Race = 0
			}
			once.add(slices.Concat(c.p.Steps[:phase.First], order, c.p.Steps[phase.First+len(phase.Steps):]))
		}
	}
	c.all = append(c.all, once.all...)
}

// withRepeatedWatches has the watchers look before and after each other step, since an early look may fill the cache that a later one reads.
func withRepeatedWatches(race []Step) [][]Step {
	watches := slices.DeleteFunc(slices.Clone(race), func(s Step) bool { return !s.Watch })
	if len(watches) == 0 {
		return nil
	}
	order := slices.Clone(watches)
	for _, s := range race {
		if !s.Watch {
			order = append(append(order, s), watches...)
		}
	}
	return [][]Step{order}
}

// interleavings lists orders in which each thread keeps its own. For a large race, those are only the given order and that of its threads reversed.
func interleavings(race []Step) (orders [][]Step) {
	const mostSteps, mostOrders = 6, 32
	callers, reversed := Callers(race), slices.Clone(race)
	slices.SortStableFunc(reversed, func(a, b Step) int { return slices.Index(callers, b.Caller()) - slices.Index(callers, a.Caller()) })
	orders = [][]Step{slices.Clone(race), reversed}
	var extend func(order, rest []Step)
	extend = func(order, rest []Step) {
		if len(rest) == 0 && !slices.Equal(order, race) && !slices.Equal(order, reversed) {
			orders = append(orders, order)
		}
		for i, s := range rest {
			if len(orders) < mostOrders && !hasCaller(rest[:i], s) {
				extend(append(slices.Clone(order), s), slices.Delete(slices.Clone(rest), i, i+1))
			}
		}
	}
	if len(race) <= mostSteps {
		extend(nil, race)
	}
	return orders
}

func hasCaller(steps []Step, of Step) bool {
	return slices.ContainsFunc(steps, func(s Step) bool { return s.Caller() == of.Caller() })
}

// smallerRaces takes one step out at either end of a race.
func (c *candidates) smallerRaces() {
	for _, phase := range c.p.Phases() {
		before, after := c.p.Steps[:phase.First], c.p.Steps[phase.First+len(phase.Steps):]
		for i, s := range phase.Steps {
			rest := slices.Delete(slices.Clone(phase.Steps), i, i+1)
			if s.Race = 0; phase.IsRace() && !hasCaller(rest[:i], s) {
				c.add(slices.Concat(before, []Step{s}, rest, after))
			}
			if phase.IsRace() && !hasCaller(rest[i:], s) {
				c.add(slices.Concat(before, rest, []Step{s}, after))
			}
		}
	}
}
