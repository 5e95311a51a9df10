package direct

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/messaging/shm"
	"github.com/pfstest/pfstest/internal/messaging/transport"
)

// glance is how long a rank polls its sockets when what it waits for is not one of them.
const glance = 200 * time.Microsecond

// awaitTurn returns when the holder has changed, or earlier.
func (s *Set) awaitTurn(t *turn, holder uint32) {
	switch {
	case holder == nobody:
	case len(s.busy) > 0: // the holder may be waiting for a server that waits for us
		s.poll(nil, receiving, glance)
	default:
		t.sleepers.Add(1)
		s.end.sleeper.Sleep(transport.Forever, func(n shm.Nap) bool { return n.Wait(&t.holder, holder, classOf(ticketOf(s.rank))) })
		t.sleepers.Add(-1)
	}
}

// awaitSocket returns when a socket of this client, which may be nil, is ready, or earlier.
func (s *Set) awaitSocket(c *conn, d direction) {
	if c == nil && len(s.busy) == 0 {
		s.poll(nil, d, glance)
	} else {
		s.poll(c, d, transport.Forever)
	}
}

// poll also serves the connections that turn out to be ready.
func (s *Set) poll(c *conn, d direction, limit time.Duration) {
	s.polled = s.polled[:0]
	for _, each := range s.busy {
		s.polled = append(s.polled, unix.PollFd{Fd: int32(each.fd), Events: each.direction.ready})
	}
	if c != nil {
		s.polled = append(s.polled, unix.PollFd{Fd: int32(c.fd), Events: d.ready})
	}
	s.end.sleeper.Sleep(limit, func(n shm.Nap) bool { return n.Poll(s.polled) })
	for i, each := range s.busy {
		if s.polled[i].Revents != 0 {
			s.advance(each)
		}
	}
	s.dropIdle()
}
