// Package direct carries bulk data between ranks of different nodes, with no process in between.
//
// A connection joins one rank, its server, to all the ranks of another node, its
// clients. They share the one socket and take turns at it, so a node's connections
// grow with the number of servers and not with ranks. Each end hands its own memory to the kernel.
//
// The node's Broker makes the connections and passes them to the ranks. It never touches their data.
package direct

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/messaging/shm"
	"github.com/pfstest/pfstest/internal/messaging/transport"
)

// Key names a connection within a job.
type Key struct {
	Group                  uint64
	Server                 int32 // its rank in the group
	ServerNode, ClientNode int32
}

// A note is a packet between a rank and its broker.
type note struct {
	Key
	Verb  verb
	Errno uint32 // with broken; 0 is the end of the stream
	Turn  uint32 // in the answer to open, an index into the node's turns
}

type verb uint32

const (
	open  verb = iota
	greet      // the answer has the node's turns
	release
	broken
)

func (n note) packet() []byte {
	b, _ := binary.Append(nil, binary.LittleEndian, n) // it has a fixed size
	return b
}

// readNote returns the descriptor that came with the note, or -1.
func readNote(from *net.UnixConn) (n note, fd int, err error) {
	packet, control := make([]byte, binary.Size(n)), make([]byte, unix.CmsgSpace(4))
	length, controlLength, flags, _, err := from.ReadMsgUnix(packet, control)
	if err != nil {
		return n, -1, err
	}
	if flags&unix.MSG_CTRUNC != 0 {
		return n, -1, unix.EMFILE
	}
	if _, err = binary.Decode(packet[:length], binary.LittleEndian, &n); err != nil || controlLength == 0 {
		return n, -1, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:controlLength])
	if err != nil {
		return n, -1, err
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return n, -1, err
	}
	return n, fds[0], nil
}

// Wanted reports whether a job's ranks have direct connections. Taking turns at one needs shared memory.
func Wanted(config transport.Config) bool {
	for _, node := range config.NodeOf {
		if node != config.NodeOf[0] {
			return config.Kind != transport.TCP
		}
	}
	return false
}

// Endpoint is one rank's way to its broker. It costs nothing until it is used.
type Endpoint struct {
	sleeper transport.Sleeper
	file    *os.File
	start   func() error

	broker *net.UnixConn
	turns  *shm.Segment

	mu      sync.Mutex
	awaited map[Key]chan<- *conn
	failure error
	failed  chan struct{}
}

// Join takes over the file that Broker.RankFile gave.
func Join(config transport.Config, file *os.File) *Endpoint {
	e := &Endpoint{sleeper: transport.Sleeper{Config: config}, file: file, awaited: map[Key]chan<- *conn{}, failed: make(chan struct{})}
	e.start = sync.OnceValue(e.greet)
	return e
}

func (e *Endpoint) greet() error {
	broker, err := net.FileConn(e.file)
	if err != nil {
		return err
	}
	e.broker = broker.(*net.UnixConn)
	if _, err := e.broker.Write(note{Verb: greet}.packet()); err != nil {
		return err
	}
	_, fd, err := readNote(e.broker)
	if err != nil {
		return err
	}
	if e.turns, err = shm.Map(os.NewFile(uintptr(fd), "turns")); err == nil {
		go e.listen()
	}
	return err
}

// listen hands out the broker's answers, since groups that overlap must not wait for each other's.
func (e *Endpoint) listen() {
	defer close(e.failed)
	for {
		n, fd, err := readNote(e.broker)
		if e.failure = err; err != nil {
			return
		}
		e.mu.Lock()
		e.awaited[n.Key] <- &conn{key: n.Key, fd: fd, turn: shm.At[turn](e.turns.Bytes, int(n.Turn)*int(unsafe.Sizeof(turn{})))}
		delete(e.awaited, n.Key)
		e.mu.Unlock()
	}
}

// connect waits for ever for a connection that cannot be made. The node's agent reports that.
func (e *Endpoint) connect(keys []Key) (conns []*conn, err error) {
	if err := e.start(); err != nil {
		return nil, err
	}
	answers := make(chan *conn, len(keys))
	for _, key := range keys {
		e.mu.Lock()
		e.awaited[key] = answers
		e.mu.Unlock()
		if _, err := e.broker.Write(note{Key: key}.packet()); err != nil {
			return nil, err
		}
	}
	for range keys {
		select {
		case c := <-answers:
			conns = append(conns, c)
			flight.Tick()
		case <-e.failed:
			return nil, e.failure
		}
	}
	return conns, nil
}

func (e *Endpoint) release(c *conn) {
	_ = unix.Close(c.fd)
	_, _ = e.broker.Write(note{Key: c.key, Verb: release}.packet()) // fails only if the job is over
}

// lose never returns. A rank that gave up would set off second failures, so it leaves it to the agent to name the link.
func (e *Endpoint) lose(c *conn, errno syscall.Errno) {
	if errno == unix.EFAULT || errno == unix.EBADF {
		panic(fmt.Sprint("sending data to another node, or receiving it: ", errno))
	}
	_, _ = e.broker.Write(note{Key: c.key, Verb: broken, Errno: uint32(errno)}.packet())
	<-e.failed
	panic(errors.Join(errors.New("a connection to another node broke"), e.failure))
}

// Close ends the rank's part.
func (e *Endpoint) Close() {
	if _ = e.file.Close(); e.broker != nil {
		_ = e.broker.Close()
	}
	if e.turns != nil {
		<-e.failed
		e.turns.Close()
	}
}
