// Package twophase moves data between all ranks and a few aggregators, which do
// the I/O. It goes in rounds, and in a round each aggregator moves one window of the file.
//
// One exchange announces a batch of rounds: each rank tells each aggregator which runs it has
// in that aggregator's windows. Within a batch a node waits only for the data that it needs.
// If rank and aggregator share memory, the bytes go straight into the aggregator's buffer.
// Otherwise they go over a direct connection, or if they are few in the exchange itself.
//
// Each aggregator has two buffers, so that one is being filled or emptied while
// the other is with the kernel.
package twophase

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/engine/access"
	"github.com/pfstest/pfstest/internal/engine/plan"
	"github.com/pfstest/pfstest/internal/engine/shape"
	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/messaging/direct"
	"github.com/pfstest/pfstest/internal/messaging/group"
)

// Aggregation is one rank's state for one file. Its buffers last from call to call.
type Aggregation struct {
	Plan *plan.Plan
	IO   time.Duration // spent in the filesystem, in all calls so far

	file    *access.File
	owner   *group.Group
	window  *group.Window
	half    int64 // the size of each of an aggregator's two buffers
	self    int   // this rank's place among the aggregators, or -1
	batch   batch
	halves  [2]half
	spare   [][]byte // for packing
	packed  []byte
	scratch []shape.Run
}

// New is for a file that the group has just opened. All of its ranks must call it, and Close, at the same point.
func New(g *group.Group, p *plan.Plan, file *access.File) *Aggregation {
	const page = 64 << 10 // the largest that Linux commonly has
	e := &Aggregation{Plan: p, file: file, owner: g, self: slices.Index(p.Aggregators, g.Rank()), half: (p.Buffer + page - 1) / page * page}
	e.window = g.Kept(e.use())
	return e
}

func (e *Aggregation) use() string { return fmt.Sprint(e.half, e.Plan.Aggregators) }

// Close leaves the buffers to the group's next file. No other rank may still be using them.
func (e *Aggregation) Close() {
	if e.window != nil {
		e.owner.Keep(e.window)
	}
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
	write    bool
	schedule *plan.Schedule
	whole    *shape.Node // selects all of Extent
	direct   *direct.Set // nil if all that is out of reach goes in parcels
	upcoming plan.Round  // the next in which this rank has data
	failure  error       // this rank's own
	cleared  [2]bool     // which of this aggregator's buffers
	received int64       // bytes that this rank has read
}

// mostServersPerNode bounds a node's direct connections, at twice this number for each other node.
const mostServersPerNode = 8

// run goes through the batches of a call.
func (e *Aggregation) run(c Call, write bool, each func(*transfer) error) (*transfer, error) {
	t := &transfer{Aggregation: e, Call: c, write: write, schedule: e.Plan.Schedule(c.Extent)}
	if err := t.shareBuffers(); err != nil {
		return t, err
	}
	if len(e.Plan.Aggregators) <= mostServersPerNode*c.Group.Nodes() {
		t.direct = c.Group.Direct()
	}
	t.whole, t.upcoming = shape.At(c.Extent.Lo, shape.Bytes(c.Extent.Hi-c.Extent.Lo)), t.schedule.First(c.View)
	for start := t.schedule.First(t.whole); start != plan.Done; {
		var err error
		if start, err = t.announce(start); err == nil && start != aborted {
			err = each(t)
		}
		if err != nil || start == aborted {
			return t, cmp.Or(err, t.failure)
		}
	}
	return t, t.failure
}

// endSize is the room, after an aggregator's buffers, for where the file ended in the read into each.
const endSize = 8

func (t *transfer) shareBuffers() (err error) {
	if t.window != nil {
		return nil
	}
	var size int64
	if t.self >= 0 {
		size = 2 * (t.half + endSize)
	}
	if t.window, err = t.Group.Share(int(size)); err == nil {
		t.window.Use = t.use()
	}
	return err
}

// buffer returns the one of an aggregator's buffers that a step uses. It must be within this rank's reach.
func (t *transfer) buffer(rank, step int) []byte {
	return t.window.Of(rank)[int64(step%2)*t.half:][:t.half]
}

// note tells the flight recorder which round this is.
func (t *transfer) note(step int) {
	if flight.On() {
		number, last := t.schedule.Number(t.batch.rounds[t.batch.steps[step]])
		flight.Phase(fmt.Sprintf("%s round %d of %d", t.Name, number, last))
	}
}

func (t *transfer) timeIO(start time.Time) { t.IO += time.Since(start) }
