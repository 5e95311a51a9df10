package twophase

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/engine/shape"
	"github.com/pfstest/pfstest/internal/messaging/direct"
	"github.com/pfstest/pfstest/internal/messaging/group"
)

// Read runs a collective read, and returns how many of this rank's bytes lie
// before the end of the file. Errors are as for Write.
func (e *Aggregation) Read(c Call) (n int64, err error) {
	t, err := e.run(c, false, (*transfer).readBatch)
	return t.received, err
}

// readBatch reads each window while the one before is taken.
func (t *transfer) readBatch() error {
	b := &t.batch
	b.send, b.out = b.send[:0], b.out[:0]
	for step := range b.steps {
		t.load(step)
		t.drain(step - 1)
		if err := t.Group.MeetOnNode(); err != nil {
			return err
		}
	}
	if t.drain(len(b.steps) - 1); b.anyAnswer {
		return t.exchangeAnswers()
	}
	return nil
}

// endOf holds where the file ended when an aggregator read a step's window.
func (t *transfer) endOf(rank, step int) []byte {
	return t.window.Of(rank)[2*t.half+int64(step%2)*endSize:][:endSize]
}

// load reads this aggregator's window of a step, and starts to answer the requests.
func (t *transfer) load(step int) {
	t.note(step)
	h := t.open(step)
	if len(h.requests) == 0 {
		return
	}
	end, b := t.read(h, step), &t.batch
	binary.LittleEndian.PutUint64(t.endOf(t.Group.Rank(), step), uint64(end))
	for i := range h.requests {
		q := &h.requests[i]
		var size int64
		if q.runs, size = below(q.runs, end); q.route == inParcel {
			var packed []byte
			start := len(b.out)
			b.out, packed = extend(appendNumber(append(b.out, byte(b.steps[step])), end), size)
			q.gather(packed)
			b.send = append(b.send, group.Parcel{Rank: q.rank, Data: b.out[start:]})
		}
	}
	if len(h.remote) > 0 {
		t.direct.Offer(h.remote, end)
	}
}

// read returns where the file ends. After a failure that is 0, so that nothing is passed on.
func (t *transfer) read(h *half, step int) (end int64) {
	if t.failure != nil {
		return 0
	}
	// The buffer may hold these very bytes from an earlier call, and would hide a read that does not fill it.
	if !t.cleared[step%2] {
		bounds, _ := shape.Bounds(h.runs)
		clear(h.image[bounds.Lo-h.base : bounds.Hi-h.base])
		t.cleared[step%2] = true
	}
	defer t.timeIO(time.Now())
	if end, t.failure = t.file.Load(h.image, h.base, h.runs); t.failure != nil {
		return 0
	}
	return end
}

// drain takes this rank's data for a step from the aggregators, and frees this aggregator's buffer.
func (t *transfer) drain(step int) {
	if step < 0 {
		return
	}
	t.visit(step, func(s share) {
		switch s.route {
		case inPlace:
			end := int64(binary.LittleEndian.Uint64(t.endOf(s.aggregator, step)))
			t.received += t.Data.GatherBelow(s.runs, end, t.buffer(s.aggregator, step), s.base)
		case directly:
			t.receive(s)
		case inParcel:
		}
	})
	t.finish(&t.halves[step%2])
}

func (t *transfer) receive(s share) {
	var listed bool
	t.direct.Receive(s.aggregator, func(v direct.Vector, end int64) direct.Vector {
		var size int64
		s.runs, size = below(s.runs, end)
		t.received += size
		if v, listed = t.places(v, s.runs); !listed {
			t.packed, _ = extend(t.packed[:0], size)
			v = v.Add(t.packed)
		}
		return v
	})
	if !listed {
		t.unpack(t.packed, s.runs)
	}
}

// exchangeAnswers delivers the shares that go in parcels. An answer is its round, where the file ends, and the data.
func (t *transfer) exchangeAnswers() error {
	answers, _, err := t.Group.Exchange(t.batch.send, group.Vote{})
	for _, s := range t.batch.shares {
		if s.route != inParcel || err != nil {
			continue
		}
		i, _ := slices.BinarySearchFunc(answers, s, func(p group.Parcel, s share) int {
			return (p.Rank-s.aggregator)*batchRounds + int(p.Data[0]) - s.round
		})
		m := message(answers[i].Data[1:])
		runs, size := below(s.runs, m.number())
		t.unpack(m, runs)
		t.received += size
	}
	return err
}
