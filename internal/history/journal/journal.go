// Package journal records which pattern a rank handed to the kernel at which
// offset. When data reads back wrong, it tells a bug of ours from a fault of
// the filesystem. It lives in shared memory, so it outlasts a killed writer.
package journal

import (
	"hash/fnv"
	"math"
	"path/filepath"
	"sync"
	"unsafe"

	"github.com/pfstest/pfstest/internal/history/pattern"
)

const capacity = 1 << 18

// Size is the memory that a Log can fill. Most touch one page of it.
const Size = int(unsafe.Sizeof(Log{}))

// Log is one rank's journal.
type Log struct {
	count   int64
	full    bool
	entries [capacity]entry
}

type action uint8

const (
	wrote action = iota
	read
	fetched
	untracked
	byLibrary
	firstCall // and those after it are the values of Call
)

// NoPattern stands for bytes that are no pattern's at their offset.
const NoPattern = -1

type entry struct {
	file       uint64
	start, end int64
	epoch      uint64
	action     action
	pattern    int8
}

// fileID goes by the last name, as ranks may reach a file through different mounts.
func fileID(path string) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(filepath.Base(path)))
	return hash.Sum64()
}

// Writer fills a Log. It is a sysio.Observer.
type Writer struct {
	log   *Log
	zeros pattern.Pattern
	epoch func() uint64

	mu    sync.Mutex
	reads bool
}

// NewWriter records data of the patterns with a key. Epoch orders entries
// between ranks, whose clocks may disagree: it must rise with each barrier.
func NewWriter(log *Log, key uint64, epoch func() uint64) *Writer {
	return &Writer{log: log, zeros: pattern.Pattern{Key: key}, epoch: epoch}
}

// Epoch is the present one.
func (w *Writer) Epoch() uint64 { return w.epoch() }

// RecordReads turns on or off the recording of what the kernel returns.
func (w *Writer) RecordReads(on bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.reads = on
}

// Wrote records bytes that the kernel accepted.
func (w *Writer) Wrote(path string, offset int64, data []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.classify(wrote, path, offset, data)
}

// Read records bytes that the kernel returned.
func (w *Writer) Read(path string, offset int64, data []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.reads {
		w.classify(read, path, offset, data)
	}
}

// Fetched records bytes of the filesystem's that a sieving write will hand back to it.
func (w *Writer) Fetched(path string, offset int64, data []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.classify(fetched, path, offset, data)
}

// Zeroed records a truncation or a punched hole.
func (w *Writer) Zeroed(path string, offset, length int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if length == 0 {
		length = math.MaxInt64 - offset
	}
	w.add(entry{fileID(path), offset, offset + length, w.epoch(), wrote, 0})
}

// Untracked records that the journal cannot speak for a file.
func (w *Writer) Untracked(path string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.add(entry{file: fileID(path), epoch: w.epoch(), action: untracked})
}

// ByLibrary records that an MPI library has the file open, whose calls the journal does not see.
func (w *Writer) ByLibrary(path string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.add(entry{file: fileID(path), action: byLibrary})
}

func (w *Writer) classify(what action, path string, offset int64, data []byte) {
	file, epoch := fileID(path), w.epoch()
	for afterJunk := false; len(data) > 0 && !w.log.full; {
		claimed := w.zeros.Claimed(data[0])
		n, number := claimed.Matching(data, offset), claimed.Number
		// Misplaced data agrees now and then by chance, which would fill the log with crumbs.
		if afterJunk = n == 0 || afterJunk && n < min(8, len(data)); afterJunk {
			n, number = max(n, 1), NoPattern
		}
		w.add(entry{file, offset, offset + int64(n), epoch, what, int8(number)})
		data, offset = data[n:], offset+int64(n)
	}
}

func (w *Writer) add(e entry) {
	log := w.log
	if log.count > 0 {
		last := &log.entries[log.count-1]
		if *last == (entry{e.file, last.start, e.start, e.epoch, e.action, e.pattern}) {
			last.end = e.end
			return
		}
	}
	if log.count == capacity {
		log.full = true
		return
	}
	log.entries[log.count] = e
	log.count++
}
