package mesh

import (
	"fmt"
	"net"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/cluster/link"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/messaging/direct"
)

// directConn is the agent's hold on a connection that ranks use. It is a bare
// descriptor, since Go's poller would wake the agent for every packet.
type directConn struct {
	mesh *Mesh

	mu      sync.Mutex
	fd      int
	name    string // "" until it is made
	silence link.Silence
	broken  error
	closed  bool
}

func (m *Mesh) newDirect() *directConn {
	d := &directConn{mesh: m}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.direct[d] = true
	return d
}

// Dial makes a direct connection for a job's ranks. If that fails it returns nil, and the link is bad from then on.
func (m *Mesh) Dial(job wire.JobID, key direct.Key) direct.Socket {
	d := m.newDirect()
	to, conn, err := m.dial(int(key.ServerNode), opening{job, key})
	if err != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.broken = err
		return nil
	}
	defer func() { _ = conn.Close() }()
	if !d.adopt(m.name, to, conn) {
		return nil
	}
	return d
}

// adopt copies a connection's descriptor, and reports whether it could.
func (d *directConn) adopt(from, to string, conn *net.TCPConn) bool {
	var copied int
	raw, err := conn.SyscallConn()
	if err == nil {
		_ = raw.Control(func(fd uintptr) { copied, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	}
	d.mesh.checkLimit(err)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.fd, d.name = copied, linkName(from, to, conn); err != nil {
		d.broken = fmt.Errorf("%s cannot be kept: %s", d.name, link.Reason(err))
	}
	return err == nil
}

func (d *directConn) Fd() int { return d.fd }

func (d *directConn) Break(errno syscall.Errno) {
	d.mu.Lock()
	defer d.mu.Unlock()
	reason := "closed by the other end"
	if errno != 0 {
		reason = errno.Error()
	}
	if d.broken == nil {
		d.broken = fmt.Errorf("%s broke: %s", d.name, reason)
	}
}

func (d *directConn) Close() {
	d.mesh.mu.Lock()
	delete(d.mesh.direct, d)
	d.mesh.mu.Unlock()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed, _ = true, unix.Close(d.fd)
}

func (d *directConn) check() (overdue bool, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.closed:
		return false, nil
	case d.broken != nil || d.name == "":
		return d.broken == nil, d.broken
	}
	return judgeSilence(d.silence.MeasureFd(d.fd), func() string { return d.name })
}
