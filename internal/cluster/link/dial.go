package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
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

// WithTimeout is context.WithTimeoutCause, but time in which this process was paused or starved does not count.
func WithTimeout(ctx context.Context, d time.Duration, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for ; d > 0 && ctx.Err() == nil; d -= tick {
			select {
			case <-ctx.Done():
			case <-time.After(tick):
			}
		}
		cancel(cause)
	}()
	return ctx, func() { cancel(nil) }
}

// Dial connects to a node by the first of its addresses on which it proves to
// be that node. The error says what happened on each.
func (s Secret) Dial(callee int, addresses []netip.AddrPort) (*net.TCPConn, error) {
	if len(addresses) == 0 {
		return nil, errors.New("any address: it has none of its own")
	}
	ctx, abandon := context.WithCancel(context.Background())
	defer abandon()
	var kept atomic.Pointer[net.TCPConn]
	var trying sync.WaitGroup
	failures := make([]any, len(addresses))
	for i, address := range addresses {
		ended := make(chan struct{})
		trying.Go(func() {
			defer close(ended)
			switch conn, proof, err := s.try(ctx, callee, address); {
			case err != nil:
				failures[i] = addressError{address.Addr(), err}
			case kept.CompareAndSwap(nil, conn):
				_, _ = conn.Write(proof) // a failure shows at the first use
				abandon()
			default:
				_ = conn.Close()
			}
		})
		select {
		case <-ended:
		case <-time.After(headStart):
		}
		if ctx.Err() != nil {
			break
		}
	}
	if trying.Wait(); kept.Load() == nil {
		return nil, fmt.Errorf("%w"+strings.Repeat(" or %w", len(failures)-1), failures...)
	}
	return kept.Load(), nil
}

type addressError struct {
	address netip.Addr
	cause   error
}

func (e addressError) Error() string { return fmt.Sprintf("%s (%s)", e.address, Reason(e.cause)) }
func (e addressError) Unwrap() error { return e.cause }

// try connects and checks the callee's proof. It returns ours, which is still to be sent.
func (s Secret) try(ctx context.Context, callee int, address netip.AddrPort) (conn *net.TCPConn, proof []byte, err error) {
	connecting, cancel := WithTimeout(ctx, connectTimeout, errors.New("no answer in "+words.Seconds(connectTimeout)))
	defer cancel()
	if conn, err = (&net.Dialer{Control: avoidBBR}).DialTCP(connecting, "tcp", netip.AddrPort{}, address); err != nil {
		return nil, nil, cmp.Or(context.Cause(connecting), err)
	}
	err = handshake(ctx, conn, func() (err error) {
		proof, err = s.call(conn, callee)
		return err
	})
	return conn, proof, err
}

// avoidBBR chooses Reno, which any user may, where BBR is the default. BBR suits long paths: between
// nodes its pacing costs a timer for each packet, and holds some rounds up for tens of milliseconds.
// A connection that has begun with BBR goes on pacing, so this must come first.
func avoidBBR(_, _ string, socket syscall.RawConn) error {
	return socket.Control(func(fd uintptr) {
		if name, _ := unix.GetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION); strings.HasPrefix(name, "bbr") {
			_ = unix.SetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno")
		}
	})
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
