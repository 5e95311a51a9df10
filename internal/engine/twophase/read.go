package twophase

import (
	"cmp"
	"time"

	"github.com/pfstest/pfstest/internal/engine/plan"
	"github.com/pfstest/pfstest/internal/engine/shape"
	"github.com/pfstest/pfstest/internal/messaging/group"
)

// The first byte of a parcel in a read.
const (
	isRequest = iota // the runs that its sender wants in the round being asked for
	isAnswer         // where the file ends, and maybe data, for the round before
)

// Read runs a collective read, and returns how many of this rank's bytes lie
// before the end of the file. Errors are as for Write.
func (e *Aggregation) Read(c Call) (n int64, err error) {
	t, err := e.begin(c)
	if err != nil {
		return 0, err
	}
	asked, loaded := step{Round: plan.Done}, step{Round: plan.Done}
	for t.requests = t.requests[:0]; ; {
		received, round, err := t.exchange()
		if err != nil || round == aborted {
			return 0, cmp.Or(err, t.failure)
		}
		next := step{round, asked.turn + 1}
		t.sendLongAnswers(loaded)
		t.ask(next)
		t.load(asked, received)
		n += t.drain(loaded)
		if asked.Round == plan.Done && round == plan.Done {
			return n, t.failure
		}
		asked, loaded = next, asked
	}
}

func (t *transfer) ask(s step) {
	if !t.advance(s) {
		return
	}
	t.visit(s, func(rank int, base int64, runs []shape.Run) {
		start := len(t.out)
		t.out = appendRuns(append(t.out, isRequest), base, runs)
		t.post(rank, start)
	})
}

// request is the part of Aggregation.asked that one rank sent.
type request struct{ rank, from, to int }

// load reads this aggregator's window for the requests, and answers them. It keeps
// the answers among the parcels for drain.
func (t *transfer) load(s step, received []group.Parcel) {
	t.note(s)
	var base int64
	if t.self >= 0 && s.Round != plan.Done {
		base = t.base(s)
	}
	t.asked, t.requests = t.asked[:0], t.requests[:0]
	for _, parcel := range received {
		if m, from := message(parcel.Data[1:]), len(t.asked); parcel.Data[0] == isAnswer {
			t.answers[parcel.Rank] = m
		} else {
			t.asked = m.runs(t.asked, base)
			t.requests = append(t.requests, request{parcel.Rank, from, len(t.asked)})
		}
	}
	if len(t.requests) == 0 {
		return
	}
	image, began := t.buffer(t.Group.Rank(), s), time.Now()
	var err error
	t.end, err = t.File.Load(image, base, t.asked)
	t.timeIO(began)
	t.fail(err)
	for _, q := range t.requests {
		start, runs := len(t.out), t.asked[q.from:q.to]
		t.out = appendNumber(append(t.out, isAnswer), t.end)
		if how, size := t.route(q.rank, runs); how == inParcel {
			var packed []byte
			t.out, packed = extend(t.out, size)
			shape.GatherBelow(runs, t.end, image, base, packed)
		}
		t.post(q.rank, start)
	}
}

// sendLongAnswers comes after the exchange that announced them, so that they
// do not hold it up, and cross the network while the next window is read.
func (t *transfer) sendLongAnswers(s step) {
	if len(t.requests) == 0 {
		return
	}
	image, base := t.buffer(t.Group.Rank(), s), t.base(s)
	for _, q := range t.requests {
		runs := t.asked[q.from:q.to]
		if how, size := t.route(q.rank, runs); how == ownMessage {
			t.packed, _ = extend(t.packed[:0], size)
			shape.GatherBelow(runs, t.end, image, base, t.packed)
			t.fail(t.Group.Send(q.rank, t.packed))
		}
	}
}

// drain takes this rank's data for a round from the aggregators.
func (t *transfer) drain(s step) (n int64) {
	if s.Round == plan.Done {
		return 0
	}
	t.visit(s, func(rank int, base int64, runs []shape.Run) {
		m := t.answers[rank]
		end := m.number()
		unpack := func(packed []byte) {
			for _, r := range runs {
				t.Data.Into(r, func(r shape.Run, data []byte) { r.Unpack(packed[:r.Below(end)], data) })
				n, packed = n+r.Below(end), packed[r.Size():]
			}
		}
		switch how, _ := t.route(rank, runs); how {
		case inPlace:
			n += t.Data.GatherBelow(runs, end, t.buffer(rank, s), base)
		case inParcel:
			unpack(m)
		case ownMessage:
			t.fail(t.Group.Receive(rank, unpack))
		}
	})
	return n
}
