package library

import (
	"math/rand/v2"
	"slices"
	"time"
)

// Leaps lists programs that are many changes simpler at once, the smallest first. They are for a fault that ends the
// job, where a candidate that shows it costs a launch, and so as much as a hundred that do not.
// Smaller lists a program's candidates, the boldest first, and valid plans one.
func Leaps[P any](p P, smaller func(P) []P, valid func(P) bool, size func(P) int) (leaps []P) {
	const most, longest, mostTime = 60, 12, 150 * time.Millisecond
	random, first := rand.New(rand.NewPCG(uint64(size(p)), 0)), smaller(p)
	for chains, end := 0, time.Now().Add(mostTime); chains < most && len(leaps) < most && time.Now().Before(end); chains++ {
		candidates := first
		for changes, tries := 0, 0; changes < longest && tries < 3*longest && len(candidates) > 0; tries++ {
			next := candidates[int(float64(len(candidates))*random.Float64()*random.Float64())]
			if !valid(next) {
				continue
			}
			if changes, candidates = changes+1, smaller(next); changes&(changes-1) == 0 && changes > 1 {
				leaps = append(leaps, next)
			}
		}
	}
	slices.SortStableFunc(leaps, func(a, b P) int { return size(a) - size(b) })
	return leaps
}
