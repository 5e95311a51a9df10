package agent

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/hang/procinfo"
)

const (
	// beatsPerSample is how often /proc is sampled while a job records no progress.
	beatsPerSample = 3
	// blockedBeats is how many beats a read of one process may take before the read counts as blocked.
	blockedBeats = 10
	// A runnable rank counts as starved until it has used this much CPU time without
	// progress. One in a collective needs only enough to check for messages.
	enoughCPU        = 300 * time.Millisecond
	enoughCPUWaiting = 4 * time.Millisecond
	// An MPI library sorts a collective's pieces before its first write, and no I/O counter moves meanwhile.
	enoughCPUComputing = 10 * time.Second
	enoughCPUPerPiece  = 20 * time.Microsecond
)

// progressCheck is what the agent knows of a job whose ranks have stopped recording
// progress. It reads /proc to rule out two harmless causes: a rank that has no
// core to run on, and one long call for which data is moving.
type progressCheck struct {
	recorded                     uint64
	jobIdle                      bool // no other node's recorders move either
	stillBeats, beatsSinceSample int
	activity                     map[int]procinfo.Activity // by rank; only the running sample uses it

	sampling atomic.Bool
	// readBeats is how many beats the running sample has spent on one process.
	readBeats atomic.Int64
	// notStarvedAt is recorded+1 as of the last sample, if that found no rank starved, and otherwise 0.
	notStarvedAt atomic.Uint64
	// moved counts the samples of a rank in which data had moved for its long call.
	moved atomic.Uint64
}

// pulse is called for each beat. It never reads /proc itself.
func (j *job) pulse() wire.Pulse {
	w, processes := &j.progress, j.started()
	var recorded uint64
	for _, p := range processes {
		recorded += 1 + p.recorder.Progress()
		if !p.alive() {
			recorded++
		}
	}
	w.stillBeats++
	w.beatsSinceSample++
	if recorded != w.recorded {
		w.recorded, w.stillBeats = recorded, 0
	}
	if w.stillBeats == 1 {
		for _, p := range processes {
			p.delegate.Store(int64(p.recorder.Delegated()))
			p.pieces.Store(p.recorder.Workload())
			p.cpuAtLastProgress.Store(int64(procinfo.CPUTime(p.worker())))
		}
	}
	w.readBeats.Add(1)
	if w.jobIdle && min(w.stillBeats, w.beatsSinceSample) >= beatsPerSample && w.sampling.CompareAndSwap(false, true) {
		w.beatsSinceSample = 0
		w.readBeats.Store(0)
		go j.sample(processes, currentOps(processes), recorded)
	}
	blocked := w.sampling.Load() && w.readBeats.Load() > blockedBeats
	// Starting a rank reads nothing from the mount, so only want of a core can delay it.
	starved := !j.spawned.Load() || w.notStarvedAt.Load() != recorded+1 && !blocked
	return wire.Pulse{Job: j.Job, Recorded: recorded, Moved: w.moved.Load(), Starved: starved}
}

// currentOps is read before a sample starts, as the recorders may be unmapped before the sample ends.
func currentOps(processes []*process) []flight.Operation {
	ops := make([]flight.Operation, len(processes))
	for i, p := range processes {
		ops[i], _ = p.recorder.Snapshot().Current()
	}
	return ops
}

func (j *job) sample(processes []*process, ops []flight.Operation, recorded uint64) {
	w := &j.progress
	defer w.sampling.Store(false)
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
		w.notStarvedAt.Store(0)
	} else {
		w.notStarvedAt.Store(recorded + 1)
	}
}

// worker is the process that does the rank's current work: its MPI delegate, or else the rank itself.
func (p *process) worker() int { return cmp.Or(int(p.delegate.Load()), p.pid) }

// mayBeComputing reports that an MPI library has not yet had the CPU time that its call may need.
func (p *process) mayBeComputing() bool {
	if p.pieces.Load() == flight.NoWork {
		return p.idleCPU() < time.Second
	}
	return p.idleCPU() < enoughCPUComputing+time.Duration(p.pieces.Load())*enoughCPUPerPiece
}

func (p *process) idleCPU() time.Duration {
	return procinfo.CPUTime(p.worker()) - time.Duration(p.cpuAtLastProgress.Load())
}
