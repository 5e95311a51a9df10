package twophase

import (
	"github.com/pfstest/pfstest/internal/engine/shape"
	"github.com/pfstest/pfstest/internal/messaging/direct"
)

// half is one of an aggregator's two buffers, with the window that it is being used for.
type half struct {
	image    []byte
	base     int64
	runs     []shape.Run // of all ranks
	requests []request
	remote   []direct.Message
	underWay int // of remote
}

// A request is one rank's share of a window, as the aggregator sees it.
type request struct {
	*transfer
	*half
	rank   int
	route  route
	runs   []shape.Run
	data   []byte // what came in its parcel
	staged []byte // its bytes, packed, while they are under way
}

// open reads the parcels for this aggregator's window in a step.
func (t *transfer) open(step int) *half {
	h, round := &t.halves[step%2], t.batch.steps[step]
	h.runs, h.requests, h.remote = h.runs[:0], h.requests[:0], h.remote[:0]
	if len(t.batch.asked[round]) == 0 {
		return h
	}
	for aggregator, w := range t.schedule.Windows(t.batch.rounds[round]) {
		if aggregator == t.self {
			h.image, h.base = t.buffer(t.Group.Rank(), step), w.Lo
			break
		}
	}
	for _, parcel := range t.batch.asked[round] {
		m, first := message(parcel.Data[2:]), len(h.runs)
		h.runs = m.runs(h.runs, h.base)
		h.requests = append(h.requests, request{transfer: t, half: h, rank: parcel.Rank, route: route(parcel.Data[1]), runs: h.runs[first:], data: m})
	}
	for i := range h.requests {
		if h.requests[i].route == directly {
			h.remote = append(h.remote, &h.requests[i])
		}
	}
	h.underWay = len(h.remote)
	return h
}

// finish waits until a window's messages have all been sent or received.
func (t *transfer) finish(h *half) {
	if h.underWay > 0 {
		op := t.Group.Continue()
		t.direct.ServeUntil(func() bool { return h.underWay == 0 })
		op.End(nil)
	}
}

func (q *request) Client() int { return q.rank }

func (q *request) Begin(v direct.Vector) direct.Vector {
	var pieces, size int64
	for _, r := range q.runs {
		pieces, size = pieces+r.Count, size+r.Size()
	}
	if size >= pieces*leastVectored {
		for _, r := range q.runs {
			for i := range r.Count {
				v = v.Add(q.image[r.Off+i*r.Stride-q.base:][:r.Len])
			}
		}
		return v
	}
	if last := len(q.spare) - 1; last >= 0 {
		q.staged, q.spare = q.spare[last], q.spare[:last]
	}
	if q.staged, _ = extend(q.staged[:0], size); !q.write {
		q.gather(q.staged)
	}
	return v.Add(q.staged)
}

func (q *request) End() {
	if q.underWay--; q.staged == nil {
		return
	}
	if q.write {
		q.scatter(q.staged)
	}
	q.spare = append(q.spare, q.staged)
}

func (q *request) scatter(packed []byte) {
	for _, r := range q.runs {
		r.Pos, r.Skip = 0, 0
		r.Scatter(q.image, q.base, packed)
		packed = packed[r.Size():]
	}
}

func (q *request) gather(packed []byte) {
	for _, r := range q.runs {
		r.Pos, r.Skip = 0, 0
		r.Gather(q.image, q.base, packed)
		packed = packed[r.Size():]
	}
}
