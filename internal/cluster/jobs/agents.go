// Package jobs connects the coordinator to the agents. It runs jobs on them,
// and its watchdog decides when a job has stopped moving.
package jobs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/role"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/hang/procinfo"
	"github.com/pfstest/pfstest/internal/messaging/transport"
	"github.com/pfstest/pfstest/internal/verdict/judge"
)

// Node is one agent.
type Node struct {
	Name    string
	Kernel  string
	Address string // the one that other nodes use
	Ranks   int
	// Elsewhere counts the ranks of other nodes that run on the same kernel, and so on the same cores.
	Elsewhere int
	Conn      *wire.Conn
	// Peer is where the other nodes find it.
	Peer wire.Peer
	// Relayed says that its beats go through its parent in the tree of package relay.
	Relayed bool
	// CheckLink, for another node, says why the connection to it is taken for dead,
	// or returns "". It does not block, and needs calling again and again.
	CheckLink func() string
	// Device is the number of the device under test there, once known.
	Device uint64

	pid         int // of an agent that is our own child, or 0
	beats       uint64
	badLinks    []string
	linkOverdue bool
	unheard     bool   // it, or a node that it relays, has not been heard from in time
	lost        string // why it is given up, or ""
	// followed says that it went after another node: a launcher may end all agents when one dies.
	followed bool
}

// starved reports that a silent agent is only waiting for a core, which can be seen of a local one.
func (n *Node) starved() bool {
	return n.pid != 0 && slices.ContainsFunc(procinfo.Threads(n.pid), procinfo.Thread.Runnable)
}

// Agents is the agents of a run.
type Agents struct {
	Nodes     []*Node
	Env       []string // added to every rank's environment
	transport transport.Kind
	wait      transport.WaitMethod
	stop      func()
	printed   *strings.Builder // by an agent that is our own child

	mu      sync.Mutex
	jobs    map[wire.JobID]*Job
	newest  wire.JobID
	anyLost bool
}

// New takes over agents that have said Hello. Close calls stop after hanging up on them.
func New(nodes []*Node, kind transport.Kind, wait transport.WaitMethod, stop func()) *Agents {
	a := &Agents{Nodes: nodes, transport: kind, wait: wait, stop: stop, jobs: map[wire.JobID]*Job{}}
	for index := range nodes {
		go a.listen(index)
	}
	return a
}

// agentExitTimeout lets an agent kill its ranks before it is killed itself.
const agentExitTimeout = 2 * time.Second

// StartLocal starts one agent on this machine. It opens no network port.
func StartLocal(ranks int, kind transport.Kind, wait transport.WaitMethod) (*Agents, error) {
	cmd := role.Agent.Command()
	cmd.SysProcAttr.Setpgid = true // Ctrl-C is for the coordinator, which then ends things in order
	printed := &strings.Builder{}
	cmd.Stderr = printed
	socket, err := role.Start(cmd)
	if err != nil {
		return nil, fmt.Errorf("starting the agent: %s", cmp.Or(judge.Limit(role.LimitAtStart(err)), err.Error()))
	}
	stop := func() {
		defer time.AfterFunc(agentExitTimeout, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
	}
	conn := wire.NewConn(socket)
	message, err := conn.Receive()
	if err != nil {
		stop()
		return nil, fmt.Errorf("the agent ended as it started: %s", cmp.Or(judge.Limit(role.LimitAtDeath(printed.String())), cmd.ProcessState.String()))
	}
	hello := message.(wire.Hello)
	agents := New([]*Node{{Name: hello.Hostname, Kernel: hello.Kernel, Ranks: ranks, Conn: conn, pid: cmd.Process.Pid}}, kind, wait, stop)
	agents.printed = printed
	return agents, nil
}

// LimitAtDeath ends a local agent that is lost, and returns the errno of the limit that it died of, or 0.
func (a *Agents) LimitAtDeath() syscall.Errno {
	if a.printed == nil || len(a.OnePerNode()) > 0 {
		return 0
	}
	a.Close()
	return role.LimitAtDeath(a.printed.String())
}

// Close ends the agents, and with them any ranks.
func (a *Agents) Close() {
	for _, node := range a.Nodes {
		node.Conn.Close()
	}
	a.stop()
}

// AllRanks places the run's ranks: the node of each, a node's ranks being consecutive.
func (a *Agents) AllRanks() []int {
	var nodeOf []int
	for index, node := range a.Nodes {
		nodeOf = append(nodeOf, slices.Repeat([]int{index}, node.Ranks)...)
	}
	return nodeOf
}

// OnePerNode places one rank on each node that is not lost.
func (a *Agents) OnePerNode() []int {
	a.mu.Lock()
	defer a.mu.Unlock()
	var nodeOf []int
	for index, node := range a.Nodes {
		if node.lost == "" {
			nodeOf = append(nodeOf, index)
		}
	}
	return nodeOf
}

func (a *Agents) listen(index int) {
	node := a.Nodes[index]
	for {
		message, err := node.Conn.Receive()
		a.mu.Lock()
		if err != nil {
			node.followed = node.lost == "" && a.anyLost
			a.lose(index, "its agent has gone")
			a.mu.Unlock()
			return
		}
		a.dispatch(index, message)
		a.mu.Unlock()
	}
}

// lose is called with the lock held.
func (a *Agents) lose(index int, why string) {
	node := a.Nodes[index]
	node.lost, a.anyLost = cmp.Or(node.lost, why), true
	a.hearDirectly(index)
	a.hearChildrenDirectly(index)
	for _, job := range a.jobs {
		job.wake()
		if job.server != nil {
			job.server.checkNode()
		}
	}
}

func (a *Agents) dispatch(index int, message any) {
	withJob := func(id wire.JobID, update func(*Job)) {
		if job := a.jobs[id]; job != nil {
			update(job)
		}
	}
	answer := func(job *Job) { job.answers[index] = message; job.wake() }
	switch m := message.(type) {
	case wire.Beat:
		node := a.Nodes[index]
		node.beats++
		node.badLinks, node.linkOverdue, node.unheard = m.BadLinks, m.LinkOverdue, len(m.Silent) > 0
		for _, silent := range m.Silent {
			a.hearDirectly(silent)
		}
		for _, pulse := range m.Pulses {
			withJob(pulse.Job, func(job *Job) { job.pulses[index] = pulse })
		}
	case wire.Locate:
		peers := wire.Peers{}
		for i := m.First; i < min(m.First+wire.PeersPerAnswer, len(a.Nodes)); i++ {
			peers[i] = a.Nodes[i].Peer
		}
		a.Nodes[index].Conn.Send(peers)
	case wire.Done:
		withJob(m.Job, func(job *Job) { job.record(m) })
	case wire.Streamed:
		withJob(m.Job, func(job *Job) { job.streams[m.Rank] = append(job.streams[m.Rank], m.Data...) })
	case wire.Inspected:
		withJob(m.Job, answer)
	case wire.Audited:
		withJob(m.Job, answer)
	case wire.Ended:
		withJob(m.Job, answer)
	}
}
