package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"syscall"
	"time"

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

func (s Secret) try(ctx context.Context, callee int, address netip.AddrPort) (a attempt) {
	connecting, cancel := WithTimeout(ctx, connectTimeout, errors.New("no answer in "+words.Seconds(connectTimeout)))
	defer cancel()
	if a.conn, a.err = new(net.Dialer).DialTCP(connecting, "tcp", netip.AddrPort{}, address); a.err != nil {
		return attempt{err: cmp.Or(context.Cause(connecting), a.err)}
	}
	a.err = handshake(ctx, a.conn, func() (err error) {
		a.proof, err = s.call(a.conn, callee)
		return err
	})
	return a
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
