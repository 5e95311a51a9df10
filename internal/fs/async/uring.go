package async

import (
	"cmp"
	"errors"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/history/program"
)

// ringParams, submission and completion are those of linux/io_uring.h.
type ringParams struct {
	entries, completions uint32
	_                    [3]uint32
	features             uint32
	_                    [4]uint32
	sq                   struct{ _, tail, _, _, _, _, array, _, _, _ uint32 }
	cq                   struct{ head, tail, _, _, _, cqes, _, _, _, _ uint32 }
}

type submission struct {
	opcode      uint8
	_           [3]uint8
	fd          int32
	offset, buf uint64
	length, _   uint32
	data        uint64
	_           [3]uint64
}

type completion struct {
	data      uint64
	result, _ int32
}

const (
	uringRead, uringWrite = 22, 23
	uringSubmissions      = 0x10000000 // the offset at which they are mapped
	uringGetEvents        = 1
	// uringFastPoll came with Linux 5.7, which has one mapping for both rings, and plain reads and writes.
	uringFastPoll = 1 << 5
)

type ring struct {
	fd uintptr
	ringParams
	rings, submissions []byte
}

func at[T any](memory []byte, start, index uint32) *T {
	var element T
	return (*T)(unsafe.Pointer(&memory[start+index*uint32(unsafe.Sizeof(element))]))
}

func newRing() (*ring, error) {
	r := new(ring)
	var errno unix.Errno
	if r.fd, _, errno = unix.Syscall(unix.SYS_IO_URING_SETUP, program.MaxInFlight, uintptr(unsafe.Pointer(&r.ringParams)), 0); errno != 0 {
		return nil, errno
	}
	const protection = unix.PROT_READ | unix.PROT_WRITE
	var errRings, errSubmissions error
	r.rings, errRings = unix.Mmap(int(r.fd), 0, int(max(r.sq.array+4*r.entries, r.cq.cqes+16*r.completions)), protection, unix.MAP_SHARED)
	r.submissions, errSubmissions = unix.Mmap(int(r.fd), uringSubmissions, 64*int(r.entries), protection, unix.MAP_SHARED)
	if err := cmp.Or(errRings, errSubmissions); err != nil || r.features&uringFastPoll == 0 {
		return nil, errors.Join(unix.ENOSYS, err, unix.Close(int(r.fd)))
	}
	return r, nil
}

var shared *ring

// Uring submits with io_uring.
func Uring(fd int, writes bool, requests []Request) (err error) {
	if shared == nil {
		if shared, err = newRing(); err != nil {
			return unix.ENOSYS // many sites forbid it
		}
	}
	r, opcode := shared, uint8(uringRead)
	if writes {
		opcode = uringWrite
	}
	tail := at[atomic.Uint32](r.rings, r.sq.tail, 0)
	for i, request := range requests {
		slot := tail.Load() % r.entries
		*at[submission](r.submissions, 0, slot) = submission{opcode: opcode, fd: int32(fd), offset: uint64(request.Offset), buf: request.address(), length: uint32(len(request.Buf)), data: uint64(i)}
		*at[uint32](r.rings, r.sq.array, slot) = slot
		tail.Add(1)
	}
	head, done := at[atomic.Uint32](r.rings, r.cq.head, 0), at[atomic.Uint32](r.rings, r.cq.tail, 0)
	for unsent, waiting := uintptr(len(requests)), len(requests); waiting > 0; {
		if sent, _, errno := unix.Syscall6(unix.SYS_IO_URING_ENTER, r.fd, unsent, 1, uringGetEvents, 0, 0); errno == 0 {
			unsent -= sent
		} else if errno != unix.EINTR {
			panic(errno) // requests may still be under way
		}
		for ; head.Load() != done.Load(); waiting-- {
			event := at[completion](r.rings, r.cq.cqes, head.Load()%r.completions)
			requests[event.data].Result = int64(event.result)
			head.Add(1)
		}
	}
	return nil
}
