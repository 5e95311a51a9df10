package transport

import (
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/messaging/shm"
)

// eventCount counts arrivals: signal adds one, and wakes the owner. The owner
// reads the count, looks for messages, and only then waits for the count to
// change, so it misses no wake-up.
type eventCount struct {
	count    atomic.Uint32
	sleepers atomic.Int32
}

func (e *eventCount) signal() {
	e.count.Add(1)
	if e.sleepers.Load() > 0 {
		shm.Wake(&e.count, shm.Everybody)
	}
}

func (e *eventCount) sleep(seen uint32) { e.nap(seen, shm.Nap{Limit: Forever}) }

func (e *eventCount) nap(seen uint32, n shm.Nap) (woken bool) {
	e.sleepers.Add(1)
	defer e.sleepers.Add(-1)
	return n.Wait(&e.count, seen, shm.Everybody)
}

// Forever is a limit for a wait whose caller looks again when it ends.
const Forever = time.Hour

// Sleeper waits by a job's method.
type Sleeper struct {
	Config
	wasLong atomic.Bool // the last wait
}

// Sleep waits for at most limit, and may return early. Block makes the system call, and reports false if the time ran out.
func (s *Sleeper) Sleep(limit time.Duration, block func(shm.Nap) (woken bool)) {
	// Go's monitor thread answers a blocking call with many wake-ups, which cost more than a short wait.
	// In a long one that is raw, it keeps trying to preempt the caller.
	const longestRaw = 10 * time.Millisecond
	switch {
	case s.Wait == Poll:
		time.Sleep(pollInterval)
		block(shm.Nap{Raw: true})
	case s.Wait == Spin:
		yield()
		runtime.Gosched()
		block(shm.Nap{Raw: true})
	case s.Goroutines || s.wasLong.Load() || !block(shm.Nap{Limit: min(limit, longestRaw), Raw: true}) && limit > longestRaw:
		start := time.Now()
		block(shm.Nap{Limit: limit})
		s.wasLong.Store(time.Since(start) > longestRaw)
	}
}

const (
	spinsBeforeSleep  = 40000 // some tens of microseconds
	yieldsWhenCrowded = 100
	// A rank with a core to itself goes on yielding for about a millisecond, as
	// long as a round of collective I/O takes: waking it costs a fifth of one.
	yieldsWhenAlone = 4000
	pollInterval    = 100 * time.Microsecond
	// A yield that takes this long gave the core to something that is not a
	// waiting rank. Sleepers get it back sooner, so yielding stops for a while:
	// twice as long each time, until a run of quick yields shows that the core is free.
	slowYield    = time.Millisecond
	longestPause = 250 * time.Millisecond
	quickRun     = 64
)

// waiter waits on an eventCount by one method.
type waiter struct {
	Sleeper
	crowded            bool // more ranks than cores: spinning would only delay the sender
	yields             int  // before sleeping
	noYieldTill        atomic.Int64
	pause, quickYields atomic.Int64
}

func newWaiter(config Config, localRanks int) *waiter {
	w := &waiter{Sleeper: Sleeper{Config: config}, crowded: localRanks+config.Elsewhere > runtime.NumCPU()}
	switch {
	case config.Goroutines:
		// A yield makes way for other threads, not for the goroutine that will signal.
	case w.crowded:
		w.yields = yieldsWhenCrowded
	default:
		w.yields = yieldsWhenAlone
	}
	return w
}

// wait returns when the count has changed from seen, or earlier.
func (w *waiter) wait(e *eventCount, seen uint32) {
	switch {
	case w.Wait == Poll:
		time.Sleep(pollInterval)
	case w.Wait == Spin:
		if w.crowded || !spin(e, seen) {
			yield()
		}
		runtime.Gosched() // a connection's reader may be the goroutine that signals
	case w.crowded:
		if !w.yieldFor(e, seen) {
			w.Sleep(Forever, func(n shm.Nap) bool { return e.nap(seen, n) })
		}
	case !spin(e, seen) && !w.yieldFor(e, seen):
		e.sleep(seen)
	}
}

func spin(e *eventCount, seen uint32) (signalled bool) {
	for range spinsBeforeSleep {
		if e.count.Load() != seen {
			return true
		}
	}
	return false
}

func (w *waiter) yieldFor(e *eventCount, seen uint32) (signalled bool) {
	for range w.yields {
		start := time.Since(epoch)
		if int64(start) < w.noYieldTill.Load() {
			return false
		}
		yield()
		if end := time.Since(epoch); end-start > slowYield {
			w.pauseYielding(end)
		} else {
			w.quickYields.Add(1)
		}
		if e.count.Load() != seen {
			return true
		}
	}
	return false
}

func (w *waiter) pauseYielding(now time.Duration) {
	var pause time.Duration
	if w.quickYields.Swap(0) < quickRun {
		pause = min(2*time.Duration(w.pause.Load())+slowYield, longestPause)
	}
	w.pause.Store(int64(pause))
	w.noYieldTill.Store(int64(now + pause))
}

var epoch = time.Now()

func yield() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }
