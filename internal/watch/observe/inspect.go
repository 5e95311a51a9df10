package observe

import (
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/procfs"

	"github.com/pfstest/pfstest/internal/hang/diagnose"
	"github.com/pfstest/pfstest/internal/hang/native"
	"github.com/pfstest/pfstest/internal/hang/procinfo"
	"github.com/pfstest/pfstest/internal/hang/unwind"
)

// Inspection asks for evidence. Each is compared with the one before it in the
// same stall, so the first one of a stall decides nothing.
type Inspection struct {
	StallID int
	// Last says that the job is about to be ended, so a debugger may interrupt sleeping processes to take their stacks.
	Last bool
}

// snapshot is a process at the previous inspection.
type snapshot struct {
	stallID     int
	taken       time.Time
	cpu         time.Duration
	threads     map[int]procfs.ProcSchedstat
	state       sideEffects
	inspections int // so far in this stall
	// sleepsInMPI is what the stack of a sleeping rank showed.
	sleepsInMPI  bool
	fingerprints map[int]fingerprint // by thread
	result       diagnose.Process
}

// sideEffects is what a process changes by working, even if every stack sample finds it waiting.
type sideEffects struct {
	messages, globals uint32
	received          uint64
}

// fingerprint is the same for as long as a thread stays in one wait.
type fingerprint struct {
	callSites string
	frames    uint32
	registers string
}

const (
	samplesPerInspection = 2
	// firstSample is the time over which a first inspection sees which threads run.
	firstSample = 100 * time.Millisecond
	// A thread is busy if it has run for more than 1/busyShare of the time.
	busyShare = 50
	// enoughCPU is CPU time enough for a waiting rank to check for messages.
	enoughCPU = 4 * time.Millisecond
	// readTimeout bounds a read of /proc, which a stuck process can block.
	readTimeout = 2 * time.Second
	// examineTimeout bounds the inspection of one process, apart from its tools, which have limits of their own.
	examineTimeout = 10 * time.Second
)

// Inspect gathers the evidence about each process.
func (o *Observer) Inspect(ask Inspection) []diagnose.Process {
	subjects := slices.Collect(maps.Values(o.current()))
	found := make([]diagnose.Process, len(subjects))
	var all sync.WaitGroup
	turns := make(chan struct{}, max(runtime.NumCPU(), 8))
	toolsRun := func() bool { return o.tree.awaitedTools.Load() > 0 }
	for i, s := range subjects {
		all.Go(func() {
			turns <- struct{}{}
			defer func() { <-turns }()
			p := diagnose.Process{ID: native.Identity{Rank: native.NoRank}, Condition: native.Unreadable}
			if id, ok := procinfo.Within(readTimeout, func() native.Identity { return o.identify(s.pid) }); ok {
				if p, ok = withinIdle(examineTimeout, toolsRun, func() diagnose.Process { return o.examine(s, ask, id) }); !ok {
					p.Condition = native.Unreadable
				}
				p.ID = id
			}
			p.Node, p.PID, p.Name = NodeName(), s.pid, procinfo.Name(s.pid)
			found[i] = p
		})
	}
	if all.Wait(); ask.Last {
		o.tree.addInventories(found)
	}
	return found
}

func (o *Observer) examine(s *subject, ask Inspection, id native.Identity) diagnose.Process {
	if !s.inspecting.TryLock() {
		return diagnose.Process{Condition: native.Unreadable}
	}
	defer s.inspecting.Unlock()
	if s.snapshot.stallID != ask.StallID {
		s.snapshot = readSnapshot(s.pid, ask.StallID)
		time.Sleep(firstSample)
	} else if ask.Last {
		return o.withStack(s.snapshot.result, s.pid)
	}
	e := examination{tree: o.tree, pid: s.pid, before: s.snapshot, now: readSnapshot(s.pid, ask.StallID)}
	e.ID, e.Thread, e.Parent = id, procinfo.Inspect(s.pid), len(procinfo.Children(s.pid)) > 0
	e.classify(s.last())
	e.SeenOnce = e.before.inspections == 0
	e.now.result, e.now.inspections = e.Process, e.before.inspections+1
	if s.snapshot = e.now; ask.Last {
		return o.withStack(e.Process, s.pid)
	}
	return e.Process
}

// withStack adds a stack with source lines, also for a process that was left alone until now.
func (o *Observer) withStack(p diagnose.Process, pid int) diagnose.Process {
	if p.IsLauncherOrShell() || p.Condition == native.Unreadable {
		return p
	}
	m, _ := procinfo.Within(readTimeout, func() memory { return readMap(pid) })
	if m.runsPython() {
		p.Python, p.NoPython = o.tree.pythonFrames(pid)
	}
	harmless := p.Condition == native.Asleep || p.Condition == native.Cycling || p.Condition == native.Stopped
	if !harmless && p.Stack == nil {
		return p
	}
	switch frames, err := o.tree.takeStack(pid, unwind.WithLines); {
	case p.Stack != nil: // the verdict rests on that one
		p.Stack = p.Stack.WithLinesOf(frames)
	case err != nil:
		p.NoStack = err.Error()
	default:
		if p.Stack = frames; p.Condition == native.Asleep && frames.MPICall() >= 0 {
			p.Condition = native.WaitsInMPI
		}
	}
	return p
}

func readSnapshot(pid, stallID int) snapshot {
	b := snapshot{stallID: stallID, taken: time.Now(), cpu: procinfo.CPUTime(pid), threads: map[int]procfs.ProcSchedstat{}, fingerprints: map[int]fingerprint{}}
	tasks, _ := procfs.AllThreads(pid)
	for _, task := range tasks {
		b.threads[task.PID], _ = task.Schedstat()
	}
	return b
}
