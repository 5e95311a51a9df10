package twophase

import (
	"time"

	"github.com/pfstest/pfstest/internal/engine/plan"
	"github.com/pfstest/pfstest/internal/engine/shape"
	"github.com/pfstest/pfstest/internal/messaging/group"
)

// Write runs a collective write. An I/O error stops all ranks within a round, but
// is returned only on the rank that met it: the caller must share it, and that
// collective also tells when the last write is done.
func (e *Aggregation) Write(c Call) error {
	t, err := e.begin(c)
	if err != nil {
		return err
	}
	// Filling first lets the network work during the I/O. On one node there is none, and many
	// filesystems let one writer into a file at a time, so half of the aggregators store first.
	fillsFirst := t.Group.Nodes() > 1 || t.self%2 == 1
	for filled := (step{Round: plan.Done}); ; {
		received, round, err := t.exchange()
		if err != nil {
			return err
		}
		if round == aborted {
			t.assemble(filled, received) // or the next call would get what is on its way
			return t.failure
		}
		next := step{round, filled.turn + 1}
		if fillsFirst {
			t.fill(next)
			t.store(filled, received)
		} else {
			t.store(filled, received)
			t.fill(next)
		}
		if filled = next; round == plan.Done {
			return t.failure
		}
	}
}

// fill hands this rank's data for a round to the aggregators.
func (t *transfer) fill(s step) {
	if !t.advance(s) {
		return
	}
	t.visit(s, func(rank int, base int64, runs []shape.Run) {
		start := len(t.out)
		t.out = appendRuns(t.out, base, runs)
		switch how, _ := t.route(rank, runs); how {
		case inPlace:
			image := t.buffer(rank, s)
			for _, r := range runs {
				t.Data.From(r, func(r shape.Run, data []byte) { r.Scatter(image, base, data) })
			}
		case inParcel:
			t.out = t.pack(t.out, runs)
		case ownMessage:
			data := t.Data.Stretch(runs)
			if data == nil {
				t.packed = t.pack(t.packed[:0], runs)
				data = t.packed
			}
			t.fail(t.Group.Send(rank, data))
		}
		t.post(rank, start)
	})
}

func (t *transfer) pack(b []byte, runs []shape.Run) []byte {
	for _, r := range runs {
		var packed []byte
		b, packed = extend(b, r.Size())
		t.Data.From(r, func(r shape.Run, data []byte) { r.Pack(packed, data) })
	}
	return b
}

// store writes this aggregator's window.
func (t *transfer) store(s step, received []group.Parcel) {
	t.note(s)
	if image, base := t.assemble(s, received); image != nil && t.failure == nil {
		defer t.timeIO(time.Now())
		t.failure = t.File.Store(image, base, t.asked)
	}
}

// assemble completes this aggregator's buffer, and lists its runs in asked. It returns nil if there are none.
func (t *transfer) assemble(s step, received []group.Parcel) (image []byte, base int64) {
	if len(received) == 0 {
		return nil, 0
	}
	image, base, t.asked = t.buffer(t.Group.Rank(), s), t.base(s), t.asked[:0]
	for _, parcel := range received {
		m, first := message(parcel.Data), len(t.asked)
		t.asked = m.runs(t.asked, base)
		scatter := func(data []byte) {
			for _, r := range t.asked[first:] {
				r.Scatter(image, base, data)
			}
		}
		switch how, _ := t.route(parcel.Rank, t.asked[first:]); how {
		case inParcel:
			scatter(m)
		case ownMessage:
			t.fail(t.Group.Receive(parcel.Rank, scatter))
		}
	}
	return image, base
}
