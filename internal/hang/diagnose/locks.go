package diagnose

import (
	"cmp"
	"slices"
	"sort"

	"github.com/pfstest/pfstest/internal/hang/flight"
)

// mostHolders is how many are listed for one waiter.
const mostHolders = 64

// heldLocks is each file's locks by offset. Comparing every waiter with every
// lock would take minutes in the largest jobs.
type heldLocks map[string][]heldLock

type heldLock struct {
	flight.Lock
	rank  int
	reach int64 // the highest byte that this lock or one before it covers
}

func indexLocks(ranks []RankState) heldLocks {
	held := heldLocks{}
	for i := range ranks {
		for _, lock := range ranks[i].Flight.Locks {
			if !ranks[i].Returned {
				held[lock.File] = append(held[lock.File], heldLock{Lock: lock, rank: ranks[i].Rank})
			}
		}
	}
	for _, locks := range held {
		slices.SortStableFunc(locks, func(a, b heldLock) int { return cmp.Compare(a.Offset, b.Offset) })
		var reach int64
		for i := range locks {
			reach = max(reach, flight.LastByte(locks[i].Offset, locks[i].Length))
			locks[i].reach = reach
		}
	}
	return held
}

func (h heldLocks) holdersOf(op flight.Operation, waiter int) (holders []int) {
	locks := h[op.File]
	first := sort.Search(len(locks), func(i int) bool { return locks[i].reach >= op.Offset })
	for _, lock := range locks[first:] {
		if lock.Offset > flight.LastByte(op.Offset, op.Length) || len(holders) == mostHolders {
			break
		}
		if lock.rank != waiter && lock.Blocks(op) {
			holders = append(holders, lock.rank)
		}
	}
	slices.Sort(holders)
	return slices.Compact(holders)
}
