package direct

import (
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/messaging/shm"
)

// Vector lists pieces of memory for one system call to fill or send.
type Vector []unix.Iovec

// Add appends a piece, as part of the last if it follows that.
func (v Vector) Add(piece []byte) Vector {
	if len(piece) == 0 {
		return v
	}
	if n := len(v); n > 0 && uintptr(unsafe.Pointer(v[n-1].Base))+uintptr(v[n-1].Len) == uintptr(unsafe.Pointer(&piece[0])) {
		v[n-1].SetLen(int(v[n-1].Len) + len(piece))
		return v
	}
	v = append(v, unix.Iovec{Base: &piece[0]})
	v[len(v)-1].SetLen(len(piece))
	return v
}

// after drops so many bytes from the front. It changes v's elements.
func (v Vector) after(n int) Vector {
	for len(v) > 0 && n >= int(v[0].Len) {
		n, v = n-int(v[0].Len), v[1:]
	}
	if n > 0 {
		v[0].Base = (*byte)(unsafe.Add(unsafe.Pointer(v[0].Base), n))
		v[0].SetLen(int(v[0].Len) - n)
	}
	return v
}

// conn is a socket that the broker has passed to this rank.
type conn struct {
	key  Key
	fd   int
	turn *turn // only clients use it
}

// A direction is a system call, and what to poll for until it can go on.
type direction struct {
	call, flags uintptr
	ready       int16
}

var (
	receiving = direction{unix.SYS_RECVMSG, unix.MSG_DONTWAIT, unix.POLLIN}
	sending   = direction{unix.SYS_SENDMSG, unix.MSG_DONTWAIT | unix.MSG_NOSIGNAL, unix.POLLOUT}
	// sendingMore holds the last bytes back for the next message. A packet costs about the same however full it is.
	sendingMore = direction{sending.call, sending.flags | unix.MSG_MORE, sending.ready}
)

// move transfers what it can without waiting, and returns the rest. A rest with no errno follows the end of the stream.
func (c *conn) move(d direction, v Vector) (rest Vector, errno syscall.Errno) {
	const mostPieces = 1024 // IOV_MAX
	for len(v) > 0 {
		message := unix.Msghdr{Iov: &v[0]}
		message.SetIovlen(min(len(v), mostPieces))
		n, _, errno := unix.RawSyscall(d.call, uintptr(c.fd), uintptr(unsafe.Pointer(&message)), d.flags)
		if errno != 0 || n == 0 {
			return v, errno
		}
		v = v.after(int(n))
		flight.Tick() // a long message on a slow network is still moving
	}
	return nil, 0
}

// A turn says which of a node's ranks may use a socket.
type turn struct {
	holder   atomic.Uint32 // a ticket, or nobody
	sleepers atomic.Int32
}

const nobody = 0

func ticketOf(rank int) uint32 { return uint32(rank) + 1 }

// pass wakes the next holder, or with nobody all who wait.
func (t *turn) pass(to uint32) {
	if t.holder.Store(to); t.sleepers.Load() > 0 {
		shm.Wake(&t.holder, classOf(to))
	}
}

// classOf spares most of a node's ranks a wake-up that is not for them.
func classOf(ticket uint32) shm.Class {
	if ticket == nobody {
		return shm.Everybody
	}
	return 1 << (ticket % 32)
}
