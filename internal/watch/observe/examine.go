package observe

import (
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/hang/diagnose"
	"github.com/pfstest/pfstest/internal/hang/native"
	"github.com/pfstest/pfstest/internal/hang/procinfo"
	"github.com/pfstest/pfstest/internal/hang/unwind"
)

// examination compares one process with its state at the previous inspection.
type examination struct {
	diagnose.Process
	tree        *Tree
	pid         int
	memory      memory
	before, now snapshot
}

func (e *examination) classify(seen reading) {
	threads := procinfo.Threads(e.pid)
	busy := slices.DeleteFunc(slices.Clone(threads), func(t procinfo.Thread) bool { return !e.isBusy(t) })
	if len(seen.calls) == 0 || seen.calls[0].forLock {
		e.Holds = lockedFiles(e.pid)
	}
	switch {
	case len(threads) == 0:
		e.Condition = native.Unreadable
	case e.Thread.Stopped():
		e.Condition = e.ifNeverRan(native.Stopped)
	case len(seen.calls) > 0:
		e.inCall(seen)
		// Another of its threads is busy, and no stack may be taken to see with what.
		if slices.ContainsFunc(busy, func(t procinfo.Thread) bool { _, calls := seen.wakeups[t.TID]; return !calls }) {
			e.Condition, e.NoStack = native.Opaque, "a debugger would interrupt its call on "+e.Call.File
		}
	case e.Thread.Uninterruptible() && len(busy) == 0:
		e.Condition = e.ifNeverRan(native.InKernel)
	case len(busy) == 0 && e.now.cpu-e.before.cpu > e.now.taken.Sub(e.before.taken)/10:
		e.Condition = native.Computing // in threads that have ended
	default:
		e.runningOrAsleep(threads, busy)
	}
}

// ifNeverRan returns c only if the thread has not run since the last inspection. Otherwise its state is a passing one.
func (e *examination) ifNeverRan(c native.Condition) native.Condition {
	if e.now.threads[e.Thread.TID] != e.before.threads[e.Thread.TID] {
		return native.Cycling
	}
	return c
}

func (e *examination) isBusy(t procinfo.Thread) bool {
	before, now := e.before.threads[t.TID], e.now.threads[t.TID]
	wanted := now.RunningNanoseconds - before.RunningNanoseconds
	return t.Runnable() || time.Duration(wanted) > e.now.taken.Sub(e.before.taken)/busyShare
}

func (e *examination) inCall(seen reading) {
	call := seen.calls[max(slices.IndexFunc(seen.calls, func(c fileCall) bool { return !c.forLock }), 0)]
	e.Condition, e.Call = native.InFileCall, call.Operation
	if call.forLock {
		e.Condition = native.BehindLock
	}
	e.Woke = e.now.threads[call.thread.TID] != e.before.threads[call.thread.TID]
	e.Call.Seconds = time.Since(seen.quietSince).Seconds()
	if mount := call.mount(); mount.Mountpoint != "" {
		e.Mount = mount.Mountpoint + " (" + mount.FSType + ")"
	}
}

func (e *examination) runningOrAsleep(threads, busy []procinfo.Thread) {
	if e.IsLauncherOrShell() && len(busy) == 0 {
		e.Waker = e.waker(threads, busy)
		return // what a launcher changes does not show that the job is working
	}
	e.memory = readMap(e.pid)
	for _, t := range busy {
		if e.Condition = max(e.Condition, e.sample(t)); e.Condition.MayBeWorking() && e.Condition != native.Cycling {
			return
		}
	}
	e.Waker = e.waker(threads, busy)
	if _, sampled := e.now.fingerprints[e.pid]; !sampled {
		call, _ := readSystemCall(procinfo.Thread{PID: e.pid, TID: e.pid})
		e.now.fingerprints[e.pid] = fingerprint{frames: e.memory.stackAbove(call.stackPointer)}
	}
	e.now.state = sideEffects{messages: e.memory.messages(), received: tcpBytes(e.pid) + e.memory.fabricTraffic()}
	if call := e.Stack.MPICall(); call < 0 || e.Stack[call].InMPI { // a statically linked MPI keeps its polling counters among the globals
		e.now.state.globals = e.memory.globals()
	}
	same := e.now.state == e.before.state
	for tid, now := range e.now.fingerprints {
		before, known := e.before.fingerprints[tid]
		same = same && known && now == before
	}
	switch {
	case e.Condition == native.Spinning && !same:
		e.Condition = native.Computing
	case e.before.inspections > 0 && !same:
		e.Condition = native.Cycling
	}
}

// sample takes a busy thread's stack a few times, to tell waiting from computing.
func (e *examination) sample(t procinfo.Thread) native.Condition {
	if e.before.result.NoStack == unwind.ErrNoAnswer.Error() { // another debugger would get stuck as well
		e.NoStack = unwind.ErrNoAnswer.Error()
		return native.Opaque
	}
	polled, inMPI := false, false
	for i := range samplesPerInspection {
		frames, err := e.tree.takeStack(t.TID, unwind.NamesOnly)
		if err != nil {
			e.NoStack = err.Error()
			return native.Opaque
		}
		if t.TID != e.pid && frames.IsProgressThread() {
			return native.Asleep
		}
		e.Stack, e.Samples = frames, e.before.result.Samples+i+1
		polled, inMPI = polled || frames.Polls(), frames.MPICall() >= 0
		now, known := e.fingerprintOf(t, frames)
		switch moved := i > 0 && now != e.now.fingerprints[t.TID]; {
		case !known || moved && !inMPI:
			return native.Computing
		case moved:
			return native.Cycling
		}
		e.now.fingerprints[t.TID] = now
	}
	switch ran := e.now.threads[t.TID].RunningNanoseconds - e.before.threads[t.TID].RunningNanoseconds; {
	case inMPI && !polled:
		return native.Computing
	case time.Duration(ran) < enoughCPU:
		return native.Starved
	case inMPI:
		return native.WaitsInMPI
	}
	return native.Spinning
}

func (e *examination) fingerprintOf(t procinfo.Thread, frames native.Stack) (m fingerprint, known bool) {
	callers := frames.Callers()
	if frames.MPICall() < 0 {
		if frames.Sleeps() {
			return m, false
		}
		callers = frames[1:]
		if m.registers = e.tree.takeRegisters(t.TID); m.registers == "" {
			return m, false
		}
	}
	if len(callers) == 0 {
		return m, false
	}
	if m.callSites = callers.Sites(); t.TID == e.pid {
		m.frames = e.memory.callerFrames(callers[0].Address)
	}
	return m, true
}
