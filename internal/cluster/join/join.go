package join

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/jobs"
	"github.com/pfstest/pfstest/internal/cluster/launch"
	"github.com/pfstest/pfstest/internal/cluster/link"
	"github.com/pfstest/pfstest/internal/cluster/role"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/words"
)

// Request is the nodes and ranks that a run needs.
type Request struct {
	*launch.Plan
	// Executable is this program's path on the nodes.
	Executable string
	// SecretFile, if not "", is where the nodes can read the Secret.
	SecretFile string
	Secret     link.Secret
	Ranks      int
	// RanksGiven is false if Ranks is only the default, which the hosts may overrule.
	RanksGiven bool
	// MinNodes, unless it is 0, lets the run go on without nodes that do not start, if this many do.
	MinNodes int
	// Deadline, if set, is when to stop waiting for more nodes.
	Deadline time.Time
	// Unlinked says that the nodes will not talk to each other, so their links need not work.
	Unlinked bool
}

// Gathered is the agents that have ranks to run. The caller closes their connections and then calls Stop.
type Gathered struct {
	Nodes   []*jobs.Node
	LeftOut []Absence
	Stop    func()
}

// member is an agent that has connected.
type member struct {
	hello
	socket  *net.TCPConn
	silence link.Silence
	conn    *wire.Conn
	name    string // as the host list has it
	slots   int
}

// ping sends a message for the node's kernel to acknowledge. If none has been
// acknowledged for too long, it says so.
func (m *member) ping() string {
	m.conn.Send(wire.Alive{})
	if silent := m.silence.Measure(m.socket); silent >= link.SilenceLimit {
		coordinator, _ := os.Hostname()
		return fmt.Sprintf("nothing from %s has reached it at %s for %s", coordinator, link.Remote(m.socket), words.Seconds(silent))
	}
	return ""
}

// exitGrace is the time for agents to kill their ranks, and for the launcher to notice.
const exitGrace = 2 * time.Second

// Gather starts the agents.
func Gather(ctx context.Context, request Request) (Gathered, error) {
	gathered, err := gather(ctx, request)
	// A launcher for all nodes may give up on all because of one.
	inTime := request.Deadline.IsZero() || time.Now().Before(request.Deadline)
	if _, absent := errors.AsType[absentError](err); absent && inTime && request.MinNodes > 0 && request.PerHost() != nil {
		request.Plan = request.PerHost()
		return gather(ctx, request)
	}
	return gathered, err
}

func gather(ctx context.Context, request Request) (Gathered, error) {
	secret := request.Secret
	listener, addresses, err := listen(link.Choice(request.Interface), request.Ports)
	if err != nil {
		return Gathered{}, fmt.Errorf("opening a port for the agents: %w", err)
	}
	defer func() { _ = listener.Close() }()
	ctx, done := context.WithCancel(ctx)
	defer done()
	connected := make(chan *member)
	go secret.Serve(listener, link.Coordinator, func(socket *net.TCPConn) { admit(ctx, socket, connected) }, nil)

	launched, err := request.Start(ctx, func(hostID string) []string {
		return slices.Concat([]string{request.Executable, role.Agent.Flag(), hostID}, request.agentOptions(), addresses)
	}, secret)
	if err != nil {
		return Gathered{}, err
	}
	r := &arrivals{Request: request, launched: launched, byHost: make([]*member, len(request.List.Hosts))}
	var nodes []*jobs.Node
	if err = r.await(ctx, connected); err == nil {
		nodes, err = r.form(ctx)
	}
	if err != nil {
		for _, m := range r.arrived {
			m.conn.Close()
		}
		launched.Stop(exitGrace / 10)
		return Gathered{}, err
	}
	return Gathered{nodes, r.leftOut, func() { launched.Stop(exitGrace) }}, nil
}

// listen offers all of our addresses if the choice allows none: a login node
// often lacks the compute nodes' network.
func listen(choice link.Choice, ports link.Ports) (listener *net.TCPListener, args []string, err error) {
	addresses, err := link.Addresses()
	if err != nil {
		return nil, nil, err
	}
	if chosen := choice.Among(addresses); len(chosen) > 0 {
		addresses = chosen
	} else if len(addresses) == 0 {
		addresses = []link.Address{{IP: netip.AddrFrom4([4]byte{127, 0, 0, 1})}}
	}
	return link.Offer(addresses, ports)
}

func admit(ctx context.Context, socket *net.TCPConn, connected chan<- *member) {
	conn := wire.NewConn(socket)
	message, _ := conn.Receive()
	if h, ok := message.(hello); ok {
		select {
		case connected <- &member{hello: h, socket: socket, conn: conn}:
			return
		case <-ctx.Done():
		}
	}
	conn.Close()
}

// form places the ranks once all agents have connected, and checks the links between their nodes.
func (r *arrivals) form(ctx context.Context) ([]*jobs.Node, error) {
	members, err := r.ofOurBuild()
	if err != nil {
		return nil, err
	}
	members = onePerIdentity(members)
	if len(members) < r.MinNodes {
		return nil, TooFew(len(members), r.MinNodes, r.leftOut)
	}
	slots := make([]int, len(members))
	for i, m := range members {
		slots[i] = m.slots
	}
	counts, err := r.place(slots)
	if err != nil {
		return nil, err
	}
	var working []*member
	var nodes []*jobs.Node
	for i, m := range members {
		if counts[i] > 0 {
			working = append(working, m)
			nodes = append(nodes, &jobs.Node{Name: m.name, Kernel: m.Kernel, Ranks: counts[i], Conn: m.conn, CheckLink: m.ping})
		} else {
			m.conn.Close()
		}
	}
	countNeighbours(working, nodes)
	if r.Unlinked {
		for _, m := range working {
			m.conn.Send(welcome{Nodes: 1, Name: m.name})
		}
	} else if err := linkUp(ctx, working, nodes, link.Choice(r.Interface)); err != nil {
		return nil, err
	}
	for _, m := range working {
		m.conn.Send(proceed{})
	}
	return nodes, nil
}

// countNeighbours finds the nodes that are containers on one machine, by the boot id with which an identity begins.
func countNeighbours(members []*member, nodes []*jobs.Node) {
	machines, ranks := make([]string, len(members)), map[string]int{}
	for i, m := range members {
		machines[i], _, _ = strings.Cut(m.Identity, " ")
		ranks[machines[i]] += nodes[i].Ranks
	}
	for i, node := range nodes {
		node.Elsewhere = ranks[machines[i]] - node.Ranks
	}
}

// onePerIdentity merges hosts that are one node under several names. The first
// name gets all of the slots, and the other agents are disconnected.
func onePerIdentity(byHost []*member) (members []*member) {
	known := map[string]*member{}
	for _, m := range byHost {
		if first := known[m.Identity]; first != nil {
			first.slots += m.slots
			m.conn.Close()
			continue
		}
		known[m.Identity], members = m, append(members, m)
	}
	return members
}
