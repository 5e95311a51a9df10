package flight

import (
	"errors"
	"math"
	"slices"
	"sync"
	"syscall"
	"time"
)

// Kind says what an operation is, and so whether it counts as progress.
type Kind uint32

const (
	// Query is a call that changes nothing. Repeating a recent one is polling,
	// which is not progress.
	Query Kind = iota
	// Change is a call that alters the filesystem.
	Change
	// SharedLockWait and ExclusiveLockWait are calls that wait for a lock.
	SharedLockWait
	ExclusiveLockWait
	// Collective is an operation among ranks.
	Collective
	// Library is a call of the MPI library, which the rank's delegate makes.
	Library
)

type callKey struct {
	call, file     string
	offset, length int64
}

// self is this process's side of its slot.
var self struct {
	slot *Slot

	sync.Mutex
	serial     uint64
	next       int
	phase      string
	collective uint64
	recent     [8]callKey
	nextRecent int
}

// Attach makes this process record into slot, or nowhere if it is nil. Call it
// before any goroutine records.
func Attach(slot *Slot) { self.slot = slot }

// Tick counts work that makes no call, such as filling a large buffer.
func Tick() {
	if self.slot != nil {
		self.slot.progress.Add(1)
	}
}

// Step names the part of a spec that the rank has reached.
func Step(name string) {
	if self.slot != nil {
		self.slot.step.set(name)
		Tick()
	}
}

// NoteInjectedError says that the rank makes its own I/O fail, which bears on the verdict of a later hang.
func NoteInjectedError() {
	if self.slot != nil {
		self.slot.injected.Store(true)
	}
}

var eio struct {
	sync.Mutex
	calls []string
}

// NoteEIO keeps a call that gave EIO, so that no code which retries or ignores an error can lose that one.
func NoteEIO(call string) {
	eio.Lock()
	defer eio.Unlock()
	if !slices.Contains(eio.calls, call) {
		eio.calls = append(eio.calls, call)
	}
}

// TakeEIO returns those calls, and forgets them.
func TakeEIO() (calls []string) {
	eio.Lock()
	defer eio.Unlock()
	calls, eio.calls = eio.calls, nil
	return calls
}

// On reports whether anything is recorded, to spare building a Phase's text.
func On() bool { return self.slot != nil }

// Phase labels the operations that follow, as "write-all round 2 of 4".
func Phase(name string) {
	if self.slot != nil {
		self.Lock()
		self.phase = name
		self.Unlock()
	}
}

// Op is an operation under way. The zero Op records nothing.
type Op struct {
	record     *record
	isProgress bool // if it succeeds
}

// Begin records the start of a call on a file.
func Begin(kind Kind, call, file string, offset, length int64) Op {
	if self.slot == nil {
		return Op{}
	}
	self.Lock()
	defer self.Unlock()
	key := callKey{call, file, offset, length}
	isProgress := kind == Change || kind == Library || !slices.Contains(self.recent[:], key)
	if kind != Change && isProgress {
		self.recent[self.nextRecent] = key
		self.nextRecent = (self.nextRecent + 1) % len(self.recent)
	}
	return Op{claim(kind, key, 0), isProgress}
}

// BeginCollective records entry into collective number seq of a group of ranks.
func BeginCollective(call, label string, group, seq uint64) Op {
	if self.slot == nil {
		return Op{}
	}
	self.Lock()
	defer self.Unlock()
	self.collective = seq
	clear(self.recent[:])
	Tick()
	return Op{claim(Collective, callKey{call: call, file: label}, group), true}
}

// claim fills the oldest record that is not still running: a stuck call must
// stay visible while other goroutines go on.
func claim(kind Kind, key callKey, group uint64) *record {
	for range ringLength {
		r := &self.slot.ring[self.next]
		self.next = (self.next + 1) % ringLength
		if r.running.Load() {
			continue
		}
		self.serial++
		r.serial, r.kind, r.errno = self.serial, kind, 0
		r.offset, r.length = key.offset, key.length
		r.group, r.collective = group, self.collective
		r.call.set(key.call)
		r.file.set(key.file)
		r.phase.set(self.phase)
		r.start = now()
		r.running.Store(true)
		return r
	}
	return nil
}

// End records the result. A call that failed is not progress.
func (o Op) End(err error) {
	if o.record != nil {
		o.record.end = now()
		if err != nil {
			errno := syscall.ECANCELED
			errors.As(err, &errno)
			o.record.errno = uint32(errno)
		}
		o.record.running.Store(false)
	}
	if err == nil && o.isProgress {
		Tick()
	}
}

// Locked notes a lock that the rank now holds. Length 0 reaches to the end.
func Locked(file string, offset, length int64, exclusive bool) {
	if self.slot == nil {
		return
	}
	self.Lock()
	defer self.Unlock()
	locks := self.slot.locks[:]
	if free := slices.IndexFunc(locks, func(lock heldLock) bool { return !lock.held }); free >= 0 {
		locks[free] = heldLock{held: true, exclusive: exclusive, offset: offset, length: length}
		locks[free].file.set(file)
	}
}

// Unlocked forgets the locks that overlap a range.
func Unlocked(file string, offset, length int64) {
	if self.slot == nil {
		return
	}
	self.Lock()
	defer self.Unlock()
	var name text
	name.set(file)
	for i, lock := range self.slot.locks[:] {
		if lock.file == name && overlap(lock.offset, lock.length, offset, length) {
			self.slot.locks[i].held = false
		}
	}
}

// LastByte is the offset of the last byte of a lock's range. Length 0 reaches to the end of any file.
func LastByte(offset, length int64) int64 {
	if length == 0 {
		return math.MaxInt64
	}
	return offset + (length - 1)
}

func overlap(offsetA, lengthA, offsetB, lengthB int64) bool {
	return offsetB <= LastByte(offsetA, lengthA) && offsetA <= LastByte(offsetB, lengthB)
}

// Sleep is a wait that is meant, and so counts as progress.
func Sleep(d time.Duration) {
	const tick = 100 * time.Millisecond
	for end := time.Now().Add(d); time.Now().Before(end); Tick() {
		time.Sleep(min(time.Until(end), tick))
	}
}
