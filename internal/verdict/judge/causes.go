package judge

import (
	"cmp"
	"slices"

	"github.com/pfstest/pfstest/report"
)

// Cause is the specs that failed, or deviated, with the same finding.
type Cause struct {
	Finding report.Finding
	IDs     []string
}

// Causes groups results by their findings, the largest group first.
func Causes(results []report.Spec) []Cause {
	var causes []Cause
	for _, result := range results {
		if result.Finding == nil {
			continue
		}
		i := slices.IndexFunc(causes, func(c Cause) bool { return c.Finding == *result.Finding })
		if i < 0 {
			i, causes = len(causes), append(causes, Cause{Finding: *result.Finding})
		}
		causes[i].IDs = append(causes[i].IDs, result.ID)
	}
	slices.SortStableFunc(causes, func(a, b Cause) int { return cmp.Compare(len(b.IDs), len(a.IDs)) })
	return causes
}
