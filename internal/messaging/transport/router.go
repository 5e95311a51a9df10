package transport

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/messaging/shm"
)

// Router is a node's side of one job's transport, kept by whoever starts the ranks.
type Router struct {
	config  Config
	local   []int
	forward func(node int, frame Frame)

	segment     *shm.Segment // nil under TCP
	nodeInboxes nodeInboxes
	backlogs    []backlog // one for each local rank

	closed  atomic.Bool
	workers sync.WaitGroup
}

// backlog holds what a rank has not taken yet. It has no bound, so that one
// stopped rank cannot stall the connection that a whole node shares; every
// collective synchronises, which keeps it to one collective's data.
type backlog struct {
	sync.Mutex
	conn     net.Conn
	frames   []Frame
	flushing bool
}

// NewRouter prepares a node for a job. Frames for other nodes go to forward,
// which must not block.
func NewRouter(config Config, node int, forward func(node int, frame Frame)) (*Router, error) {
	r := &Router{config: config, local: config.RanksOn(node), forward: forward}
	if len(r.local) > MaxRanksPerNode {
		return nil, fmt.Errorf("%d ranks on one node: the limit is %d", len(r.local), MaxRanksPerNode)
	}
	r.backlogs = make([]backlog, len(r.local))
	if config.Kind == TCP {
		return r, nil
	}
	var err error
	if r.segment, err = shm.New("pfstest-inboxes", inboxesSize(len(r.local))); err != nil {
		return nil, err
	}
	r.nodeInboxes = openInboxes(r.segment.Bytes, len(r.local))
	if len(r.local) < len(config.NodeOf) {
		r.workers.Go(r.pumpInbox)
	}
	return r, nil
}

// RankFile returns the file that a local rank passes to Join. Call it once for
// each, and close it once a child process has it.
func (r *Router) RankFile(rank int) (*os.File, error) {
	if r.segment != nil {
		fd, err := unix.FcntlInt(r.segment.File.Fd(), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return nil, err
		}
		return os.NewFile(uintptr(fd), "inboxes"), nil
	}
	ours, theirs, err := loopbackPair()
	if err != nil {
		return nil, fmt.Errorf("connecting rank %d over loopback: %w", rank, err)
	}
	index := inboxOf(r.local, rank)
	out := &r.backlogs[index]
	out.Lock()
	out.conn = ours
	r.startFlush(index)
	out.Unlock()
	r.workers.Go(func() { r.pumpSocket(ours) })
	return theirs, nil
}

// Deliver takes a frame from another node. It never blocks.
func (r *Router) Deliver(frame Frame) error {
	h, err := frame.parse(len(r.config.NodeOf))
	if err != nil {
		return err
	}
	if inboxOf(r.local, int(h.to)) == len(r.local) {
		return fmt.Errorf("frame for rank %d, which is not on this node", h.to)
	}
	r.route(h, frame)
	return nil
}

func (r *Router) route(h header, frame Frame) {
	index := inboxOf(r.local, int(h.to))
	if index == len(r.local) {
		r.forward(r.config.NodeOf[h.to], frame)
		return
	}
	out := &r.backlogs[index]
	out.Lock()
	defer out.Unlock()
	if r.closed.Load() {
		return
	}
	if r.segment != nil && !out.flushing && r.nodeInboxes.put(len(r.local), index, h, frame[headerSize:]) {
		frame.Release()
		return
	}
	out.frames = append(out.frames, frame)
	r.startFlush(index)
}

// startFlush is called with the backlog locked.
func (r *Router) startFlush(index int) {
	out := &r.backlogs[index]
	if out.flushing || r.segment == nil && out.conn == nil {
		return
	}
	out.flushing = true
	r.workers.Go(func() {
		for {
			out.Lock()
			frames := out.frames
			out.frames, out.flushing = nil, len(frames) > 0
			out.Unlock()
			if len(frames) == 0 {
				return
			}
			for _, frame := range frames {
				r.hand(index, frame)
				frame.Release()
			}
		}
	})
}

// hand waits until a rank has room for the frame.
func (r *Router) hand(index int, frame Frame) {
	if r.segment == nil {
		_, _ = r.backlogs[index].conn.Write(frame) // fails only if the rank has gone
		return
	}
	events := &r.nodeInboxes.inboxes[len(r.local)].events
	for {
		seen := events.count.Load()
		if r.closed.Load() || r.nodeInboxes.put(len(r.local), index, parseHeader(frame), frame[headerSize:]) {
			return
		}
		events.sleep(seen)
	}
}

func (r *Router) pumpInbox() {
	events := &r.nodeInboxes.inboxes[len(r.local)].events
	for {
		seen, closed := events.count.Load(), r.closed.Load()
		r.nodeInboxes.drain(len(r.local), func(h header, first, second []byte) { r.route(h, newFrame(h, first, second)) })
		if closed {
			return
		}
		events.sleep(seen)
	}
}

func (r *Router) pumpSocket(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	reader := bufio.NewReaderSize(conn, MaxFrame)
	for {
		h, frame, err := readFrame(reader, len(r.config.NodeOf))
		if err != nil {
			return
		}
		r.route(h, frame)
	}
}

// Close frees the node's side. Frames delivered later are dropped.
func (r *Router) Close() {
	r.closed.Store(true)
	for i := range r.backlogs {
		out := &r.backlogs[i]
		out.Lock() // this also waits for a call of route that has not seen the flag
		if out.conn != nil {
			_ = out.conn.Close()
		}
		out.Unlock()
	}
	if r.segment != nil {
		r.nodeInboxes.inboxes[len(r.local)].events.signal()
	}
	r.workers.Wait()
	if r.segment != nil {
		r.segment.Close()
	}
}
