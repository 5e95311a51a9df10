package link

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/words"
)

const (
	tick = 100 * time.Millisecond
	// headStart is how long an address is tried alone before the next joins in.
	headStart = 250 * time.Millisecond
	// connectTimeout lets the kernel send its request three times.
	connectTimeout = 5 * time.Second
)

// After calls f once this process has been running for d, unless stop comes
// first. Time in which it was paused or starved does not count.
func After(d time.Duration, f func()) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		for ; d > 0; d -= tick {
			select {
			case <-stopped:
				return
			case <-time.After(tick):
			}
		}
		f()
	}()
	return sync.OnceFunc(func() { close(stopped) })
}

type attempt struct {
	index int
	conn  *net.TCPConn
	proof []byte
	err   error
}

// Dial connects to a node by the first of its addresses on which it proves to
// be that node. The error says what happened on each.
func (s Secret) Dial(callee int, addresses []netip.AddrPort) (*net.TCPConn, error) {
	ctx, abandon := context.WithCancel(context.Background())
	defer abandon()
	results, failures := make(chan attempt), make([]string, len(addresses))
	for started, failed := 0, 0; failed < len(addresses); {
		var next <-chan time.Time
		if index := started; index < len(addresses) {
			go func() {
				result := s.try(ctx, callee, addresses[index])
				result.index = index
				select {
				case results <- result:
				case <-ctx.Done():
					if result.err == nil {
						_ = result.conn.Close()
					}
				}
			}()
			started, next = started+1, time.After(headStart)
		}
		select {
		case <-next:
		case result := <-results:
			if result.err == nil {
				_, _ = result.conn.Write(result.proof) // a failure shows at the first use
				return result.conn, nil
			}
			failures[result.index] = fmt.Sprintf("%s (%s)", addresses[result.index].Addr(), Reason(result.err))
			failed++
		}
	}
	if len(addresses) == 0 {
		return nil, errors.New("any address: it has none of its own")
	}
	return nil, errors.New(strings.Join(failures, " or "))
}

func (s Secret) try(ctx context.Context, callee int, address netip.AddrPort) attempt {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	within := func(d time.Duration, what string) (stop func()) {
		return After(d, func() { giveUp(errors.New(what + " in " + words.Seconds(d))) })
	}
	stop := within(connectTimeout, "no answer")
	conn, err := new(net.Dialer).DialTCP(ctx, "tcp", netip.AddrPort{}, address)
	stop()
	var proof []byte
	if err == nil {
		defer within(proofTimeout, "connected, then no answer")()
		keep := context.AfterFunc(ctx, func() { _ = conn.Close() })
		if proof, err = s.call(conn, callee); !keep() {
			err = ctx.Err()
		}
		if err != nil {
			_ = conn.Close()
		}
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return attempt{conn: conn, proof: proof, err: err}
}

// Reason is a network error without the addresses that it repeats.
func Reason(err error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	return err.Error()
}

// Remote is the address at the other end.
func Remote(conn *net.TCPConn) netip.Addr {
	return conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()
}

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
func (s *Silence) Measure(conn *net.TCPConn) time.Duration {
	var info *unix.TCPInfo
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { info, _ = unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO) })
	}
	// Data that has no route stays unsent, and the kernel probes. It also probes
	// a reader that is behind, but that one's kernel answers, which clears the count.
	if info == nil || info.Unacked == 0 && (info.Notsent_bytes == 0 || info.Probes == 0) {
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
