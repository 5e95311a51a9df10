package shm

import (
	"sync/atomic"
	"time"
	"unsafe"
)

const ringBytes = 1 << 20

// RingSize is the memory that a Ring can fill.
const RingSize = int(unsafe.Sizeof(Ring{}))

// Ring carries bytes from one writer to one reader, with no system call. What was written stays if the writer dies.
type Ring struct {
	written, taken atomic.Uint64
	bytes          [ringBytes]byte
}

// Write waits while the ring is full.
func (r *Ring) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		written := r.written.Load()
		room := ringBytes - (written - r.taken.Load())
		if room == 0 {
			time.Sleep(time.Millisecond)
		}
		n := copy(r.bytes[written%ringBytes:], rest[:min(uint64(len(rest)), room)])
		r.written.Add(uint64(n))
		rest = rest[n:]
	}
	return len(p), nil
}

// Take returns what has been written since the last call, or nil.
func (r *Ring) Take() (data []byte) {
	written := r.written.Load()
	for taken := r.taken.Load(); taken < written; {
		part := r.bytes[taken%ringBytes:]
		part = part[:min(uint64(len(part)), written-taken)]
		data, taken = append(data, part...), taken+uint64(len(part))
		r.taken.Store(taken)
	}
	return data
}
