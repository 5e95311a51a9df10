package agent

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/mesh"
	"github.com/pfstest/pfstest/internal/cluster/role"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/hang/procinfo"
	"github.com/pfstest/pfstest/internal/messaging/direct"
	"github.com/pfstest/pfstest/internal/messaging/transport"
)

const (
	// killTimeout is how long a killed rank may sleep before it is abandoned.
	killTimeout = 600 * time.Millisecond
	// killLimit bounds the wait for ranks that are dying, but short of a core.
	killLimit = 10 * time.Second
)

// job is one node's share of a job.
type job struct {
	wire.Start
	ranks       []int // this node's
	spansNodes  bool
	coordinator *wire.Conn
	router      *transport.Router // nil if it could not be made
	broker      *direct.Broker    // nil if the job has no direct connections
	spawning    sync.WaitGroup
	spawned     atomic.Bool
	ending      atomic.Bool // the agent is killing the ranks
	progress    progressCheck

	streaming sync.Mutex // keeps each stream in order
	ended     bool       // the streams may have been unmapped

	mu        sync.Mutex
	processes []*process
}

func startJob(start wire.Start, coordinator *wire.Conn, links *mesh.Mesh) *job {
	config := start.Layout.Config()
	j := &job{Start: start, ranks: config.RanksOn(start.Node), coordinator: coordinator}
	j.spansNodes = len(j.ranks) < len(config.NodeOf)
	var err error
	j.router, err = transport.NewRouter(config, start.Node, func(node int, frame transport.Frame) { links.Send(node, start.Job, frame) })
	if err == nil && direct.Wanted(config) {
		j.broker, err = direct.NewBroker(start.Node, func(key direct.Key) direct.Socket { return links.Dial(start.Job, key) })
	}
	if err != nil {
		j.cannotStart(j.ranks[0], err)
		return j
	}
	j.spawning.Go(func() {
		defer j.spawned.Store(true)
		for _, rank := range j.ranks {
			if j.ending.Load() {
				return
			}
			p, err := spawn(j, rank)
			if err != nil {
				j.cannotStart(rank, err)
				return
			}
			j.mu.Lock()
			j.processes = append(j.processes, p)
			j.mu.Unlock()
		}
	})
	return j
}

func (j *job) cannotStart(rank int, err error) {
	j.report(rank, wire.Outcome{Ending: wire.Panicked, Text: "cannot be started: " + err.Error(), Limit: role.LimitAtStart(err)})
}

// report passes on how a rank ended, unless that was our own doing.
func (j *job) report(rank int, outcome wire.Outcome) {
	if !j.ending.Load() {
		j.coordinator.Send(wire.Done{Job: j.Job, Rank: rank, Outcome: outcome})
	}
}

// forward passes on what some ranks have streamed.
func (j *job) forward(processes ...*process) {
	j.streaming.Lock()
	defer j.streaming.Unlock()
	if j.ended {
		return
	}
	for _, p := range processes {
		if data := p.stream.Take(); data != nil {
			j.coordinator.Send(wire.Streamed{Job: j.Job, Rank: p.rank, Data: data})
		}
	}
}

func (j *job) deliver(frame transport.Frame) {
	if j.router == nil {
		return
	}
	if err := j.router.Deliver(frame); err != nil {
		j.report(j.ranks[0], wire.Outcome{Ending: wire.Panicked, Text: "was sent a bad frame: " + err.Error()})
	}
}

func (j *job) started() []*process {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clip(j.processes)
}

// end kills the ranks and waits for those that can die.
func (j *job) end(mountSilent bool) wire.Ended {
	j.ending.Store(true)
	j.spawning.Wait()
	processes := j.started()
	for _, p := range processes {
		_ = p.cmd.Process.Kill()
	}
	patience := killTimeout
	if mountSilent {
		patience /= 6
	}
	awaitDeaths(processes, patience)
	j.forward(processes...)
	j.streaming.Lock()
	j.ended = true
	j.streaming.Unlock()
	ended := wire.Ended{Job: j.Job}
	for _, p := range processes {
		if p.alive() {
			ended.Abandoned = append(ended.Abandoned, p.pid)
		}
		if output := p.output.take(p.rank); output.Text != "" {
			ended.Output = append(ended.Output, output)
		}
	}
	if j.router != nil {
		j.router.Close()
	}
	if j.broker != nil {
		j.broker.Close()
	}
	return ended
}

func awaitDeaths(processes []*process, patience time.Duration) {
	limit := time.Now().Add(killLimit)
	for _, p := range processes {
		for p.alive() {
			select {
			case <-p.exited:
			case <-time.After(patience):
				if time.Now().After(limit) || !anyStillDying(processes) {
					return
				}
			}
		}
	}
}

// anyStillDying looks for a process that only needs a core, or to be reaped.
func anyStillDying(processes []*process) bool {
	dying, _ := procinfo.Within(killTimeout, func() bool {
		return slices.ContainsFunc(processes, func(p *process) bool {
			if !p.alive() {
				return false
			}
			threads := procinfo.Threads(p.pid)
			unreaped := len(threads) == 0 || len(threads) == 1 && threads[0].State == "Z"
			return unreaped || slices.ContainsFunc(threads, procinfo.Thread.Runnable)
		})
	})
	return dying
}
