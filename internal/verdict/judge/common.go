package judge

import (
	"fmt"
	"maps"
	"slices"
)

// InCommon says which one party had a part in all or nearly all failures, or returns "".
// Each failure lists its parties, such as "node n2".
func InCommon(failures [][]string) string {
	count := map[string]int{}
	for _, parties := range failures {
		for _, party := range slices.Compact(slices.Sorted(slices.Values(parties))) {
			count[party]++
		}
	}
	order := slices.SortedFunc(maps.Keys(count), func(a, b string) int { return count[b] - count[a] })
	if len(order) == 0 || len(order) > 1 && count[order[1]] == count[order[0]] {
		return ""
	}
	switch most := count[order[0]]; {
	case most < 2 || 4*most < 3*len(failures):
		return ""
	case most == len(failures):
		return fmt.Sprintf("All %d failures involve %s", most, order[0])
	default:
		return fmt.Sprintf("%d of the %d failures involve %s", most, len(failures), order[0])
	}
}
