package transport

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
)

// socketCarrier sends every frame to the node's router, over one connection.
type socketCarrier struct {
	conn   net.Conn
	waiter *waiter
	events eventCount

	mu      sync.Mutex
	changed sync.Cond
	frames  []Frame
	failure atomic.Pointer[error]
}

func joinSocket(config Config, file *os.File) (*socketCarrier, error) {
	conn, err := net.FileConn(file)
	_ = file.Close()
	if err != nil {
		return nil, err
	}
	// Always crowded: the router needs a core too.
	c := &socketCarrier{conn: conn, waiter: &waiter{Sleeper: Sleeper{Config: config}, crowded: true}}
	c.changed.L = &c.mu
	go c.read(len(config.NodeOf))
	return c, nil
}

func (c *socketCarrier) read(ranks int) {
	reader := bufio.NewReaderSize(c.conn, MaxFrame)
	for c.failure.Load() == nil {
		_, frame, err := readFrame(reader, ranks)
		c.mu.Lock()
		if err != nil {
			err = fmt.Errorf("connection to the router: %w", err)
			c.failure.Store(&err)
		} else {
			c.frames = append(c.frames, frame)
		}
		c.events.signal()
		c.mu.Unlock()
		c.changed.Broadcast()
	}
}

// put may block, but the router always reads, so never for long.
func (c *socketCarrier) put(h header, payload []byte) (bool, error) {
	frame := newFrame(h, payload, nil)
	defer frame.Release()
	_, err := c.conn.Write(frame)
	return true, err
}

func (c *socketCarrier) drain(take func(header, []byte, []byte)) error {
	c.mu.Lock()
	frames, failure := c.frames, c.failure.Load()
	c.frames = nil
	c.mu.Unlock()
	for _, frame := range frames {
		take(parseHeader(frame), frame[headerSize:], nil)
		frame.Release()
	}
	if failure != nil {
		return *failure
	}
	return nil
}

func (c *socketCarrier) mark() uint32 { return c.events.count.Load() }

func (c *socketCarrier) wait(mark uint32) {
	if c.waiter.Wait != Futex {
		c.waiter.wait(&c.events, mark)
		return
	}
	// Parking the goroutine lets this thread poll the socket, which saves a wake-up.
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.mark() == mark {
		c.changed.Wait()
	}
}

// close sends end-of-file and waits for the router's. Closing with frames
// unread would reset the connection, and could discard our last ones.
func (c *socketCarrier) close() {
	_ = c.conn.(*net.TCPConn).CloseWrite()
	c.mu.Lock()
	for c.failure.Load() == nil {
		c.changed.Wait()
	}
	c.mu.Unlock()
	_ = c.conn.Close()
}

// loopbackPair makes both ends of a connection here, so the port is open only
// for that moment and whoever else connects to it is turned away.
func loopbackPair() (ours net.Conn, theirs *os.File, err error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = listener.Close() }()
	dialed, err := net.DialTCP("tcp4", nil, listener.Addr().(*net.TCPAddr))
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = dialed.Close() }()
	for {
		if ours, err = listener.Accept(); err != nil {
			return nil, nil, err
		}
		if ours.RemoteAddr().String() == dialed.LocalAddr().String() {
			theirs, err = dialed.File()
			return ours, theirs, err
		}
		_ = ours.Close()
	}
}
