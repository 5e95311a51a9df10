package transport

import (
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/planted"
)

// carrier moves frames for one rank.
type carrier interface {
	// put reports false if there is no room yet.
	put(h header, payload []byte) (bool, error)
	// drain passes on the frames that have arrived, without copying them. Calls do not overlap.
	drain(take func(h header, first, second []byte)) error
	// mark is read before looking, and passed to wait if nothing was found.
	mark() uint32
	wait(mark uint32)
	close()
}

// Message is a whole message, and the rank that sent it.
type Message struct {
	From int
	Data []byte
}

// Anyone in place of a rank receives from whoever sent first.
const Anyone = -1

// Endpoint is one rank's end of the transport. Messages from one rank with one
// tag arrive in order. Goroutines may share it if they use different tags.
type Endpoint struct {
	Config
	Rank    int
	carrier carrier
	take    func(h header, first, second []byte) // assemble, bound once

	mu      sync.Mutex
	partial map[stream][]byte
	arrived map[uint64][]Message // by tag
	spare   [][]byte             // from Recycle
}

type stream struct {
	from uint32
	tag  uint64
}

// Join opens a rank's endpoint from the file that Router.RankFile gave for it.
func Join(config Config, rank int, file *os.File) (*Endpoint, error) {
	e := &Endpoint{Config: config, Rank: rank, partial: map[stream][]byte{}, arrived: map[uint64][]Message{}}
	e.take = e.assemble
	var err error
	if config.Kind == TCP {
		e.carrier, err = joinSocket(config, file)
	} else {
		e.carrier, err = joinInboxes(config, rank, file)
	}
	if err != nil {
		return nil, fmt.Errorf("joining as rank %d: %w", rank, err)
	}
	return e, nil
}

// Close ends this rank's part. What others still send to it is dropped.
func (e *Endpoint) Close() { e.carrier.close() }

// Send returns once data may be reused. While it waits for room it takes in
// what arrives, so two ranks that send to each other cannot deadlock.
func (e *Endpoint) Send(to int, tag uint64, data []byte) error {
	h := header{to: uint32(to), from: uint32(e.Rank), tag: tag, total: uint64(len(data))}
	for {
		h.length = uint32(min(len(data), maxPayload))
		mark := e.carrier.mark()
		sent, err := e.carrier.put(h, data[:h.length])
		if err != nil {
			return err
		}
		if sent {
			if data = data[h.length:]; len(data) == 0 {
				return nil
			}
			flight.Tick()
			continue
		}
		if !planted.Bug("deaf-sender") {
			e.mu.Lock()
			err = e.carrier.drain(e.take)
			e.mu.Unlock()
		}
		if err != nil {
			return err
		}
		e.carrier.wait(mark)
	}
}

// Receive waits for the next message with the tag from a rank, or from Anyone.
func (e *Endpoint) Receive(from int, tag uint64) (Message, error) {
	for {
		mark := e.carrier.mark()
		e.mu.Lock()
		err := e.carrier.drain(e.take)
		message, found := e.pop(from, tag)
		e.mu.Unlock()
		if found {
			return message, nil
		}
		if err != nil {
			return Message{}, err
		}
		e.carrier.wait(mark)
	}
}

func (e *Endpoint) pop(from int, tag uint64) (Message, bool) {
	queue := e.arrived[tag]
	for i, message := range queue {
		if from == Anyone || message.From == from {
			last := len(queue) - 1
			copy(queue[i:], queue[i+1:])
			queue[last] = Message{}
			e.arrived[tag] = queue[:last]
			return message, true
		}
	}
	return Message{}, false
}

func (e *Endpoint) assemble(h header, first, second []byte) {
	key, fragmented := stream{h.from, h.tag}, uint64(h.length) < h.total
	var data []byte
	if fragmented {
		data = e.partial[key]
		flight.Tick() // a long message on a slow network is still moving
	}
	if data == nil {
		data = e.room(int(min(h.total, maxAdvance)))
	}
	data = append(append(data, first...), second...)
	if uint64(len(data)) < h.total {
		e.partial[key] = data
		return
	}
	if fragmented {
		delete(e.partial, key)
		if planted.Bug("damaged-fragment") {
			data[len(data)-1]++
		}
	}
	e.arrived[h.tag] = append(e.arrived[h.tag], Message{int(h.from), data})
}

// Recycle hands back the data of messages that the caller is done with.
func (e *Endpoint) Recycle(buffers ...[]byte) {
	const mostSpare = 64
	e.mu.Lock()
	defer e.mu.Unlock()
	e.spare = append(e.spare, buffers...)
	e.spare = slices.Delete(e.spare, 0, max(0, len(e.spare)-mostSpare))
}

// room returns an empty buffer for a message, recycled if one is about its size.
func (e *Endpoint) room(size int) []byte {
	for i, buffer := range slices.Backward(e.spare) {
		if size <= cap(buffer) && cap(buffer) <= 2*size+cacheLine {
			e.spare = slices.Delete(e.spare, i, i+1)
			return buffer[:0]
		}
	}
	return slices.Grow([]byte{}, size)
}
