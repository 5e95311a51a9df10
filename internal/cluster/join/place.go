package join

import (
	"fmt"
	"slices"

	"github.com/pfstest/pfstest/internal/messaging/transport"
	"github.com/pfstest/pfstest/internal/words"
)

// leastByDefault gives each node two ranks, so that both transports are used.
const leastByDefault = 2

// place returns each node's number of ranks, given its slots in the host list.
func (o Request) place(slots []int) ([]int, error) {
	nodes := len(slots)
	switch {
	case o.RanksPerNode > 0:
		slots = slices.Repeat([]int{o.RanksPerNode}, nodes)
	case !o.List.Counted:
		slots = slices.Repeat([]int{max(leastByDefault, (o.Ranks+nodes-1)/nodes)}, nodes)
	}
	total := 0
	for _, n := range slots {
		total += n
	}
	if o.RanksGiven {
		if o.RanksPerNode > 0 && o.Ranks > total {
			return nil, fmt.Errorf("%d ranks do not fit on %s at %d per node", o.Ranks, words.Count(nodes, "node"), o.RanksPerNode)
		}
		slots, total = roundRobin(o.Ranks, slots), o.Ranks
	}
	if total > transport.MaxRanks {
		return nil, fmt.Errorf("%d ranks in all: the limit is %d", total, transport.MaxRanks)
	}
	if most := slices.Max(slots); most > transport.MaxRanksPerNode {
		return nil, fmt.Errorf("%d ranks on one node: the limit is %d", most, transport.MaxRanksPerNode)
	}
	return slots, nil
}

// roundRobin gives each node a rank in turn, so that even a few ranks span clients.
// It passes over a full node for as long as any other has room.
func roundRobin(ranks int, slots []int) []int {
	counts, deepest := make([]int, len(slots)), slices.Max(slots)
	for round := 0; ranks > 0; round++ {
		for node := 0; node < len(slots) && ranks > 0; node++ {
			if round < slots[node] || round >= deepest {
				counts[node]++
				ranks--
			}
		}
	}
	return counts
}
