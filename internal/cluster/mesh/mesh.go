// Package mesh is an agent's connections to the other agents of a run. It connects to one when it first
// has a frame for it, and such a connection carries frames one way. It also makes and watches the direct connections of ranks.
package mesh

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"syscall"

	"github.com/pfstest/pfstest/internal/cluster/link"
	"github.com/pfstest/pfstest/internal/cluster/role"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/messaging/direct"
	"github.com/pfstest/pfstest/internal/messaging/transport"
	"github.com/pfstest/pfstest/internal/planted"
)

// Agent takes what comes from other nodes.
type Agent interface {
	Deliver(wire.JobID, transport.Frame)
	Accept(wire.JobID, direct.Key, direct.Socket)
	// Limit says that a limit of this node, and no fault of a link, has kept a connection from being made.
	Limit(syscall.Errno)
}

// Mesh is one agent's connections.
type Mesh struct {
	secret link.Secret
	name   string
	locate func(wire.Locate)

	agent    Agent
	attached chan struct{}

	mu     sync.Mutex
	routes map[int]*route
	direct map[*directConn]bool
	peers  wire.Peers
	asked  map[wire.Locate]bool
	learnt sync.Cond
}

// New answers the other nodes on the listener, until that is closed. It calls locate,
// which must not block, for a node that it has not been told of.
func New(secret link.Secret, self int, name string, listener *net.TCPListener, locate func(wire.Locate)) *Mesh {
	m := &Mesh{
		secret: secret, name: name, locate: locate, attached: make(chan struct{}),
		routes: map[int]*route{}, direct: map[*directConn]bool{}, peers: wire.Peers{}, asked: map[wire.Locate]bool{},
	}
	m.learnt.L = &m.mu
	go secret.Serve(listener, self, m.receive, m.checkLimit)
	return m
}

// Learn notes where some nodes are.
func (m *Mesh) Learn(peers wire.Peers) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.Copy(m.peers, peers)
	m.learnt.Broadcast()
}

func (m *Mesh) peer(node int) wire.Peer {
	m.mu.Lock()
	defer m.mu.Unlock()
	for question := (wire.Locate{First: node - node%wire.PeersPerAnswer}); ; m.learnt.Wait() {
		if peer, known := m.peers[node]; known {
			return peer
		}
		if !m.asked[question] {
			m.asked[question] = true
			m.locate(question)
		}
	}
}

// Attach sets who takes what arrives. Call it once.
func (m *Mesh) Attach(agent Agent) {
	m.agent = agent
	close(m.attached)
}

// Send queues a frame for a node, and takes it over. It never blocks.
func (m *Mesh) Send(node int, job wire.JobID, frame transport.Frame) {
	m.routeTo(node).queue(job, frame)
}

// Reach connects to a node now, and returns the address that worked.
func (m *Mesh) Reach(node int) (netip.Addr, error) {
	r := m.routeTo(node)
	<-r.dialled
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.conn == nil {
		return netip.Addr{}, r.broken
	}
	return link.Remote(r.conn), nil
}

func (m *Mesh) routeTo(node int) *route {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.routes[node] == nil {
		m.routes[node] = newRoute(m.name, func() (string, *net.TCPConn, error) { return m.dial(node, opening{}) })
	}
	return m.routes[node]
}

// opening is a connection's first message. The zero value announces frames.
type opening struct {
	Job wire.JobID
	direct.Key
}

func (m *Mesh) dial(node int, o opening) (name string, conn *net.TCPConn, err error) {
	peer := m.peer(node)
	if conn, err = m.secret.Dial(node, peer.Addresses); err != nil {
		m.checkLimit(err)
		return peer.Name, nil, fmt.Errorf("%s cannot connect to %s at %w", m.name, peer.Name, err)
	}
	_ = binary.Write(conn, binary.LittleEndian, o) // a failure shows at the first use
	return peer.Name, conn, nil
}

// checkLimit passes on an error that is a limit's. Before the agent is attached, the check of the links reports it.
func (m *Mesh) checkLimit(err error) {
	select {
	case <-m.attached:
		if errno := role.LimitAtStart(err); errno != 0 {
			m.agent.Limit(errno)
		}
	default:
	}
}

// BadLinks describes each link from this node that is broken, or has been silent
// too long. An overdue link may yet turn out either way.
func (m *Mesh) BadLinks() (bad []string, overdue bool) {
	m.mu.Lock()
	var all []interface{ check() (bool, error) }
	for _, r := range m.routes {
		all = append(all, r)
	}
	for d := range m.direct {
		all = append(all, d)
	}
	m.mu.Unlock()
	for _, each := range all {
		late, err := each.check()
		if overdue = overdue || late; err != nil {
			bad = append(bad, err.Error())
		}
	}
	slices.Sort(bad)
	return slices.Compact(bad), overdue
}

// receive closes the connection on a frame that it cannot read, and the sender then reports the link.
func (m *Mesh) receive(conn *net.TCPConn) {
	defer func() { _ = conn.Close() }()
	<-m.attached
	var o opening
	if binary.Read(conn, binary.LittleEndian, &o) != nil {
		return
	}
	if o != (opening{}) {
		if d := m.newDirect(); d.adopt(m.name, m.peer(int(o.ClientNode)).Name, conn) {
			m.agent.Accept(o.Job, o.Key, d)
		}
		return
	}
	reader := bufio.NewReader(conn)
	for {
		job, frame, err := readFrame(reader)
		if err != nil {
			return
		}
		if planted.Bug("damaged-on-link") && len(frame) > 9000 { // longer than a jumbo packet
			frame[len(frame)-1]++
		}
		m.agent.Deliver(job, frame)
	}
}

// An envelope goes before each frame: its job and its length.
const envelopeSize = 12

func envelope(job wire.JobID, frame transport.Frame) []byte {
	b := binary.LittleEndian.AppendUint64(make([]byte, 0, envelopeSize), uint64(job))
	return binary.LittleEndian.AppendUint32(b, uint32(len(frame)))
}

func readFrame(r io.Reader) (wire.JobID, transport.Frame, error) {
	var head [envelopeSize]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return 0, nil, err
	}
	length := binary.LittleEndian.Uint32(head[8:])
	if length > transport.MaxFrame {
		return 0, nil, fmt.Errorf("frame of %d bytes: the limit is %d", length, transport.MaxFrame)
	}
	frame := transport.BlankFrame(int(length))
	_, err := io.ReadFull(r, frame)
	return wire.JobID(binary.LittleEndian.Uint64(head[:])), frame, err
}
