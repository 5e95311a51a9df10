package task

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/history/program"
)

const (
	// mostLooks bounds the different results that one watch keeps.
	mostLooks = 64
	// A watch ends this long after its race's pauses, or it would pass for progress while another rank hangs.
	longestWatch = 2 * time.Second
)

func (e *Executor) race(phase program.Phase, nth int) {
	var others sync.WaitGroup
	start, own := make(chan struct{}), program.Caller{Process: program.Process{Rank: e.world.Rank()}}
	for _, caller := range program.Callers(phase.Steps) {
		if caller.Rank == own.Rank && caller != own {
			others.Go(func() {
				defer pinThread()()
				<-start
				e.raceAs(caller, phase, nth, func() {})
			})
		}
	}
	e.enter(phase)
	close(start)
	watching := e.raceAs(own, phase, nth, others.Wait)
	if others.Wait(); !watching && slices.ContainsFunc(phase.Steps, func(s program.Step) bool { return s.Watch }) {
		e.barrier()
	}
}

// raceAs makes one thread's steps. It reports whether the last was a watch, which passes the barrier at the end of the race.
func (e *Executor) raceAs(caller program.Caller, phase program.Phase, nth int, awaitOthers func()) (watched bool) {
	limit, first := longestWatch, true
	for _, s := range phase.Steps {
		if s.Call == program.Pause {
			limit += time.Duration(s.Value) * time.Millisecond
		}
	}
	for j := range phase.Steps {
		switch s := &phase.Steps[j]; {
		case s.Caller() != caller:
		case s.Watch:
			e.watch(nth, phase.First+j, s, time.Now().Add(limit), awaitOthers)
			return true
		case first:
			first = false
			stagger()
			fallthrough
		default:
			e.step(nth, phase.First+j, s)
		}
	}
	return false
}

// stagger waits for up to a millisecond, and mostly for far less, so that racing calls meet at every stage.
func stagger() {
	for end := time.Now().Add(rand.N(time.Millisecond >> rand.N(8))); time.Now().Before(end); {
		yield()
	}
}

func yield() { _, _, _ = unix.Syscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }

// watch looks until every rank has reached the barrier at the end of the race.
func (e *Executor) watch(nth, index int, s *program.Step, end time.Time, awaitOthers func()) {
	done := make(chan error, 1)
	go func() {
		awaitOthers()
		done <- e.world.Barrier()
	}()
	results := []program.Result{{Cut: true}}
	if !e.excused.Load() {
		results = nil
		e.note(Record{Copy: nth, Step: index})
	}
	for looking := results == nil; looking; looking = len(done) == 0 && len(results) < mostLooks && time.Now().Before(end) {
		if result := e.copies[nth].call(&e.pads[0], index+1, *s); !slices.ContainsFunc(results, result.Equal) {
			results = append(results, result)
		}
		yield() // the ranks that it watches may share its core
	}
	e.finish(nth, index, s, results)
	must(0, <-done)
}
