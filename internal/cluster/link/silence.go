package link

import (
	"net"
	"time"

	"golang.org/x/sys/unix"
)

// SilenceLimit is when a link is given up. It spans five sendings of one packet on a local network.
const SilenceLimit = 7 * time.Second

// Silence measures how long a connection has carried nothing although it had
// something to carry. The heartbeat is TCP's own acknowledgement: the other
// node's kernel sends it however starved the process there is, it costs nothing
// on an idle link, and no clock but ours is read.
type Silence struct {
	owedSince time.Time
	acked     uint64
}

// Measure returns the length of the silence so far. Call it every now and then.
func (s *Silence) Measure(conn *net.TCPConn) (silent time.Duration) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { silent = s.MeasureFd(int(fd)) })
	}
	return silent
}

// MeasureFd is Measure for a bare socket.
func (s *Silence) MeasureFd(fd int) time.Duration {
	info, err := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO)
	// Data that has no route stays unsent, and the kernel probes. It also probes
	// a reader that is behind, but that one's kernel answers, which clears the count.
	if err != nil || info.Unacked == 0 && (info.Notsent_bytes == 0 || info.Probes == 0) {
		s.owedSince = time.Time{}
		return 0
	}
	if s.owedSince.IsZero() || info.Bytes_acked != s.acked {
		s.owedSince, s.acked = time.Now(), info.Bytes_acked
	}
	// Any packet counts from a reader with no room, and before Linux 5.4, which does not
	// show the window. Otherwise only new data acknowledged does: a link may fail one way.
	if info.Snd_wnd < info.Snd_mss {
		return min(time.Since(s.owedSince), time.Duration(info.Last_ack_recv)*time.Millisecond)
	}
	return time.Since(s.owedSince)
}
