package explore

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/verdict/knownbugs"
)

// While findings wait, shrinking takes shrinkShare of the time so far, and all of the lastShare at the end.
const shrinkShare, lastShare = 0.4, 0.12

// defers reports that findings wait for their turn. With --programs the clock must not decide what the generator has learnt.
func (c *campaign[P]) defers() bool {
	return c.OfLibrary && c.site.Programs == 0 && !c.site.UntilFailure
}

// shrinkWaiting shrinks the best of the waiting findings while it has the time. Each cause then accounts for its like among the rest.
func (c *campaign[P]) shrinkWaiting(ctx context.Context) (err error) {
	for len(c.waiting) > 0 && err == nil && time.Now().Before(c.lastStart) {
		if elapsed := time.Since(c.started).Seconds(); c.shrinkTime.Seconds() > shrinkShare*elapsed && elapsed < (1-lastShare)*c.budget.Seconds() {
			break
		}
		slices.SortStableFunc(c.waiting, func(a, b attempt[P]) int { return cmp.Compare(c.cost(a), c.cost(b)) })
		found, began := c.waiting[0], time.Now()
		c.waiting = c.waiting[1:]
		err = c.considerAll(ctx, c.sort(ctx, found, nil, true))
		c.shrinkTime += time.Since(began)
		c.waiting = slices.DeleteFunc(c.waiting, c.countUnderCause)
	}
	return err
}

// cost puts first the findings that shrink quickly, and those that are least like any that is known.
func (c *campaign[P]) cost(a attempt[P]) int {
	traits := c.language().Traits(a.program, a.Failure)
	cost := c.length(a) + len(traits)
	if a.Symptom == Hang {
		cost *= 6
	} else if a.Costly() {
		cost *= 3
	}
	if c.knows(a.Symptom) {
		cost *= 4
	}
	if knownbugs.MayBeStock(*c.site.Library, a.Symptom, traits) {
		cost *= 4
	}
	return cost
}

// leaveWaiting gives a result to each symptom, and to the shortest finding that the stock release does not explain. It counts the others.
func (c *campaign[P]) leaveWaiting(ctx context.Context) {
	unexplained := false
	slices.SortStableFunc(c.waiting, func(a, b attempt[P]) int { return c.length(a) - c.length(b) })
	for _, found := range c.waiting {
		switch stock := knownbugs.MayBeStock(*c.site.Library, found.Symptom, c.language().Traits(found.program, found.Failure)); {
		case found.Late:
			c.late++
		case c.knows(found.Symptom) && (stock || unexplained):
			c.unsorted++
		default:
			unexplained = unexplained || !stock
			_ = c.sort(ctx, found, nil, false) // it runs nothing
		}
	}
	c.waiting = nil
	c.foldUnshrunk()
}
