package watch_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/internal/testing/mpitest"
	"github.com/pfstest/pfstest/internal/watch/observe"
	"github.com/pfstest/pfstest/report"
)

func traceJob(t *testing.T, library, program string, args ...string) e2e.Result {
	t.Helper()
	dir := t.TempDir()
	c := mpitest.Offline(t, slices.Concat([]string{e2e.Binary(t), "watch", "--trace", dir, "--", "mpiexec." + library, "-n", "2", mpitest.Program(t, library, program)}, args)...)
	c.Dir = dir
	return c.Start(t).Wait()
}

func TestATraceIsHeldAgainstContractsAndResults(t *testing.T) {
	t.Parallel()
	traced := traceJob(t, mpich, "counter.c").Expect(report.ExitOK, "across clients it needs new-file, range-locks, write-after-close")
	if need := traced.Spec("NEED-range-locks", report.Info); !strings.HasSuffix(e2e.Fact(need, "first"), "at counter.c:15") || !strings.HasPrefix(e2e.Fact(need, "second"), "write(counter, 8 B at 0) by rank ") {
		t.Errorf("got %+v", need.Facts)
	}
	// $PFSTEST_OUT is likely to name the trace's own folder.
	if _, err := os.Stat(e2e.Run(t, "needs", traced.Out, "--against=NFS").Expect(report.ExitOK, "\nSAFE on").Out); err == nil {
		t.Error("needs wrote reports with no --out")
	}
	e2e.Run(t, "needs", traced.Out, "--against=beegfs").Expect(report.ExitFailed, "UNSAFE on", "it needs range-locks")

	fs := faulttest.With(t, faulttest.Named(t, "locks-local"))
	measured := e2e.Run(t, "run", fs.Dir(), "--peer-dir", fs.Clients[1], "--ranks=2", "--no-reproducers", "--focus=^(LOCK-0[24]|CONS-3[01])$").Expect(report.ExitFailed)
	e2e.Run(t, "needs", traced.Out, "--against", measured.Out).Expect(report.ExitFailed, "UNSAFE on", "counter.c:15")
	alone := e2e.Run(t, "run", t.TempDir(), "--ranks=2", "--focus=^(LOCK-0[24]|CONS-3[01])$").Expect(report.ExitOK)
	e2e.Run(t, "needs", traced.Out, "--against", alone.Out).Expect(report.ExitNothingChecked, "NOT KNOWN on", "one client")
	e2e.Run(t, "needs", alone.Out).Expect(report.ExitNothingChecked, "holds no trace")
}

func TestARunThatWentRightShowsItsRace(t *testing.T) {
	t.Parallel()
	r := traceJob(t, openMPI, "racy.c").Expect(report.ExitFailed, "the program races")
	if race := r.Spec("RACE-1", report.Fail); race.AtFault != "program" || !strings.Contains(race.Text, "open(part-39)") || !strings.Contains(race.Text, "create(part-39)") {
		t.Errorf("got %+v", race)
	}
}

func TestEachWayOfOrderingRanks(t *testing.T) {
	t.Parallel()
	for _, library := range []string{mpich, openMPI} {
		var racing []string
		for _, race := range traceJob(t, library, "orders.c").Report().Trace.Races {
			if name := race.First.File + map[bool]string{true: "?"}[race.Doubt != ""]; !slices.Contains(racing, name) {
				racing = append(racing, name)
			}
		}
		// An empty broadcast raises a doubt only if the reader happened to leave it after the writer had come.
		if slices.Sort(racing); strings.Replace(strings.Join(racing, " "), "empty?", "empty", 1) != "against-bcast against-reduce against-send empty scan?" {
			t.Errorf("%s: races on %q", library, racing)
		}
		traceJob(t, library, "restart.f90", ".", ".").Expect(report.ExitOK, "  across clients it needs new-file\n", "restart.f90:")
	}
}

func TestNothingUnseenIsCalledSafe(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for script, why := range map[string]string{
		`env -i /bin/touch "$0/f"`:                       "touch, which is linked statically",
		`for i in $(seq 2000); do echo >"$0/f"; done`:    "cut off at --trace-limit 64KiB",
		`echo >"$0/f"; sleep 3 >/dev/null 2>/dev/null &`: "left running",
		`true`: "made no call under",
	} {
		e2e.Run(t, "watch", "--trace", dir, "--trace-limit=64k", "--against=posix", "--", "sh", "-c", script, dir).Expect(report.ExitNothingChecked, "NOT KNOWN", why)
	}
	e2e.Run(t, "watch", "--against=posix", "--", "true").Expect(report.ExitNothingChecked, "goes with --trace")
}

func TestATraceAcrossNodes(t *testing.T) {
	dir, program := e2e.OpenDir(t), mpitest.Program(t, openMPI, "restart.f90")
	job := []string{"--trace", dir, "--against=nfs", "--", "mpiexec.openmpi", "-H", "n1:1,n2:1"}
	r := onNodes(t, openMPI, slices.Concat(job, []string{e2e.Binary(t), observe.RankCommand, program, dir, dir})...).Expect(report.ExitOK, "\nSAFE on")
	if trace := r.Report().Trace; trace.Clients != 2 || len(trace.Needs) != 1 || !trace.Needs[0].Crossed {
		t.Errorf("got %+v", trace)
	}
	old, _ := filepath.Glob(filepath.Join(dir, "restart-*"))
	for _, name := range old {
		e2e.Must(t, os.Remove(name))
	}
	onNodes(t, openMPI, slices.Concat(job, []string{program, dir, dir})...).Expect(report.ExitNothingChecked, "NOT KNOWN", "watch-rank")
}
