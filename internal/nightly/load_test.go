package nightly

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/pfstest/pfstest/internal/cluster/agent"
	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/faultfs"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/report"
)

func descendsFrom(p procfs.Proc, ancestor int) bool {
	for p.PID != ancestor {
		stat, err := p.Stat()
		if err == nil {
			p, err = procfs.NewProc(stat.PPID)
		}
		if err != nil {
			return false
		}
	}
	return true
}

// removeTrialFolder removes, when the test ends, what a matrix cannot if it is killed.
func removeTrialFolder(t *testing.T, matrix int) {
	all, _ := procfs.AllProcs()
	for _, each := range all {
		args, _ := each.CmdLine()
		for _, arg := range args {
			if strings.HasPrefix(arg, "--out=/dev/shm/pfstest-child-") && descendsFrom(each, matrix) {
				t.Cleanup(func() { _ = os.RemoveAll(strings.TrimPrefix(arg, "--out=")) })
			}
		}
	}
}

func TestLoadBurnsCPUAndEndsWithTheRun(t *testing.T) {
	fs := faulttest.With(t, inSpec(faultfs.Write, faultfs.Block()))
	p := e2e.Command{Args: []string{"run", fs.Dir(), "--focus=COLL-01", "--ranks=2", "--load=1", "--stall=5m", "--time-scale=100"}}.Start(t)
	var load procfs.Proc
	p.Until("a load process has used a core", func() bool {
		all, _ := procfs.AllProcs()
		return slices.ContainsFunc(all, func(each procfs.Proc) bool {
			load = each
			args, _ := each.CmdLine()
			stat, _ := each.Stat()
			return slices.Contains(args, agent.LoadRole.Flag()) && stat.CPUTime() > 0.2 && descendsFrom(each, p.Process.Pid)
		})
	})
	e2e.Must(t, fs.Set())
	p.Wait().Expect(report.ExitOK)
	waiter := e2e.Command{Program: "/bin/sleep", Args: []string{"60"}}.Start(t)
	waiter.Until("the load has ended", func() bool {
		stat, err := load.Stat()
		return err != nil || stat.State == "Z"
	})
}
