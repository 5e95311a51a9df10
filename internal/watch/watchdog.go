package watch

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pfstest/pfstest/internal/hang/diagnose"
	"github.com/pfstest/pfstest/internal/hang/native"
	"github.com/pfstest/pfstest/internal/watch/observe"
	"github.com/pfstest/pfstest/report"
)

// ending is why the watchdog stopped watching.
type ending int

const (
	exited ending = iota
	hung
	outOfTime
	interrupted
)

// watchdog is the state of the watch over one scope.
type watchdog struct {
	moved, newJob atomic.Bool

	// These count only time that the watchdog has really spent watching.
	elapsed, still time.Duration
	// sinceJob is the time since a job of the scope began or ended.
	sinceJob time.Duration

	stallID  int // numbers the stalls, from 1
	findings []finding
}

// finding is the diagnosis of one job or, if that is nil, of a scope's other processes.
type finding struct {
	diagnose.ProgramFinding
	job *job
}

func mayWork(f finding) bool { return !f.Hung() }

// pollInterval is the time from one poll to the next.
func pollInterval(stall time.Duration) time.Duration {
	return min(max(stall/10, 100*time.Millisecond), 500*time.Millisecond)
}

// watch returns when a scope has gone, or has to be ended.
func (w *session) watch(ctx context.Context, sc *scope, gone <-chan struct{}) ending {
	state, stall := &sc.watchdog, w.Settings.Stall
	ticker := time.NewTicker(w.suite.interval)
	defer ticker.Stop()
	var (
		pending     chan []finding // the inspection that is under way
		asked       observe.Inspection
		inspections int           // finished in this stall
		due         time.Duration // when the next is
		told        bool
		printed     int64
	)
	defer func() { // We must not leave while a debugger holds a rank.
		if pending != nil {
			<-pending
		}
	}()
	restart := func() {
		state.stallID, state.still, inspections, due, told = state.stallID+1, 0, 0, stall/2, false
		sc.stuck.Store(false)
	}
	restart()
	for last := time.Now(); ; {
		select {
		case <-gone:
			return exited
		case <-ctx.Done():
			return interrupted
		case findings := <-pending:
			if pending = nil; asked.StallID != state.stallID || state.moved.Load() || state.newJob.Load() {
				continue
			}
			state.findings, inspections, due = findings, inspections+1, max(due+stall/2, state.still+stall/4)
			working := slices.IndexFunc(findings, mayWork)
			sc.stuck.Store(inspections > 1 && working < 0)
			sc.onLock.Store(slices.ContainsFunc(findings, func(f finding) bool { return f.Cause == report.CauseLock }))
			if sc.stuck.Load() && w.suite.mayEnd(sc) {
				return hung
			} else if inspections > 1 && working >= 0 && !told {
				told = true
				w.reportStall(sc, findings[working])
			}
			continue
		case <-ticker.C:
		}
		// A longer step means that we were paused or starved, perhaps with the whole job.
		passed := min(time.Since(last), 3*w.suite.interval)
		last, state.elapsed, state.still, state.sinceJob = time.Now(), state.elapsed+passed, state.still+passed, state.sinceJob+passed
		jobs, hasInner := w.suite.contents(sc)
		if state.newJob.Swap(false) || hasInner {
			state.sinceJob = 0
			restart()
		}
		if total := w.output.bytes.Load(); state.moved.Swap(false) || sc.pid == 0 && total != printed || w.output.held.Load() > 0 {
			printed = total
			restart()
		}
		switch isTest := sc.pid != 0 || len(jobs) > 0 && !jobs[0].isCommand; {
		case sc.pid == 0 && w.pastTimeout(state), isTest && w.TestTimeout > 0 && state.sinceJob >= w.TestTimeout:
			return outOfTime
		case pending == nil && state.still >= due:
			asked, pending = observe.Inspection{StallID: state.stallID}, make(chan []finding, 1)
			go func(ask observe.Inspection, still time.Duration, answer chan<- []finding) {
				answer <- w.inspect(sc, ask, still)
			}(asked, state.still, pending)
		}
	}
}

func (w *session) pastTimeout(state *watchdog) bool {
	return w.Settings.Timeout > 0 && state.elapsed >= w.Settings.Timeout
}

// inspect judges each job of a scope by itself, and last whatever else in the scope is worth judging.
func (w *session) inspect(sc *scope, ask observe.Inspection, still time.Duration) []finding {
	jobs, _ := w.suite.contents(sc)
	findings, judged := make([]finding, len(jobs)+1), make([]bool, len(jobs)+1)
	var all sync.WaitGroup
	for i, j := range append(jobs, nil) {
		all.Go(func() {
			observer := sc.own
			if j != nil {
				observer = j.observer
			}
			local := make(chan []diagnose.Process)
			go func() { local <- observer.Inspect(ask) }()
			program := diagnose.Program{Stall: w.Settings.Stall, Still: still, FailoverWait: w.Settings.FailoverWait, StallIsLimit: w.Settings.Given("stall")}
			if j != nil || sc.pid == 0 {
				w.suite.wrappersOf(j).inspect(ask, &program)
			}
			program.Processes = append(program.Processes, <-local...)
			findings[i], judged[i] = finding{program.Judge(), j}, j != nil || len(jobs) == 0 || slices.ContainsFunc(program.Processes, isActive)
		})
	}
	if all.Wait(); !judged[len(jobs)] {
		return findings[:len(jobs)]
	}
	return findings
}

// isActive is false of a shell that only waits for its jobs, and of the other end of their pipes.
func isActive(p diagnose.Process) bool { return p.Condition != native.Asleep }
