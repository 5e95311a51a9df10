package judge

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/report"
)

// NoteInCommon says which node, and which target, a run's failures share. Culprits names the nodes that a hang is laid on.
func NoteInCommon(run *report.Run, culprits func(*report.Diagnosis) []string) {
	var nodes, targets [][]string
	for _, result := range run.Specs {
		// A library goes wrong on the same rank every time, which says nothing of that rank's node.
		if layer := blame.Of(&result); result.ExitCode(run.Strict) == report.ExitOK || layer.IsLibrary() || layer == blame.Pfstest {
			continue
		}
		var named []string
		for _, node := range slices.Concat(result.Nodes, culprits(result.Diagnosis)) {
			named = append(named, "node "+node)
		}
		nodes, targets = append(nodes, named), append(targets, result.Targets)
	}
	if shared := InCommon(nodes); shared != "" && len(run.Nodes) > 1 {
		run.InCommon = append(run.InCommon, shared)
	}
	if shared := InCommon(targets); shared != "" {
		run.InCommon = append(run.InCommon, shared)
	}
}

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
