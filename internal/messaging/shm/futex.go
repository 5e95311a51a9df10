package shm

import (
	"math"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Without FUTEX_PRIVATE_FLAG, so that they work between processes.
const (
	futexWaitBitset = 9
	futexWakeBitset = 10
)

// A Class is a set of bits. A wake-up reaches the sleepers whose class shares a bit with its own.
type Class uint32

// Everybody is the class that has all bits.
const Everybody Class = math.MaxUint32

// Nap is the terms of one blocking system call.
type Nap struct {
	Limit time.Duration // 0 does not wait
	// Raw hides the call from Go's scheduler, which then runs nothing else in its place.
	Raw bool
}

// Wait sleeps while word holds old. It may return early, and reports false if the time ran out.
func (n Nap) Wait(word *atomic.Uint32, old uint32, class Class) (woken bool) {
	var deadline unix.Timespec
	_, _, _ = unix.RawSyscall(unix.SYS_CLOCK_GETTIME, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&deadline)), 0)
	deadline = unix.NsecToTimespec(deadline.Nano() + int64(n.Limit))
	var errno unix.Errno
	if n.Raw {
		_, _, errno = unix.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWaitBitset, uintptr(old), uintptr(unsafe.Pointer(&deadline)), 0, uintptr(class))
	} else {
		_, _, errno = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWaitBitset, uintptr(old), uintptr(unsafe.Pointer(&deadline)), 0, uintptr(class))
	}
	return errno != unix.ETIMEDOUT
}

// Poll is Wait for descriptors.
func (n Nap) Poll(fds []unix.PollFd) (woken bool) {
	timeout := unix.NsecToTimespec(int64(n.Limit))
	if n.Raw {
		ready, _, _ := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(unsafe.SliceData(fds))), uintptr(len(fds)), uintptr(unsafe.Pointer(&timeout)), 0, 0, 0)
		return ready != 0
	}
	ready, _ := unix.Ppoll(fds, &timeout, nil)
	return ready != 0
}

// Wake ends every Wait on word in a class.
func Wake(word *atomic.Uint32, class Class) {
	_, _, _ = unix.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWakeBitset, math.MaxInt32, 0, 0, uintptr(class))
}
