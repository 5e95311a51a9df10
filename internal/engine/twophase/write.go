package twophase

import (
	"time"

	"github.com/pfstest/pfstest/internal/engine/shape"
	"github.com/pfstest/pfstest/internal/messaging/direct"
)

// Write runs a collective write. An I/O error stops all ranks within a batch, but
// is returned only on the rank that met it: the caller must share it, and that
// collective also tells when the last write is done.
func (e *Aggregation) Write(c Call) error {
	_, err := e.run(c, true, (*transfer).writeBatch)
	return err
}

// writeBatch fills each window while the one before is written.
func (t *transfer) writeBatch() error {
	// Filling first lets the network work during the I/O. On one node there is none, and many
	// filesystems let one writer into a file at a time, so half of the aggregators store first.
	fillsFirst := t.Group.Nodes() > 1 || t.self%2 == 1
	for step := range t.batch.steps {
		h := t.open(step)
		if len(h.remote) > 0 {
			t.direct.Expect(h.remote)
		}
		if fillsFirst {
			t.fill(step)
			t.store(step - 1)
		} else {
			t.store(step - 1)
			t.fill(step)
		}
		t.finish(h)
		if err := t.Group.MeetOnNode(); err != nil {
			return err
		}
	}
	t.store(len(t.batch.steps) - 1)
	return nil
}

// fill hands this rank's data for a step to the aggregators.
func (t *transfer) fill(step int) {
	t.visit(step, func(s share) {
		switch s.route {
		case inPlace:
			image := t.buffer(s.aggregator, step)
			for _, r := range s.runs {
				t.Data.From(r, func(r shape.Run, data []byte) { r.Scatter(image, s.base, data) })
			}
		case directly:
			t.direct.Send(s.aggregator, func(v direct.Vector) direct.Vector {
				v, listed := t.places(v, s.runs)
				if !listed {
					t.packed = t.pack(t.packed[:0], s.runs)
					v = v.Add(t.packed)
				}
				return v
			})
		case inParcel:
		}
	})
}

// store writes this aggregator's window of a step, if there is one.
func (t *transfer) store(step int) {
	if step < 0 {
		return
	}
	h := &t.halves[step%2]
	if t.note(step); len(h.requests) == 0 || t.failure != nil {
		return
	}
	for i := range h.requests {
		if q := &h.requests[i]; q.route == inParcel {
			q.scatter(q.data)
		}
	}
	defer t.timeIO(time.Now())
	t.failure = t.file.Store(h.image, h.base, h.runs)
}
