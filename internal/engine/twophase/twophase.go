// Package twophase moves data between all ranks and a few aggregators, which do
// the I/O. It goes in rounds of one exchange each. In a round a rank tells an
// aggregator which runs it has in that aggregator's window. If the two share
// memory, the bytes go straight into the aggregator's buffer. Otherwise a few bytes
// go in the same message as the runs. Many bytes go in a message of their own,
// which crosses the network while the aggregator does I/O.
//
// Each aggregator has two buffers, so that one is being filled or emptied while
// the other is with the kernel.
package twophase

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/engine/access"
	"github.com/pfstest/pfstest/internal/engine/plan"
	"github.com/pfstest/pfstest/internal/engine/shape"
	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/messaging/group"
	"github.com/pfstest/pfstest/internal/messaging/transport"
)

// Aggregation is one rank's state for one file. Its buffers last from call to call.
type Aggregation struct {
	Plan *plan.Plan
	File *access.File
	IO   time.Duration // spent in the filesystem, in all calls so far

	window   *group.Window
	half     int64 // the size of each of an aggregator's two buffers
	self     int   // this rank's place among the aggregators, or -1
	send     []group.Parcel
	out      []byte // holds the data of send
	packed   []byte
	requests []request
	answers  map[int]message // by aggregator
	runs     []shape.Run     // this rank's, in one window
	asked    []shape.Run     // all ranks', in this aggregator's window
}

// Call is this rank's part in one collective read or write.
type Call struct {
	Name   string
	Group  *group.Group
	Extent shape.Extent // of all ranks' views
	View   *shape.Node
	Data   *shape.Buffer
}

// transfer is a Call under way.
type transfer struct {
	*Aggregation
	Call
	schedule *plan.Schedule
	upcoming plan.Round // the next in which this rank has data
	failure  error      // this rank's own
	end      int64      // of the file, if this aggregator's last read met it
}

func (e *Aggregation) begin(c Call) (*transfer, error) {
	if e.window == nil {
		const page = 64 << 10 // the largest that Linux commonly has
		e.self, e.half = slices.Index(e.Plan.Aggregators, c.Group.Rank()), (e.Plan.Buffer+page-1)/page*page
		var size int64
		if e.self >= 0 {
			size = 2 * e.half
		}
		window, err := c.Group.Share(int(size))
		if err != nil {
			return nil, err
		}
		e.window, e.answers = window, map[int]message{}
	}
	t := &transfer{Aggregation: e, Call: c, schedule: e.Plan.Schedule(c.Extent)}
	t.upcoming = t.schedule.First(c.View)
	t.send, t.out = t.send[:0], t.out[:0]
	return t, nil
}

// Close frees the buffers. No other rank may still be using them.
func (e *Aggregation) Close() {
	if e.window != nil {
		e.window.Close()
	}
}

// step is a round, and which of the two buffers it uses.
type step struct {
	plan.Round
	turn int64
}

// buffer returns an aggregator's buffer, or nil if it is out of this rank's reach.
func (t *transfer) buffer(rank int, s step) []byte {
	if !t.window.Reaches(rank) {
		return nil
	}
	return t.window.Of(rank)[s.turn%2*t.half:][:t.half]
}

// base returns where this aggregator's window starts.
func (t *transfer) base(s step) int64 {
	for aggregator, w := range t.schedule.Windows(s.Round) {
		if aggregator == t.self {
			return w.Lo
		}
	}
	return 0
}

// visit calls fn for each aggregator whose window holds some of this rank's view.
func (t *transfer) visit(s step, fn func(rank int, base int64, runs []shape.Run)) {
	for aggregator, w := range t.schedule.Windows(s.Round) {
		if t.runs = t.View.Window(t.runs[:0], w.Lo, w.Hi); len(t.runs) > 0 {
			fn(t.Plan.Aggregators[aggregator], w.Lo, t.runs)
		}
	}
}

// advance reports whether this rank has data in a round, and finds its next.
func (t *transfer) advance(s step) bool {
	if s.Round != t.upcoming || s.Round == plan.Done {
		return false
	}
	t.upcoming = t.schedule.After(t.View, s.Round)
	return true
}

// aborted comes before every round, so one rank that votes for it stops all.
var aborted = plan.Round{Band: -1}

// exchange delivers the parcels, and agrees on the next round.
func (t *transfer) exchange() (received []group.Parcel, next plan.Round, err error) {
	vote := t.upcoming
	if t.failure != nil {
		vote = aborted
	}
	received, lowest, err := t.Group.Exchange(t.send, group.Vote{vote.Band, vote.Slice})
	t.send, t.out = t.send[:0], t.out[:0]
	return received, plan.Round{Band: lowest[0], Slice: lowest[1]}, err
}

// post makes a parcel of what has been added to out since it had a length.
func (t *transfer) post(rank, start int) {
	t.send = append(t.send, group.Parcel{Rank: rank, Data: t.out[start:]})
}

func (t *transfer) fail(err error) { t.failure = cmp.Or(t.failure, err) }

// A route is the way by which the bytes of some runs pass between a rank and an aggregator.
type route int

const (
	inPlace    route = iota // through the aggregator's buffer
	inParcel                // merged with the node's other parcels
	ownMessage              // merging would save no frame, and only copy it again
)

// route gives the same answer at both ends.
func (t *transfer) route(peer int, runs []shape.Run) (how route, size int64) {
	if t.window.Reaches(peer) {
		return inPlace, 0
	}
	if _, size = shape.Bounds(runs); size < transport.MaxFrame {
		return inParcel, size
	}
	return ownMessage, size
}

// note tells the flight recorder which round this is.
func (t *transfer) note(s step) {
	if flight.On() && s.Round != plan.Done {
		number, last := t.schedule.Number(s.Round)
		flight.Phase(fmt.Sprintf("%s round %d of %d", t.Name, number, last))
	}
}

func (t *transfer) timeIO(start time.Time) { t.IO += time.Since(start) }

// appendRuns describes runs by their place in a window, without their place in the data.
func appendRuns(b []byte, base int64, runs []shape.Run) []byte {
	b = appendNumber(b, int64(len(runs)))
	for _, r := range runs {
		b = appendNumber(appendNumber(appendNumber(b, r.Off-base), r.Len), r.Count)
		if r.Count > 1 {
			b = appendNumber(b, r.Stride)
		}
	}
	return b
}

func appendNumber(b []byte, n int64) []byte { return binary.AppendUvarint(b, uint64(n)) }

// message is the unread part of a received message.
type message []byte

func (m *message) number() int64 {
	n, length := binary.Uvarint(*m)
	*m = (*m)[length:]
	return int64(n)
}

// runs appends what appendRuns wrote, placed as if their data were packed in order.
func (m *message) runs(runs []shape.Run, base int64) []shape.Run {
	var pos int64
	for range m.number() {
		r := shape.Run{Off: base + m.number(), Len: m.number(), Count: m.number(), Pos: pos}
		if r.Count > 1 {
			r.Stride = m.number()
		}
		runs, pos = append(runs, r), pos+r.Size()
	}
	return runs
}

// extend lengthens b by n bytes, and returns those too.
func extend(b []byte, n int64) (longer, added []byte) {
	longer = slices.Grow(b, int(n))[:len(b)+int(n)]
	return longer, longer[len(b):]
}
