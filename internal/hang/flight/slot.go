// Package flight is the flight recorder. A rank writes what it is doing into
// shared memory, where its agent can read it even when the rank is stopped or
// stuck in the kernel. In a process with no slot attached, recording costs one
// comparison.
package flight

import (
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	ringLength = 32
	maxLocks   = 16
)

// SlotSize is the memory that one rank's Slot takes, in whole cache lines.
const SlotSize = (int(unsafe.Sizeof(Slot{})) + 63) &^ 63

// Slot is one rank's recorder. Only that rank writes it. A reader takes no
// lock, since the writer may be stopped while holding one; it may see a record
// half written, which is harmless because only a stalled rank is ever judged.
type Slot struct {
	progress atomic.Uint64
	delegate atomic.Int64
	child    atomic.Int64
	pieces   atomic.Int64
	injected atomic.Bool
	step     text
	details  [1 << 10]byte // of the Library calls, NUL-terminated
	ring     [ringLength]record
	locks    [maxLocks]heldLock
}

type record struct {
	serial     uint64 // 0: never used
	running    atomic.Bool
	kind       Kind
	errno      uint32
	offset     int64
	length     int64
	group      uint64
	collective uint64
	start, end int64
	call       text
	file       text
	phase      text
}

type heldLock struct {
	held      bool
	exclusive bool
	offset    int64
	length    int64
	file      text
}

// text is a string cut to fit, NUL-terminated if shorter.
type text [64]byte

func (t *text) set(s string) {
	if n := copy(t[:], s); n < len(t) {
		t[n] = 0
	}
}

func (t *text) String() string { return unix.ByteSliceToString(t[:]) }

// Progress rises whenever the rank gets something done.
func (s *Slot) Progress() uint64 { return s.progress.Load() }

var (
	processStart   = time.Now()
	monotonicStart = func() int64 {
		var ts unix.Timespec
		_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &ts)
		return ts.Nano()
	}()
)

// now reads the clock that a node's processes share, without a system call.
func now() int64 { return monotonicStart + int64(time.Since(processStart)) }

// Delegate names the process that makes this rank's Library calls.
func Delegate(pid int) {
	if self.slot != nil {
		self.slot.delegate.Store(int64(pid))
	}
}

// InChild names a child whose call the rank has recorded as its own, or with 0 says that this has ended.
func InChild(pid int) {
	if self.slot != nil {
		self.slot.child.Store(int64(pid))
	}
}

// Delegated is the process whose call the rank is waiting for, or 0.
func (s *Slot) Delegated() int {
	if child := s.child.Load(); child != 0 {
		return int(child)
	}
	delegate := int(s.delegate.Load())
	if delegate != 0 {
		if op, _ := s.Snapshot().Current(); op.Kind != Library {
			return 0
		}
	}
	return delegate
}

// NoWork is the workload of calls so small that a second of computing is already too much.
const NoWork = -1

// Workload says how many contiguous pieces of the file, of all ranks together, the next Library
// calls cover. The agent allows the library more CPU time for more pieces.
func Workload(pieces int64) {
	if self.slot != nil {
		self.slot.pieces.Store(pieces)
	}
}

// Workload is what the rank last said of its Library calls.
func (s *Slot) Workload() (pieces int64) { return s.pieces.Load() }

// Describe gives the arguments of the next Library calls, as lines of a label, a colon and a text.
func Describe(details string) {
	if self.slot != nil {
		room := self.slot.details[:]
		room[copy(room[:len(room)-1], details)] = 0
	}
}
