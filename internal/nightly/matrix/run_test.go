package matrix

import (
	"context"
	"io"
	"testing"

	"github.com/pfstest/pfstest/internal/config/runconfig"
	"github.com/pfstest/pfstest/internal/run/childrun"
	"github.com/pfstest/pfstest/report"
)

func TestResumingHidesNoFailure(t *testing.T) {
	execution := Execution{
		Cells: []Cell{{Name: "a"}}, Progress: io.Discard,
		Save: func(*report.Run) {}, SaveCell: func(Cell, childrun.Result) error { return nil },
	}
	for _, attempt := range [][2]report.Verdict{{report.Fail, report.NotRun}, {report.Pass, report.Pass}} {
		ctx, interrupt := context.WithCancel(t.Context())
		execution.Runner = func(context.Context, runconfig.Config) childrun.Result {
			if attempt[1] == report.NotRun {
				interrupt()
			}
			return childrun.Result{Run: &report.Run{Complete: true, Specs: []report.Spec{{ID: "A", Verdict: attempt[0]}, {ID: "B", Verdict: attempt[1]}}}}
		}
		execution.Earlier, _ = execution.Run(ctx)
		interrupt()
	}
	if run := execution.Earlier; !run.Complete || run.Tally() != "1 pass, 1 fail" || run.ExitCode != report.ExitFailed {
		t.Errorf("got %s, exit code %d", run.Tally(), run.ExitCode)
	}
}
