package twophase

import (
	"slices"

	"github.com/pfstest/pfstest/internal/engine/plan"
	"github.com/pfstest/pfstest/internal/engine/shape"
	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/messaging/group"
)

const (
	// batchRounds is the most rounds in a batch. Each has a bit of the vote, and anyAnswer has the next.
	batchRounds = 32
	anyAnswer   = 1 << batchRounds
	// A rank ends a batch early once its parcels pass this size, which bounds the memory that they take.
	batchBytes = 64 << 10
	// A share below leastDirect costs less in a parcel than in a message of its own,
	// and a view below leastConnected is not worth making connections for.
	leastDirect, leastConnected = 1 << 10, 64 << 10
)

// A route is the way by which a share passes between a rank and an aggregator.
type route byte

const (
	inPlace  route = iota // through the aggregator's buffer
	inParcel              // merged with the node's other parcels
	directly
)

// A share is what this rank has in one aggregator's window.
type share struct {
	round      int // in the batch
	aggregator int // its rank
	route      route
	base       int64 // of the window
	runs       []shape.Run
}

// batch is some consecutive rounds of a call.
type batch struct {
	rounds    []plan.Round
	steps     []int // the rounds in which some rank has data
	anyAnswer bool  // some rank reads a share that comes in a parcel

	shares  []share                     // this rank's, by round
	asked   [batchRounds][]group.Parcel // what this aggregator was told, by round and then by rank
	runs    []shape.Run                 // holds those of shares
	send    []group.Parcel
	out     []byte // holds the data of send
	servers []int
	clients []int
}

// aborted comes before every round, so one rank that votes for it stops all.
var aborted = plan.Round{Band: -1}

// announce tells the aggregators about a batch, and returns where the next starts. That
// is the first round which some rank has data in and has not described.
func (t *transfer) announce(start plan.Round) (next plan.Round, err error) {
	b := &t.batch
	b.rounds, b.shares, b.runs, b.send, b.out = b.rounds[:0], b.shares[:0], b.runs[:0], b.send[:0], b.out[:0]
	for r := start; r != plan.Done && len(b.rounds) < batchRounds; r = t.schedule.After(t.whole, r) {
		b.rounds = append(b.rounds, r)
	}
	var vote group.Vote
	if next = aborted; t.failure == nil {
		vote.Any = t.describe()
		next = t.upcoming
	}
	vote.Lowest = [2]int64{next.Band, next.Slice}
	received, vote, err := t.Group.Exchange(b.send, vote)
	if next = (plan.Round{Band: vote.Lowest[0], Slice: vote.Lowest[1]}); err != nil || next == aborted {
		return next, err
	}
	if end := slices.Index(b.rounds, next); end >= 0 { // some rank has ended the batch early
		if i := slices.IndexFunc(b.shares, func(s share) bool { return s.round >= end }); i >= 0 {
			t.upcoming, b.shares = b.rounds[b.shares[i].round], b.shares[:i]
		}
		b.rounds = b.rounds[:end]
	}
	b.steps, b.anyAnswer = b.steps[:0], vote.Any&anyAnswer != 0
	for round := range b.rounds {
		if b.asked[round] = b.asked[round][:0]; vote.Any>>round&1 == 1 {
			b.steps = append(b.steps, round)
		}
	}
	for _, parcel := range received {
		if round := int(parcel.Data[0]); round < len(b.rounds) {
			b.asked[round] = append(b.asked[round], parcel)
		}
	}
	t.connect()
	return next, nil
}

// describe lists this rank's shares, makes a parcel of each, and returns its bits of the vote.
func (t *transfer) describe() (bits uint64) {
	b := &t.batch
	var answers int64 // bytes that will come back in parcels
	for round, r := range b.rounds {
		if r != t.upcoming {
			continue
		}
		for aggregator, w := range t.schedule.Windows(r) {
			t.scratch = t.View.Window(t.scratch[:0], w.Lo, w.Hi)
			if len(t.scratch) == 0 {
				continue
			}
			b.runs = append(b.runs, t.scratch...)
			s := share{round: round, aggregator: t.Plan.Aggregators[aggregator], base: w.Lo, runs: b.runs[len(b.runs)-len(t.scratch):]}
			_, size := shape.Bounds(s.runs)
			if s.route = t.route(s.aggregator, size); s.route == inParcel && !t.write {
				bits, answers = bits|anyAnswer, answers+size
			}
			b.shares = append(b.shares, s)
			t.post(s)
		}
		flight.Tick()
		if bits, t.upcoming = bits|1<<round, t.schedule.After(t.View, r); int64(len(b.out))+answers > batchBytes {
			break
		}
	}
	return bits
}

func (t *transfer) route(aggregator int, size int64) route {
	switch {
	case t.window.Reaches(aggregator):
		return inPlace
	case t.direct == nil || size < leastDirect || t.View.Size < leastConnected:
		return inParcel
	}
	return directly
}

// post makes a share's parcel: its round, its route, its runs, and maybe its data.
func (t *transfer) post(s share) {
	b := &t.batch
	start := len(b.out)
	b.out = appendRuns(append(b.out, byte(s.round), byte(s.route)), s.base, s.runs)
	if s.route == inParcel && t.write {
		b.out = t.pack(b.out, s.runs)
	}
	b.send = append(b.send, group.Parcel{Rank: s.aggregator, Data: b.out[start:]})
}

// connect makes the direct connections that the batch needs.
func (t *transfer) connect() {
	b := &t.batch
	b.servers, b.clients = b.servers[:0], b.clients[:0]
	for _, s := range b.shares {
		if s.route == directly {
			b.servers = append(b.servers, s.aggregator)
		}
	}
	for _, round := range b.steps {
		for _, parcel := range b.asked[round] {
			if route(parcel.Data[1]) == directly {
				b.clients = append(b.clients, parcel.Rank)
			}
		}
	}
	if len(b.servers)+len(b.clients) > 0 {
		op := t.Group.Continue()
		t.direct.Connect(b.servers, b.clients)
		op.End(nil)
	}
}

// sharesIn returns this rank's shares in a step.
func (b *batch) sharesIn(step int) []share {
	byRound := func(s share, round int) int { return s.round - round }
	from, _ := slices.BinarySearchFunc(b.shares, b.steps[step], byRound)
	to, _ := slices.BinarySearchFunc(b.shares, b.steps[step]+1, byRound)
	return b.shares[from:to]
}

// visit calls fn for each of this rank's shares in a step. Ranks start at different
// aggregators, so that they seldom want the same connection.
func (t *transfer) visit(step int, fn func(share)) {
	shares := t.batch.sharesIn(step)
	for i := range shares {
		var op flight.Op
		s := shares[(i+t.Group.Rank())%len(shares)]
		if s.route == directly {
			op = t.Group.Continue()
		}
		fn(s)
		op.End(nil)
	}
}
