package bisect

import (
	"math"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/stats"
)

// outcome is what one run showed.
type outcome int

const (
	passed  outcome = iota
	showed          // the fault
	unclear         // refused, skipped, or wrong in another way
)

// unclearLimit is how many runs in a row may say nothing before a set is given up.
const unclearLimit = 3

// record is the runs of one set of differences.
type record struct{ passed, showed, unclearInARow int }

// search is delta debugging for a fault that does not always show. One bad run
// proves that a set causes it, while it takes many good runs to clear a set. So
// the candidates run in turn until one fails, and only the sets that are finally
// cleared cost their full number of runs.
type search struct {
	try       func(keys []string) (outcome, error)
	rate      float64 // the least rate at which the fault is taken to show
	errorRate float64 // the chance of a wrong answer that is allowed
	records   map[string]*record
}

func (s *search) record(keys []string) *record {
	id := strings.Join(keys, "\x00")
	if s.records[id] == nil {
		s.records[id] = &record{}
	}
	return s.records[id]
}

// runsToClear is how many good runs each of n sets needs, for all to be cleared
// within the error rate.
func (s *search) runsToClear(n int) int {
	return stats.RunsToShow(s.rate, s.errorRate/float64(n))
}

// firstFailing returns the first of the sets to show the fault within so many runs each.
func (s *search) firstFailing(sets [][]string, runs int) (failing []string, found bool, err error) {
	for open := true; open; {
		open = false
		for _, set := range sets {
			r := s.record(set)
			if r.showed == 0 && r.passed < runs && r.unclearInARow < unclearLimit {
				open = true
				if err := s.runOnce(set, r); err != nil {
					return nil, false, err
				}
			}
			if r.showed > 0 {
				return set, true, nil
			}
		}
	}
	return nil, false, nil
}

func (s *search) runOnce(set []string, r *record) error {
	result, err := s.try(set)
	switch {
	case err != nil:
	case result == unclear:
		r.unclearInARow++
	case result == showed:
		r.showed++
	default:
		r.passed, r.unclearInARow = r.passed+1, 0
	}
	return err
}

// shrink reduces a failing set until no single key can be left out. On an error
// it returns the smallest so far.
func (s *search) shrink(failing []string) ([]string, error) {
	for parts := 2; len(failing) > 0; {
		parts = min(parts, len(failing))
		last := parts == len(failing)
		// A miss at a coarse step costs only time, so it gets fewer runs.
		runs := int(math.Ceil(2 / s.rate))
		if last {
			runs = s.runsToClear(len(failing))
		}
		smaller, found, err := s.firstFailing(leavingOut(failing, parts), runs)
		switch {
		case err != nil || !found && last:
			return failing, err
		case found:
			failing, parts = smaller, max(parts-1, 2)
		default:
			parts *= 2
		}
	}
	return failing, nil
}

// leavingOut cuts the keys into parts, and returns them without each part.
func leavingOut(keys []string, parts int) [][]string {
	sets := make([][]string, parts)
	for i := range parts {
		sets[i] = slices.Concat(keys[:i*len(keys)/parts], keys[(i+1)*len(keys)/parts:])
	}
	return sets
}

// missChance bounds the chance that some set passed all its runs by luck.
func (s *search) missChance(sets [][]string) float64 {
	chance := 0.0
	for _, set := range sets {
		chance += stats.MissChance(s.rate, s.record(set).passed)
	}
	return min(chance, 1)
}
