package task

import (
	"cmp"
	"errors"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/fs/sysio"
	"github.com/pfstest/pfstest/internal/history/program"
)

// request is one piece of an asynchronous transfer. Its buffer is not Go's, so the kernel may keep its address.
type request struct {
	buf    []byte
	offset int64
	result int64 // bytes, or minus an errno
}

func (r request) address() uint64 { return uint64(uintptr(unsafe.Pointer(&r.buf[0]))) }

// transferAtOnce submits all the pieces together, and waits for them.
func (a *action) transferAtOnce() error {
	buf, err := a.buffer(0, a.Bytes())
	if err != nil {
		return err
	}
	requests := make([]request, a.Pieces())
	for i := range a.Pieces() {
		requests[i] = request{buf: buf[i*a.Length:][:a.Length], offset: a.Offset + i*a.Stride}
	}
	writes, submit := a.Call.Class() == program.Writes, a.submitAIO
	if a.Call == program.UringWrite || a.Call == program.UringRead {
		submit = a.submitUring
	}
	if err := a.file.Do(string(a.Call), a.Offset, a.Bytes(), func(fd int) error { return submit(fd, writes, requests) }); err != nil {
		return err
	}
	for _, r := range requests {
		n := int(r.result)
		if n < 0 {
			return unix.Errno(-n)
		}
		if err := sysio.CheckCount(n, len(r.buf), nil); err != nil {
			return err
		}
		if a.Call == program.UringRead && n > 0 && n < len(r.buf) { // io_uring may stop at the end of what is cached
			var more int
			more, err = a.file.ReadAt(r.buf[n:], r.offset+int64(n))
			n += more
		}
		if more, err := a.finish(r.buf, r.offset, n, err); !more {
			return err
		}
	}
	return nil
}

// aioContext, iocb and ioEvent are those of linux/aio_abi.h, on a little-endian machine.
type aioContext uintptr

type iocb struct {
	data                uint64
	_, _                uint32
	opcode, _           uint16
	fd                  uint32
	buf, length, offset uint64
	_, _                uint64
}

type ioEvent struct {
	data, _   uint64
	result, _ int64
}

func (c *caller) submitAIO(fd int, writes bool, requests []request) error {
	if c.aio == 0 {
		if _, _, errno := unix.Syscall(unix.SYS_IO_SETUP, program.MaxInFlight, uintptr(unsafe.Pointer(&c.aio)), 0); errno != 0 {
			return unix.ENOSYS // forbidden, or fs.aio-max-nr is used up
		}
	}
	blocks := make([]*iocb, len(requests))
	for i, r := range requests {
		blocks[i] = &iocb{data: uint64(i), fd: uint32(fd), buf: r.address(), length: uint64(len(r.buf)), offset: uint64(r.offset)}
		if writes {
			blocks[i].opcode = 1
		}
	}
	var refusal error
	submitted := 0
	for submitted < len(blocks) && refusal == nil {
		n, _, errno := unix.Syscall(unix.SYS_IO_SUBMIT, uintptr(c.aio), uintptr(len(blocks)-submitted), uintptr(unsafe.Pointer(&blocks[submitted])))
		if errno != 0 {
			n, refusal = 0, errno
		}
		submitted += int(n)
	}
	for submitted > 0 {
		var event ioEvent
		switch n, _, errno := unix.Syscall6(unix.SYS_IO_GETEVENTS, uintptr(c.aio), 1, 1, uintptr(unsafe.Pointer(&event)), 0, 0); {
		case n == 1:
			requests[event.data].result, submitted = event.result, submitted-1
		case errno != unix.EINTR:
			panic(errno) // requests are still under way
		}
	}
	return refusal
}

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

func (c *caller) submitUring(fd int, writes bool, requests []request) (err error) {
	if c.ring == nil {
		if c.ring, err = newRing(); err != nil {
			return unix.ENOSYS // many sites forbid it
		}
	}
	r, opcode := c.ring, uint8(uringRead)
	if writes {
		opcode = uringWrite
	}
	tail := at[atomic.Uint32](r.rings, r.sq.tail, 0)
	for i, request := range requests {
		slot := tail.Load() % r.entries
		*at[submission](r.submissions, 0, slot) = submission{opcode: opcode, fd: int32(fd), offset: uint64(request.offset), buf: request.address(), length: uint32(len(request.buf)), data: uint64(i)}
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
			requests[event.data].result = int64(event.result)
			head.Add(1)
		}
	}
	return nil
}
