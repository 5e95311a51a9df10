package join

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/hostlist"
	"github.com/pfstest/pfstest/internal/cluster/jobs"
	"github.com/pfstest/pfstest/internal/cluster/launch"
	"github.com/pfstest/pfstest/internal/cluster/link"
	"github.com/pfstest/pfstest/internal/cluster/relay"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/hang/diagnose"
	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/messaging/transport"
)

const (
	simulatedRanksPerNode = 8
	simulatedStall        = 3 * time.Second
)

// A simulation is the real coordinator, messages and relays, with pipes for
// connections. Its agents make up their ranks, which all wait in a barrier.
type simulation struct {
	*jobs.Agents
	nodes       []*simulatedAgent
	stoppedRank int
	// bytes went either way between the coordinator and any agent.
	bytes, beats, links atomic.Int64
}

type simulatedAgent struct {
	*simulation
	conn          *wire.Conn
	relay         atomic.Pointer[relay.Relay]
	job, recorded atomic.Uint64
	// A moving agent's ranks make progress, a paused one does nothing, and an unlinked one reaches no other.
	moving, paused, unlinked atomic.Bool
}

type countedPipe struct {
	net.Conn
	bytes *atomic.Int64
}

func (p countedPipe) Write(b []byte) (int, error) {
	p.bytes.Add(int64(len(b)))
	return p.Conn.Write(b)
}

func simulatedAddress(node int) netip.Addr {
	return netip.AddrFrom4([4]byte{198, 18, byte(node >> 8), byte(node)})
}

func simulate(t testing.TB, nodes int, unlinked ...int) (*simulation, error) {
	s, ours := &simulation{stoppedRank: -1}, must(build())
	r := &arrivals{Request: Request{Plan: &launch.Plan{List: hostlist.List{Hosts: make([]hostlist.Host, nodes)}}}}
	r.RanksPerNode = simulatedRanksPerNode
	var pipes []io.Closer
	var running sync.WaitGroup
	for node := range nodes {
		near, far := net.Pipe()
		a := &simulatedAgent{simulation: s, conn: wire.NewConn(countedPipe{far, &s.bytes})}
		a.unlinked.Store(slices.Contains(unlinked, node))
		name, conn := fmt.Sprint("n", node), wire.NewConn(countedPipe{near, &s.bytes})
		a.conn.Send(hello{Build: ours, Hostname: name, Identity: name, Addresses: []link.Address{{IP: simulatedAddress(node)}}, Port: 40000})
		s.nodes, pipes = append(s.nodes, a), append(pipes, near)
		r.byHost = append(r.byHost, &member{hello: must(conn.Receive()).(hello), conn: conn, name: name})
	}
	for _, a := range s.nodes {
		running.Go(func() { a.serve(t.Context(), &running) })
	}
	t.Cleanup(func() {
		for _, pipe := range pipes {
			_ = pipe.Close()
		}
		running.Wait()
	})
	formed, err := r.form(t.Context())
	for _, node := range formed {
		node.CheckLink = func() string { return "" }
	}
	s.Agents = jobs.New(formed, transport.SharedMemory, transport.Futex, func() {})
	return s, err
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (a *simulatedAgent) Learn(wire.Peers) {}

func (a *simulatedAgent) Reach(node int) (netip.Addr, error) {
	if a.links.Add(1); a.unlinked.Load() || a.nodes[node].unlinked.Load() {
		return netip.Addr{}, fmt.Errorf("cannot connect to n%d", node)
	}
	return simulatedAddress(node), nil
}

func (a *simulatedAgent) serve(ctx context.Context, running *sync.WaitGroup) {
	w := must(a.conn.Receive()).(welcome)
	if !answerLinkChecks(a.conn, a) {
		return
	}
	var direct atomic.Bool
	direct.Store(w.Self < relay.Direct)
	a.relay.Store(relay.New(w.Self, w.Nodes, a.conn, func(parent int, _ wire.JobID, frame transport.Frame) {
		if r := a.nodes[parent].relay.Load(); r != nil {
			r.Hear(frame)
		}
	}))
	running.Go(func() { a.beat(ctx, &direct) })
	for {
		message, err := a.conn.Receive()
		if err != nil {
			return
		}
		if a.paused.Load() {
			continue
		}
		switch m := message.(type) {
		case wire.Start:
			a.job.Store(uint64(m.Job))
		case wire.BeatDirectly:
			a.relay.Load().Release(m.Node)
			direct.CompareAndSwap(false, m.Node == w.Self)
		case wire.Inspect:
			a.conn.Send(wire.Inspected{Job: m.Job, Ranks: a.ranks(w.Self)})
		}
	}
}

func (a *simulatedAgent) beat(ctx context.Context, direct *atomic.Bool) {
	for tick := time.Tick(wire.BeatInterval); ctx.Err() == nil; <-tick {
		if a.moving.Load() {
			a.recorded.Add(1)
		}
		if a.paused.Load() {
			continue
		}
		if direct.Load() {
			a.beats.Add(1)
		}
		a.relay.Load().Beat(wire.Beat{Pulses: []wire.Pulse{{Job: wire.JobID(a.job.Load()), Recorded: a.recorded.Load()}}})
	}
}

func (a *simulatedAgent) ranks(node int) []diagnose.RankState {
	states := make([]diagnose.RankState, simulatedRanksPerNode)
	for i := range states {
		r := &states[i]
		r.Rank, r.Thread.State = node*simulatedRanksPerNode+i, "S"
		r.Flight.Ops = []flight.Operation{{Kind: flight.Collective, Call: "barrier", Collective: 7, Running: true, Age: simulatedStall}}
		if r.Rank == a.stoppedRank {
			r.Thread.State = "T"
		}
	}
	return states
}

// start begins a job on all nodes. It returns the bytes for each node up to then, which is all of the set-up.
func (s *simulation) start() (*jobs.Job, float64) {
	job := s.Start(wire.Task{Name: "spec"}, s.AllRanks(), true)
	for _, node := range s.Nodes {
		node.Conn.Flush()
	}
	return job, float64(s.bytes.Load()) / float64(len(s.Nodes))
}

// watchUntil has only the last node make progress for longer than the stall time, then
// brings about a fault, and returns the diagnosis with the time from the fault to it.
func (s *simulation) watchUntil(ctx context.Context, job *jobs.Job, fault func()) (summary string, took time.Duration) {
	last, faulted := s.nodes[len(s.nodes)-1], make(chan time.Time, 1)
	last.moving.Store(true)
	time.AfterFunc(2*simulatedStall, func() {
		fault()
		last.moving.Store(false)
		faulted <- time.Now()
	})
	job.Watch(ctx, jobs.Limits{Stall: simulatedStall, Hard: math.MaxInt64})
	summary = diagnose.Hang(job.Inspect()).Summary
	named := time.Now()
	return summary, named.Sub(<-faulted)
}

// The clock of a synctest bubble moves only when all wait, so these tests depend on no real time.
func TestFaultsBelowRelaysAreNamed(t *testing.T) {
	const nodes = 600 // the last has two relays above it: nodes 74 and 9
	for _, c := range []struct {
		name, want string
		fault      func(*simulation)
		within     time.Duration
	}{
		{"stopped rank", "rank 4790 (pid 0 on n598) is stopped", func(s *simulation) { s.stoppedRank = 4790 }, simulatedStall + time.Second},
		{"paused leaf", "node n590 is lost", func(s *simulation) { s.nodes[590].paused.Store(true) }, 7 * time.Second},
		{"paused relay", "node n74 is lost", func(s *simulation) { s.nodes[74].paused.Store(true) }, 7 * time.Second},
		{"paused top relay", "node n9 is lost", func(s *simulation) { s.nodes[9].paused.Store(true) }, 7 * time.Second},
		{"dead relay", "node n74 is lost", func(s *simulation) { s.nodes[74].conn.Close() }, time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := must(simulate(t, nodes))
			job, _ := s.start()
			summary, took := s.watchUntil(t.Context(), job, func() { c.fault(s) })
			if !strings.HasPrefix(summary, c.want) || took < 0 || took > c.within {
				t.Errorf("%s: %q after %v, want %q within %v", c.name, summary, took, c.want, c.within)
			}
		})
	}
}

func TestSetUpAndBeatsDoNotGrowWithNodes(t *testing.T) {
	var bytes []float64
	for _, nodes := range []int{100, 1000} {
		synctest.Test(t, func(t *testing.T) {
			s := must(simulate(t, nodes))
			_, perNode := s.start()
			bytes = append(bytes, perNode)
			time.Sleep(10*wire.BeatInterval - 1)
			if beats, links := s.beats.Load(), s.links.Load(); beats != 10*relay.Direct || links != 2*int64(nodes-1) {
				t.Errorf("%d nodes: %d beats at the coordinator in 10 ticks, and %d links", nodes, beats, links)
			}
		})
	}
	if bytes[1] > 1.05*bytes[0] {
		t.Errorf("bytes of set-up for each node: %.0f", bytes)
	}
}

func TestOnlyAnUnlinkedRelayIsLeftOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := simulate(t, 100, 5)
		if absence, _ := errors.AsType[Absence](err); !slices.Equal(absence.Nodes, []string{"n5"}) {
			t.Errorf("left out %v: %v", absence.Nodes, err)
		}
	})
}

// BenchmarkSimulatedAgents runs on the real clock, so the cost of all agents counts as the coordinator's.
func BenchmarkSimulatedAgents(b *testing.B) {
	for _, nodes := range []int{128, 1024, 8192} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			s := must(simulate(b, nodes))
			job, perNode := s.start()
			s.stoppedRank = nodes * simulatedRanksPerNode * 2 / 3
			began := time.Now()
			summary, took := s.watchUntil(b.Context(), job, func() {})
			if want := fmt.Sprintf("rank %d (pid 0", s.stoppedRank); !strings.HasPrefix(summary, want) {
				b.Fatal(summary)
			}
			b.ReportMetric(perNode, "set-up-B/node")
			b.ReportMetric(float64(s.beats.Load())/float64(time.Since(began)/wire.BeatInterval), "beats/tick")
			b.ReportMetric((took - simulatedStall).Seconds(), "s-past-stall")
		})
	}
}
