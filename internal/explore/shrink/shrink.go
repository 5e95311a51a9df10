// Package shrink finds a small program that goes wrong as a large one does,
// also when it does so only sometimes.
package shrink

import (
	"fmt"

	"github.com/pfstest/pfstest/internal/stats"
)

// Rate is how often a program showed its finding.
type Rate struct{ Shown, Runs int }

func (r Rate) String() string { return fmt.Sprintf("in %d of %d runs", r.Shown, r.Runs) }

// Tries is how many runs it takes for a miss to have at most the given chance.
func (r Rate) Tries(chance float64) int {
	if r.Shown == r.Runs {
		return 1
	}
	return stats.RunsToShow(float64(max(r.Shown, 1))/float64(r.Runs+1), chance)
}

// Tester runs programs. Once it is out of time, First finds nothing.
type Tester[P any] interface {
	// Smaller lists the programs that are one change simpler, the boldest first.
	Smaller(p P) []P
	// First runs each candidate up to that many times, and returns the first to
	// show the finding, with its index. If none does, the index is -1.
	First(candidates []P, tries int) (P, int)
	// Measure runs a program until its rate is clear.
	Measure(p P) Rate
}

const (
	// missChance is how often a candidate that is as good as its parent may be passed over.
	missChance = 0.1
	mostTries  = 100
)

// Shrink returns the smallest program found, and its rate. That is 0 only if p itself did not go wrong again.
func Shrink[P any](p P, t Tester[P]) (P, Rate) {
	rate := t.Measure(p)
	for tried := 0; rate.Shown > 0; {
		tries := min(rate.Tries(missChance), mostTries)
		if tries <= tried {
			break
		}
		smaller, changed := descend(p, t, tries)
		if tried = tries; !changed {
			break
		}
		// A smaller program may go wrong less often, and then its candidates deserve more tries.
		next := t.Measure(smaller)
		if next.Shown == 0 {
			return retry(p, rate, t, tries)
		}
		p, rate = smaller, next
	}
	return p, rate
}

// retry follows a descent that took a candidate which went wrong only by luck.
func retry[P any](p P, rate Rate, t Tester[P], tries int) (P, Rate) {
	if smaller, changed := descend(p, t, max(tries, 2)); changed {
		if next := t.Measure(smaller); next.Shown > 0 {
			return smaller, next
		}
	}
	return p, rate
}

// descend takes candidates until none shows the finding. After each it goes on
// from the same place in the list, since the changes before that have just failed.
func descend[P any](p P, t Tester[P], tries int) (_ P, changed bool) {
	for from, moved := 0, false; ; {
		candidates := t.Smaller(p)
		from = min(from, len(candidates))
		next, i := t.First(candidates[from:], tries)
		switch {
		case i < 0 && !moved:
			return p, changed
		case i < 0:
			from, moved = 0, false
			continue
		case tries > 1: // it must show twice, or the rate would drift down to nothing
			if _, again := t.First([]P{next}, tries); again < 0 {
				from += i + 1
				continue
			}
		}
		p, from, moved, changed = next, from+i, true, true
	}
}
