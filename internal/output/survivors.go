package output

import (
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// AddSurvivors adds processes that outlived SIGKILL to a result, with a line for each node.
func AddSurvivors(result *report.Spec, all ...report.Survivors) {
	for _, left := range all {
		result.Survivors = append(result.Survivors, left)
		result.Add("left", "pid %s on %s outlived SIGKILL", words.Cut(left.PIDs, 60), left.Node)
	}
}
