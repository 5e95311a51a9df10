// Package agent is the process that stays on a node for a whole run. It starts
// ranks, watches them from outside and kills them. It never touches the mount.
package agent

import (
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/cluster/mesh"
	"github.com/pfstest/pfstest/internal/cluster/relay"
	"github.com/pfstest/pfstest/internal/cluster/role"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/messaging/direct"
	"github.com/pfstest/pfstest/internal/messaging/transport"
)

type agent struct {
	coordinator *wire.Conn
	mesh        *mesh.Mesh // nil in a one-node run
	relay       *relay.Relay

	mu     sync.Mutex
	jobs   map[wire.JobID]*job
	newest wire.JobID
	early  map[wire.JobID][]transport.Frame // from nodes that started a job sooner
	// past holds the ranks of ended jobs, whose journals a later phase may need.
	past []*process
}

// Main runs an agent that the coordinator started itself.
func Main() {
	role.OutliveSignals()
	Serve(wire.NewConn(role.Parent()), nil, 0, 1)
	os.Exit(0)
}

// Serve handles the coordinator's messages until the connection ends, and then
// kills all ranks. The agent is one of so many nodes that the mesh links.
func Serve(coordinator *wire.Conn, links *mesh.Mesh, self, nodes int) {
	a := &agent{coordinator: coordinator, mesh: links, jobs: map[wire.JobID]*job{}, early: map[wire.JobID][]transport.Frame{}}
	a.relay = relay.New(self, nodes, coordinator, links.Send)
	if links != nil {
		links.Attach(a)
	}
	var name unix.Utsname
	_ = unix.Uname(&name)
	coordinator.Send(wire.Hello{Hostname: unix.ByteSliceToString(name.Nodename[:]), Kernel: unix.ByteSliceToString(name.Release[:]), PID: os.Getpid()})
	go a.beat()
	for {
		message, err := coordinator.Receive()
		if err != nil {
			break
		}
		a.handle(message)
	}
	var ending sync.WaitGroup
	a.mu.Lock()
	for _, j := range a.jobs {
		ending.Go(func() { j.end(false) })
	}
	a.mu.Unlock()
	ending.Wait()
}

// handle does nothing slow itself, so that one job cannot hold up another.
func (a *agent) handle(message any) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch m := message.(type) {
	case wire.Start:
		a.start(m)
	case wire.Peers:
		a.mesh.Learn(m)
	case wire.BeatDirectly:
		a.relay.Release(m.Node)
	case wire.Idle:
		a.jobs[m.Job].progress.jobIdle = m.On
	case wire.Round:
		for _, p := range a.jobs[m.Job].started() {
			if input, given := m.Inputs[p.rank]; given {
				p.returned.Store(false)
				p.conn.Send(input)
			}
		}
	case wire.Inspect:
		j := a.jobs[m.Job]
		go func() { a.coordinator.Send(wire.Inspected{Job: m.Job, Ranks: j.inspect()}) }()
	case wire.Audit:
		reply := wire.Audited{Job: m.Job}
		for _, p := range slices.Concat(a.past, a.jobs[m.Job].started()) {
			if answer, ok := p.journal.Answer(p.rank, m.Query); ok {
				reply.Answers = append(reply.Answers, answer)
			}
		}
		a.coordinator.Send(reply)
	case wire.End:
		go a.end(a.jobs[m.Job], m.MountSilent)
	}
}

func (a *agent) start(start wire.Start) {
	startLoad(start.Task.Load)
	if start.NewSpec {
		for _, p := range a.past {
			p.records.Close()
		}
		a.past = nil
	}
	j := startJob(start, a.coordinator, a.mesh)
	a.jobs[start.Job], a.newest = j, start.Job
	for _, frame := range a.early[start.Job] {
		j.deliver(frame)
	}
	delete(a.early, start.Job)
}

func (a *agent) end(j *job, mountSilent bool) {
	ended := j.end(mountSilent)
	a.mu.Lock()
	delete(a.jobs, j.Job)
	a.past = append(a.past, j.started()...)
	a.mu.Unlock()
	a.coordinator.Send(ended)
}

// Deliver keeps a frame for a job that has yet to start here.
func (a *agent) Deliver(id wire.JobID, frame transport.Frame) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if id == relay.Job {
		a.relay.Hear(frame)
	} else if j := a.jobs[id]; j != nil {
		j.deliver(frame)
	} else if id > a.newest {
		a.early[id] = append(a.early[id], frame)
	}
}

// Accept finds the job running unless it has ended: ranks connect only after a collective.
func (a *agent) Accept(id wire.JobID, key direct.Key, socket direct.Socket) {
	a.mu.Lock()
	j := a.jobs[id]
	a.mu.Unlock() // a stopped rank can hold the broker up
	if j == nil {
		socket.Close()
		return
	}
	j.broker.Accept(key, socket)
}

// Limit ends the jobs that may need a connection. Otherwise the ranks would wait for it, and the link get the blame.
func (a *agent) Limit(errno syscall.Errno) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, j := range a.jobs {
		if j.spansNodes {
			j.report(j.ranks[0], wire.Outcome{Ending: wire.Panicked, Text: "cannot reach another node, since its agent cannot open a connection", Limit: errno})
		}
	}
}

func (a *agent) beat() {
	for range time.Tick(wire.BeatInterval) {
		var beat wire.Beat
		a.mu.Lock() // keeps the ranks' records mapped
		for _, j := range a.jobs {
			j.forward(j.started()...)
			beat.Pulses = append(beat.Pulses, j.pulse())
		}
		a.mu.Unlock()
		if a.mesh != nil {
			beat.BadLinks, beat.LinkOverdue = a.mesh.BadLinks()
		}
		a.relay.Beat(beat)
	}
}
