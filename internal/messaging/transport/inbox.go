package transport

import (
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/pfstest/pfstest/internal/messaging/shm"
)

const (
	cacheLine = 64
	ringSize  = 1 << 20
	// A record is a ready word, a header and the payload, in whole cache lines.
	payloadAt = 8 + headerSize
)

// inbox is a ring in shared memory with many writers and one reader. Writers
// claim space without a lock, so a stopped writer cannot block the others.
type inbox struct {
	events  eventCount
	claimed atomic.Uint64 // bytes ever claimed by writers
	freed   atomic.Uint64 // bytes ever consumed by the reader
	closed  atomic.Bool
	wanted  atomic.Bool // some bit of blocked is set
	_       [cacheLine - 32]byte
	blocked [MaxRanksPerNode/64 + 8]atomic.Uint64 // writers waiting for space, by inbox
	ring    [ringSize]byte
}

// nodeInboxes is the start of a node's segment: the inboxes, and after them the
// space from which windows are cut.
type nodeInboxes struct {
	windowsEnd *atomic.Int64
	inboxes    []inbox
}

func inboxesSize(localRanks int) int {
	return cacheLine + (localRanks+1)*int(unsafe.Sizeof(inbox{}))
}

func openInboxes(mem []byte, localRanks int) nodeInboxes {
	return nodeInboxes{
		windowsEnd: shm.At[atomic.Int64](mem, 0),
		inboxes:    unsafe.Slice(shm.At[inbox](mem[:inboxesSize(localRanks)], cacheLine), localRanks+1),
	}
}

func recordSize(payload uint32) uint64 {
	return (payloadAt + uint64(payload) + cacheLine - 1) &^ (cacheLine - 1)
}

func (in *inbox) ready(position uint64) *atomic.Uint64 {
	return shm.At[atomic.Uint64](in.ring[:], int(position%ringSize))
}

// payload is where a record's bytes lie: in two parts if it wraps round.
func (in *inbox) payload(position uint64, length uint32) (first, second []byte) {
	start := position%ringSize + payloadAt
	first = in.ring[start:min(start+uint64(length), ringSize)]
	return first, in.ring[:int(length)-len(first)]
}

// put reports false if there is no room. The writer is signalled when there may be.
func (n nodeInboxes) put(writer, reader int, h header, data []byte) bool {
	in, size := &n.inboxes[reader], recordSize(h.length)
	var position uint64
	for asked := false; ; {
		if in.closed.Load() {
			return true
		}
		position = in.claimed.Load()
		if position+size <= in.freed.Load()+ringSize {
			if in.claimed.CompareAndSwap(position, position+size) {
				break
			}
			continue
		}
		if asked {
			return false
		}
		// Look once more after asking, in case the reader made room in between.
		in.blocked[writer/64].Or(1 << (writer % 64))
		in.wanted.Store(true)
		asked = true
	}
	h.put(in.ring[position%ringSize+8:])
	first, second := in.payload(position, h.length)
	copy(second, data[copy(first, data):])
	in.ready(position).Store(1)
	in.events.signal()
	return true
}

// drain hands over each record that is ready. The slices are valid only during the call.
func (n nodeInboxes) drain(reader int, take func(h header, first, second []byte)) {
	in := &n.inboxes[reader]
	for position := in.freed.Load(); in.ready(position).Load() != 0; {
		h := parseHeader(in.ring[position%ringSize+8:])
		first, second := in.payload(position, h.length)
		take(h, first, second)
		// Any of these lines may start a record when the ring wraps round.
		for end := position + recordSize(h.length); position < end; position += cacheLine {
			*shm.At[uint64](in.ring[:], int(position%ringSize)) = 0
		}
		in.freed.Store(position)
		n.wakeBlocked(in)
	}
}

// close makes writers drop what they send, so that none waits for a reader that has gone.
func (n nodeInboxes) close(reader int) {
	in := &n.inboxes[reader]
	in.closed.Store(true)
	n.wakeBlocked(in)
}

func (n nodeInboxes) wakeBlocked(in *inbox) {
	if !in.wanted.Load() {
		return
	}
	in.wanted.Store(false)
	for word := range (len(n.inboxes) + 63) / 64 {
		for set := in.blocked[word].Swap(0); set != 0; set &= set - 1 {
			n.inboxes[word*64+bits.TrailingZeros64(set)].events.signal()
		}
	}
}
