package mesh

import (
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/link"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/messaging/transport"
	"github.com/pfstest/pfstest/internal/words"
)

// overdueAfter is well below the shortest stall time.
const overdueAfter = 100 * time.Millisecond

// route is the way to one node. Once broken it stays so: frames were lost with it.
type route struct {
	from, to string
	dialled  chan struct{}
	queued   chan struct{}

	mu      sync.Mutex
	conn    *net.TCPConn
	pending net.Buffers
	silence link.Silence
	broken  error
}

func newRoute(from string, dial func() (to string, conn *net.TCPConn, err error)) *route {
	r := &route{from: from, dialled: make(chan struct{}), queued: make(chan struct{}, 1)}
	go func() {
		to, conn, err := dial()
		r.mu.Lock()
		r.to, r.conn, r.broken = to, conn, err
		r.mu.Unlock()
		close(r.dialled)
		if err == nil {
			go r.awaitHangUp()
			r.write()
		}
	}()
	return r
}

func (r *route) queue(job wire.JobID, frame transport.Frame) {
	r.mu.Lock()
	if r.broken == nil {
		r.pending = append(r.pending, envelope(job, frame), frame)
	}
	r.mu.Unlock()
	select {
	case r.queued <- struct{}{}:
	default:
	}
}

func (r *route) write() {
	for range r.queued {
		r.mu.Lock()
		pending := r.pending
		r.pending = nil
		r.mu.Unlock()
		unwritten := slices.Clone(pending) // WriteTo clears it
		if _, err := unwritten.WriteTo(r.conn); err != nil {
			r.breakOff(err)
			return
		}
		for _, part := range pending {
			transport.Frame(part).Release()
		}
	}
}

// awaitHangUp is needed because the last write to a dead connection succeeds.
func (r *route) awaitHangUp() {
	_, err := r.conn.Read(make([]byte, 1))
	if err == nil || errors.Is(err, io.EOF) {
		err = errors.New("closed by " + r.to)
	}
	r.breakOff(err)
}

func (r *route) breakOff(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.broken == nil {
		r.broken = fmt.Errorf("%s broke: %s", r.name(), link.Reason(err))
	}
}

func (r *route) name() string { return linkName(r.from, r.to, r.conn) }

func linkName(from, to string, conn *net.TCPConn) string {
	return fmt.Sprintf("the link from %s to %s at %s", from, to, link.Remote(conn))
}

func (r *route) check() (overdue bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.broken != nil || r.conn == nil {
		return r.broken == nil, r.broken
	}
	return judgeSilence(r.silence.Measure(r.conn), r.name)
}

func judgeSilence(silent time.Duration, name func() string) (overdue bool, err error) {
	if silent >= link.SilenceLimit {
		return false, fmt.Errorf("%s has carried nothing for %s", name(), words.Seconds(silent))
	}
	return silent >= overdueAfter, nil
}
