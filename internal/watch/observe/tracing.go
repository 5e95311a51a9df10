package observe

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/history/trace"
	"github.com/pfstest/pfstest/internal/watch/recorder"
)

// What a wrapper and the watchdog say to each other of a trace.
type (
	// Time asks for the watchdog's clock, and is its answer.
	Time struct{ Now time.Duration }
	// TracePart is the next of a log's Size bytes. The last has the rest of the log's fields too.
	TracePart struct {
		Log  trace.Log
		Size int
	}
)

// rankTrace is the recording of one rank.
type rankTrace struct {
	*recorder.Recording
	offset, skew time.Duration
}

// startTrace gives each rank its share of the limit.
func startTrace(conn *wire.Conn, w Welcome, ranks int) (*rankTrace, error) {
	t, order := &rankTrace{}, *w.Trace
	if w.Node != NodeName() {
		t.skew = math.MaxInt64
	}
	for i := 0; i < 8 && t.skew > 0; i++ { // The quickest answer says most about the other clock.
		asked := recorder.Now()
		conn.Send(Time{})
		answer, _ := conn.Receive()
		theirs, answered := answer.(Time)
		if !answered {
			return nil, errors.New("pfstest watch did not tell its time")
		} else if half := (recorder.Now() - asked) / 2; half < t.skew {
			t.offset, t.skew = theirs.Now-asked-half, half
		}
	}
	var err error
	order.Limit /= int64(max(ranks, 1))
	t.Recording, err = recorder.Start(order)
	return t, err
}

func (t *rankTrace) send(conn *wire.Conn) {
	const partSize = 4 << 20
	log := t.Stop()
	size := len(log.Data)
	for part := range slices.Chunk(log.Data, partSize) {
		conn.Send(TracePart{trace.Log{Data: part}, size})
		conn.Flush()
	}
	conn.Send(TracePart{trace.Log{Node: NodeName(), Cut: log.Cut, Offset: t.offset, Skew: t.skew}, size})
}
