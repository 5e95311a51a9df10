package direct

import (
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/messaging/shm"
)

// mostConnections is as many descriptors as Linux lets a process have.
const mostConnections = 1 << 20

// Socket is a connection, as whoever made it keeps it.
type Socket interface {
	// Fd is a non-blocking stream socket.
	Fd() int
	// Break says that a rank has met this error on it, or with 0 its end.
	Break(syscall.Errno)
	Close()
}

// Broker is a node's side of one job's direct connections, kept by whoever starts the ranks.
type Broker struct {
	node  int32
	dial  func(Key) Socket
	turns *shm.Segment

	mu     sync.Mutex
	conns  map[Key]*brokered
	spare  []uint32 // turns that are free again
	closed bool
}

type brokered struct {
	socket  Socket // nil until it is made
	turn    uint32
	waiting []*net.UnixConn
}

// NewBroker prepares a node for a job. Dial has the broker of the key's server Accept
// a connection. It may block, and returns nil if it fails.
func NewBroker(node int, dial func(Key) Socket) (*Broker, error) {
	turns, err := shm.New("pfstest-turns", mostConnections*int(unsafe.Sizeof(turn{})))
	if err != nil {
		return nil, err
	}
	return &Broker{node: int32(node), dial: dial, turns: turns, conns: map[Key]*brokered{}}, nil
}

// RankFile returns the file that a local rank passes to Join. Close it once a child process has it.
func (b *Broker) RankFile() (*os.File, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "rank"), os.NewFile(uintptr(fds[1]), "broker")
	defer func() { _ = ours.Close() }()
	rank, err := net.FileConn(ours)
	if err != nil {
		_ = theirs.Close()
		return nil, err
	}
	go b.serve(rank.(*net.UnixConn))
	return theirs, nil
}

func (b *Broker) serve(rank *net.UnixConn) {
	defer func() { _ = rank.Close() }()
	for {
		n, _, err := readNote(rank)
		if err != nil || !b.handle(rank, n) {
			return
		}
	}
}

func (b *Broker) handle(rank *net.UnixConn, n note) (goOn bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch c := b.conns[n.Key]; {
	case b.closed:
	case n.Verb == greet:
		return pass(rank, n, int(b.turns.File.Fd()))
	case n.Verb == open:
		if c == nil && n.ClientNode == b.node {
			go func() {
				if socket := b.dial(n.Key); socket != nil {
					b.Accept(n.Key, socket)
				}
			}()
		}
		c = b.entry(n.Key)
		c.waiting = append(c.waiting, rank)
		c.handOut(n.Key)
	case c == nil: // another rank has released it
	case n.Verb == broken:
		c.socket.Break(syscall.Errno(n.Errno))
	default:
		c.socket.Close()
		b.spare = append(b.spare, c.turn)
		delete(b.conns, n.Key)
	}
	return true
}

func (b *Broker) entry(key Key) *brokered {
	if b.conns[key] == nil {
		c := &brokered{turn: uint32(len(b.conns))}
		if last := len(b.spare) - 1; last >= 0 {
			c.turn, b.spare = b.spare[last], b.spare[:last]
		}
		b.conns[key] = c
	}
	return b.conns[key]
}

func (c *brokered) handOut(key Key) {
	if c.socket == nil {
		return
	}
	for _, rank := range c.waiting {
		if !pass(rank, note{Key: key, Turn: c.turn}, c.socket.Fd()) {
			_ = rank.Close() // or it would wait for ever
		}
	}
	c.waiting = nil
}

func pass(rank *net.UnixConn, n note, fd int) (passed bool) {
	_, _, err := rank.WriteMsgUnix(n.packet(), unix.UnixRights(fd), nil)
	return err == nil
}

// Accept takes over a connection from another node.
func (b *Broker) Accept(key Key, socket Socket) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		socket.Close()
		return
	}
	c := b.entry(key)
	c.socket = socket
	c.handOut(key)
}

// Close lets go of the connections. A rank of another node that still uses one finds it broken.
func (b *Broker) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	for _, c := range b.conns {
		if c.socket != nil {
			c.socket.Close()
		}
	}
	b.turns.Close()
}
