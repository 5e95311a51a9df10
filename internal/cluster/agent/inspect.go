package agent

import (
	"os/exec"
	"sync"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/hang/diagnose"
	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/hang/native"
	"github.com/pfstest/pfstest/internal/hang/procinfo"
	"github.com/pfstest/pfstest/internal/hang/unwind"
)

const (
	// inspectTimeout bounds the read of /proc, and the wait for a stack. A stuck rank can block either.
	inspectTimeout = 600 * time.Millisecond
	unwindTimeout  = 5 * time.Second
	// waitersInFull is how many ranks that wait in a collective send their whole history. The rest are alike.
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
