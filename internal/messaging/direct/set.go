package direct

import (
	"encoding/binary"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Set is one rank's direct connections in one group. One goroutine at a time may use it.
//
// Data goes in rounds. A client sends or receives at most one message for each
// server in a round, and a node's clients must all finish a round before one begins the next.
// Whenever a rank waits here it also serves, so servers that are each other's clients cannot deadlock.
type Set struct {
	end     *Endpoint
	group   uint64
	rank    int
	nodeOf  func(rank int) int
	servers map[int]*conn   // by rank
	clients map[int]*served // by node
	busy    []*served       // those with messages to move

	header header
	vector Vector
	polled []unix.PollFd
}

// NewSet is for one rank of a group.
func (e *Endpoint) NewSet(group uint64, rank int, nodeOf func(rank int) int) *Set {
	return &Set{end: e, group: group, rank: rank, nodeOf: nodeOf, servers: map[int]*conn{}, clients: map[int]*served{}}
}

// A header goes before each message.
type header [16]byte

func (h *header) set(client int, next uint32, note int64) {
	binary.LittleEndian.PutUint32(h[0:], ticketOf(client))
	binary.LittleEndian.PutUint32(h[4:], next)
	binary.LittleEndian.PutUint64(h[8:], uint64(note))
}

func (h *header) ticket() uint32 { return binary.LittleEndian.Uint32(h[0:]) }

// next is the ticket of the client that the following message of the round is for, or nobody.
func (h *header) next() uint32 { return binary.LittleEndian.Uint32(h[4:]) }
func (h *header) note() int64  { return int64(binary.LittleEndian.Uint64(h[8:])) }

// Connect makes the connections that the rank lacks to these servers and clients. The other ends must ask too.
// It panics at a limit of this process: an error could not be shared with ranks that are waiting for data.
func (s *Set) Connect(servers, clients []int) {
	var keys []Key
	here := int32(s.nodeOf(s.rank))
	for _, rank := range servers {
		if _, asked := s.servers[rank]; !asked {
			s.servers[rank], keys = nil, append(keys, Key{s.group, int32(rank), int32(s.nodeOf(rank)), here})
		}
	}
	for _, rank := range clients {
		if node := s.nodeOf(rank); s.clients[node] == nil {
			s.clients[node], keys = &served{}, append(keys, Key{s.group, int32(s.rank), here, int32(node)})
		}
	}
	if keys == nil {
		return
	}
	conns, err := s.end.connect(keys)
	if err != nil {
		panic(fmt.Errorf("cannot take a connection to another node: %w", err))
	}
	for _, c := range conns {
		if c.key.ClientNode == here {
			s.servers[int(c.key.Server)] = c
		} else {
			s.clients[int(c.key.ClientNode)].conn = c
		}
	}
}

// Close gives the connections up, for all ranks of the node.
func (s *Set) Close() {
	for _, c := range s.servers {
		s.end.release(c)
	}
	for _, c := range s.clients {
		s.end.release(c.conn)
	}
	clear(s.servers)
	clear(s.clients)
}

// Send sends a server the memory that add lists, and returns once the kernel has it.
func (s *Set) Send(server int, add func(Vector) Vector) {
	c, mine := s.servers[server], ticketOf(s.rank)
	s.header.set(s.rank, nobody, 0)
	s.vector = add(s.vector[:0].Add(s.header[:]))
	for !c.turn.holder.CompareAndSwap(nobody, mine) {
		s.awaitTurn(c.turn, c.turn.holder.Load())
	}
	s.moveAll(c, sending, s.vector)
	c.turn.pass(nobody)
}

// Receive fills the memory that add lists from a server's message. Add is given the message's note.
func (s *Set) Receive(server int, add func(v Vector, note int64) Vector) {
	c := s.servers[server]
	for holder := c.turn.holder.Load(); holder != ticketOf(s.rank); holder = c.turn.holder.Load() {
		if holder == nobody {
			s.findFirst(c)
		} else {
			s.awaitTurn(c.turn, holder)
		}
	}
	s.vector = s.vector[:0].Add(s.header[:])
	s.moveAll(c, receiving, s.vector)
	s.vector = add(s.vector[:0], s.header.note())
	s.moveAll(c, receiving, s.vector)
	c.turn.pass(s.header.next())
}

// findFirst gives the turn to the client of a round's first message. If another
// rank has done so meanwhile, what it peeks at may be data, and is not used.
func (s *Set) findFirst(c *conn) {
	n, _, errno := unix.RawSyscall6(unix.SYS_RECVFROM, uintptr(c.fd), uintptr(unsafe.Pointer(&s.header)), uintptr(len(s.header)), unix.MSG_PEEK|unix.MSG_DONTWAIT, 0, 0)
	switch first := s.header.ticket(); {
	case errno == unix.EAGAIN:
		s.awaitSocket(c, receiving)
	case errno != 0 || n == 0:
		s.end.lose(c, errno)
	case int(n) < len(s.header):
		s.awaitSocket(nil, receiving) // a poll of the socket would not wait
	default:
		// Nobody sleeps on a turn that nobody holds.
		c.turn.holder.CompareAndSwap(nobody, first)
	}
}

func (s *Set) moveAll(c *conn, d direction, v Vector) {
	for v = s.move(c, d, v); len(v) > 0; v = s.move(c, d, v) {
		s.awaitSocket(c, d)
	}
}

func (s *Set) move(c *conn, d direction, v Vector) Vector {
	v, errno := c.move(d, v)
	if len(v) > 0 && errno != unix.EAGAIN {
		s.end.lose(c, errno)
	}
	return v
}
