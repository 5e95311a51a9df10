package agent

import (
	"cmp"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/hang/diagnose"
	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/hang/native"
	"github.com/pfstest/pfstest/internal/hang/procinfo"
	"github.com/pfstest/pfstest/internal/hang/unwind"
)

const (
	beatsPerLook = 3
	// blockedLook is how many beats reading one process may take before it counts as stuck in /proc.
	blockedLook = 10
	// A runnable rank is starved until it has had this much CPU time with no
	// progress to show. One in a collective needs only enough to see its inbox.
	enoughCPU        = 300 * time.Millisecond
	enoughCPUWaiting = 4 * time.Millisecond
	// An MPI library sorts all pieces before its first write, which shows nowhere.
	enoughCPUComputing = 10 * time.Second
	enoughCPUPerPiece  = 20 * time.Microsecond
)

// watch is what the agent knows of a job whose ranks have stopped recording
// progress. It reads /proc to rule out two harmless causes: a rank that has no
// core to run on, and one long call for which data is moving.
type watch struct {
	recorded                   uint64
	jobIdle                    bool // no other node's recorders move either
	stillBeats, beatsSinceLook int
	activity                   map[int]procinfo.Activity // by rank; only the running sample uses it

	looking atomic.Bool
	// readBeats is how many beats the running sample has spent on one process.
	readBeats atomic.Int64
	// rested is the progress, plus one, at which a sample last found no rank starved.
	rested atomic.Uint64
	moved  atomic.Uint64
}

// pulse is called for each beat. It never reads /proc itself.
func (j *job) pulse() wire.Pulse {
	w, processes := &j.watch, j.started()
	var recorded uint64
	for _, p := range processes {
		recorded += 1 + p.recorder.Progress()
		if !p.alive() {
			recorded++
		}
	}
	w.stillBeats++
	w.beatsSinceLook++
	if recorded != w.recorded {
		w.recorded, w.stillBeats = recorded, 0
	}
	if w.stillBeats == 1 {
		for _, p := range processes {
			p.delegate.Store(int64(p.recorder.Delegated()))
			p.pieces.Store(p.recorder.Workload())
			p.cpuAtRest.Store(int64(procinfo.CPUTime(p.worker())))
		}
	}
	w.readBeats.Add(1)
	if w.jobIdle && min(w.stillBeats, w.beatsSinceLook) >= beatsPerLook && w.looking.CompareAndSwap(false, true) {
		w.beatsSinceLook = 0
		w.readBeats.Store(0)
		go j.sample(processes, currentOps(processes), recorded)
	}
	blocked := w.looking.Load() && w.readBeats.Load() > blockedLook
	// Starting a rank reads nothing from the mount, so only want of a core can delay it.
	starved := !j.spawned.Load() || w.rested.Load() != recorded+1 && !blocked
	return wire.Pulse{Job: j.Job, Recorded: recorded, Moved: w.moved.Load(), Starved: starved}
}

// currentOps is read before a sample starts, as that may outlast the records.
func currentOps(processes []*process) []flight.Operation {
	ops := make([]flight.Operation, len(processes))
	for i, p := range processes {
		ops[i], _ = p.recorder.Snapshot().Current()
	}
	return ops
}

func (j *job) sample(processes []*process, ops []flight.Operation, recorded uint64) {
	w := &j.watch
	defer w.looking.Store(false)
	starved, activity := false, map[int]procinfo.Activity{}
	for i, p := range processes {
		w.readBeats.Store(0)
		op, enough := ops[i], enoughCPU
		if op.Kind == flight.Collective {
			enough = enoughCPUWaiting
		}
		// A call that keeps failing and restarting is young at every sample.
		inLongCall := op.Running && (op.Kind <= flight.Change || op.Kind == flight.Library) && op.Age > wire.BeatInterval
		mayBeStarved := !starved && p.idleCPU() < enough
		if !p.alive() || !inLongCall && !mayBeStarved {
			continue
		}
		threads := procinfo.Threads(p.worker())
		starved = starved || mayBeStarved && slices.ContainsFunc(threads, procinfo.Thread.Runnable)
		if thread := procinfo.MostRelevant(threads); inLongCall && !thread.Stopped() {
			activity[p.rank] = procinfo.ReadActivity(thread, j.Device)
			now, before := activity[p.rank], w.activity[p.rank]
			moved := now.MovedSince(before)
			if op.Kind == flight.Library {
				// Computing counts as progress, so that the call gets a whole stall time after it.
				moved = now.LibraryMovedSince(before) || now.Computing(before) && p.mayBeComputing()
			}
			if moved {
				w.moved.Add(1)
			}
		}
	}
	w.activity = activity
	if starved {
		w.rested.Store(0)
	} else {
		w.rested.Store(recorded + 1)
	}
}

// worker is the process whose state counts for the rank.
func (p *process) worker() int { return cmp.Or(int(p.delegate.Load()), p.pid) }

// mayBeComputing reports that an MPI library has not yet had the CPU time that its call may need.
func (p *process) mayBeComputing() bool {
	if p.pieces.Load() == flight.NoWork {
		return p.idleCPU() < time.Second
	}
	return p.idleCPU() < enoughCPUComputing+time.Duration(p.pieces.Load())*enoughCPUPerPiece
}

func (p *process) idleCPU() time.Duration {
	return procinfo.CPUTime(p.worker()) - time.Duration(p.cpuAtRest.Load())
}

const (
	// inspectTimeout bounds the read of /proc, and the wait for a stack. A stuck rank can block either.
	inspectTimeout = 600 * time.Millisecond
	unwindTimeout  = 5 * time.Second
	// Ranks that only wait are all alike, so just a few send their whole history.
	waitersInFull = 4
)

func (j *job) inspect() []diagnose.RankState {
	processes := j.started()
	states := make([]diagnose.RankState, len(processes))
	var looking sync.WaitGroup
	waiters := 0
	for i, p := range processes {
		state := &states[i]
		*state = diagnose.RankState{Rank: p.rank, PID: p.pid, Returned: p.returned.Load(), Flight: p.recorder.Snapshot()}
		if op, _ := state.Flight.Current(); op.Kind == flight.Collective {
			if waiters++; waiters > waitersInFull {
				state.Flight.Ops = []flight.Operation{op}
			}
		}
		if p.alive() {
			state.PID = p.worker()
			state.IdleCPU = p.idleCPU()
			looking.Go(func() { p.inspect(state) })
		}
	}
	looking.Wait()
	return states
}

// inspect reads the kernel's view first, since asking for the stack wakes the rank.
func (p *process) inspect(state *diagnose.RankState) {
	state.Thread, _ = procinfo.Within(inspectTimeout, func() procinfo.Thread { return procinfo.Inspect(state.PID) })
	if state.Thread.Stopped() || state.Returned {
		return
	}
	if state.PID != p.pid { // the rank waits for its delegate, which must not be stopped inside a filesystem call
		if state.Thread.State != "" && !state.Thread.InFileCall() {
			frames, _ := procinfo.Within(unwindTimeout, func() native.Stack {
				frames, _ := unwind.Stack(state.PID, unwind.NamesOnly, (*exec.Cmd).Run)
				return frames
			})
			state.Stack = frames.String()
		}
		return
	}
	p.conn.Send(wire.StackRequest{})
	select {
	case stack := <-p.stacks:
		state.Stack = string(stack)
	case <-time.After(inspectTimeout):
	}
}
