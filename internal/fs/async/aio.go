// Package async submits several reads or writes together, and waits for them. Each way returns ENOSYS where a site
// forbids it. The kernel's queues last as long as the rank, and are for one goroutine at a time.
package async

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/history/program"
)

// Request is one read or write. The kernel keeps the address of its buffer, so that must not be on a stack.
type Request struct {
	Buf    []byte
	Offset int64
	Result int64 // bytes, or minus an errno
}

func (r Request) address() uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(r.Buf)))) }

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

var context aioContext

// The commands of io_submit.
const (
	aioRead = iota
	aioWrite
	aioFsync
)

// AIO submits with io_submit.
func AIO(fd int, writes bool, requests []Request) error {
	if writes {
		return submit(fd, aioWrite, requests)
	}
	return submit(fd, aioRead, requests)
}

// Fsync is fsync through io_submit.
func Fsync(fd int) error {
	requests := []Request{{}}
	if err := submit(fd, aioFsync, requests); err != nil || requests[0].Result >= 0 {
		return err
	}
	return unix.Errno(-requests[0].Result)
}

func submit(fd int, command uint16, requests []Request) error {
	if context == 0 {
		if _, _, errno := unix.Syscall(unix.SYS_IO_SETUP, program.MaxInFlight, uintptr(unsafe.Pointer(&context)), 0); errno != 0 {
			return unix.ENOSYS // forbidden, or fs.aio-max-nr is used up
		}
	}
	blocks := make([]*iocb, len(requests))
	for i, r := range requests {
		blocks[i] = &iocb{data: uint64(i), opcode: command, fd: uint32(fd), buf: r.address(), length: uint64(len(r.Buf)), offset: uint64(r.Offset)}
	}
	var refusal error
	submitted := 0
	for submitted < len(blocks) && refusal == nil {
		n, _, errno := unix.Syscall(unix.SYS_IO_SUBMIT, uintptr(context), uintptr(len(blocks)-submitted), uintptr(unsafe.Pointer(&blocks[submitted])))
		if errno != 0 {
			n, refusal = 0, errno
		}
		submitted += int(n)
	}
	for submitted > 0 {
		var event ioEvent
		switch n, _, errno := unix.Syscall6(unix.SYS_IO_GETEVENTS, uintptr(context), 1, 1, uintptr(unsafe.Pointer(&event)), 0, 0); {
		case n == 1:
			requests[event.data].Result, submitted = event.result, submitted-1
		case errno != unix.EINTR:
			panic(errno) // requests are still under way
		}
	}
	return refusal
}
