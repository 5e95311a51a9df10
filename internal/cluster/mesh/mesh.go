// Package mesh carries frames between the agents of a run. An agent connects to
// another when it first has something for it, and a connection carries frames one way.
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

	"github.com/pfstest/pfstest/internal/cluster/link"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/messaging/transport"
	"github.com/pfstest/pfstest/internal/planted"
)

// Mesh is one agent's connections.
type Mesh struct {
	secret link.Secret
	name   string
	locate func(wire.Locate)

	onFrame    func(wire.JobID, transport.Frame)
	canDeliver chan struct{}

	mu     sync.Mutex
	routes map[int]*route
	peers  wire.Peers
	asked  map[wire.Locate]bool
	learnt sync.Cond
}

// New answers the other nodes on the listener, until that is closed. It calls locate,
// which must not block, for a node that it has not been told of.
func New(secret link.Secret, self int, name string, listener *net.TCPListener, locate func(wire.Locate)) *Mesh {
	m := &Mesh{
		secret: secret, name: name, locate: locate, canDeliver: make(chan struct{}),
		routes: map[int]*route{}, peers: wire.Peers{}, asked: map[wire.Locate]bool{},
	}
	m.learnt.L = &m.mu
	go secret.Serve(listener, self, m.receive)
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

// OnFrame sets what is called with each frame that arrives. Call it once.
func (m *Mesh) OnFrame(deliver func(wire.JobID, transport.Frame)) {
	m.onFrame = deliver
	close(m.canDeliver)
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
		m.routes[node] = newRoute(m.name, func() (string, *net.TCPConn, error) {
			peer := m.peer(node)
			conn, err := m.secret.Dial(node, peer.Addresses)
			return peer.Name, conn, err
		})
	}
	return m.routes[node]
}

// BadLinks describes each link from this node that is broken, or has been silent
// too long. An overdue link may yet turn out either way.
func (m *Mesh) BadLinks() (bad []string, overdue bool) {
	m.mu.Lock()
	routes := slices.Collect(maps.Values(m.routes))
	m.mu.Unlock()
	for _, r := range routes {
		late, err := r.check()
		if overdue = overdue || late; err != nil {
			bad = append(bad, err.Error())
		}
	}
	slices.Sort(bad)
	return bad, overdue
}

// receive closes the connection on a frame that it cannot read, and the sender then reports the link.
func (m *Mesh) receive(conn *net.TCPConn) {
	defer func() { _ = conn.Close() }()
	<-m.canDeliver
	reader := bufio.NewReader(conn)
	for {
		job, frame, err := readFrame(reader)
		if err != nil {
			return
		}
		if planted.Bug("damaged-on-link") && len(frame) > 9000 { // longer than a jumbo packet
			frame[len(frame)-1]++
		}
		m.onFrame(job, frame)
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
