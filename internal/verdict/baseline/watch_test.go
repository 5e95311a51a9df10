package baseline

import (
	"testing"

	"github.com/pfstest/pfstest/report"
)

func TestAnEntryForAWatchedCommandCoversItsTests(t *testing.T) {
	known := Baseline{{Spec: "WATCH", Verdict: report.Hang, Reason: "reported"}}
	for command, want := range map[string]string{"ctest": "reported", "": ""} {
		run := &report.Run{Settings: map[string]string{"command": command}, Specs: []report.Spec{
			{ID: "t_mpi", Verdict: report.Hang}, {ID: "t_cache", Verdict: report.Pass}, {ID: "t_bigio", Verdict: report.Fail},
		}}
		if known.Apply(run); run.Specs[0].Known != want || run.Specs[1].Known != "" || run.Specs[2].Known != "" {
			t.Errorf("under the command %q, got %+v", command, run.Specs)
		}
	}
}
