package group

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/hang/jitter"
	"github.com/pfstest/pfstest/internal/messaging/transport"
)

const exchangeCall = "exchange"

// Parcel is data, and the rank that it is for or from.
type Parcel struct {
	Rank int
	Data []byte
}

// reused is memory that lets a run of barriers or exchanges allocate nothing.
type reused struct {
	borrowing       bool
	borrowed        [][]byte // messages that go back to the transport
	tally, batch    []byte
	byNode, byChild [][]byte
	received        []Parcel
}

// borrow recycles what the last borrowing collective received, and starts another.
func (g *Group) borrow() {
	g.job.Recycle(g.reused.borrowed...)
	g.reused.borrowed, g.reused.borrowing = g.reused.borrowed[:0], true
}

func (g *Group) stopBorrowing() { g.reused.borrowing = false }

func (g *Group) receive(from int, tag uint64) (transport.Message, error) {
	message, err := g.job.Receive(from, tag)
	if err == nil && g.reused.borrowing {
		g.reused.borrowed = append(g.reused.borrowed, message.Data)
	}
	return message, err
}

// Exchange delivers parcels, and in the same step merges the ranks' votes.
// A node's parcels are merged at its leader, so at most one message goes from one
// node to another. That costs copies, so much data is better sent by Direct.
//
// The parcels come in the order of their senders, and are valid until the group's next collective.
func (g *Group) Exchange(send []Parcel, vote Vote) (received []Parcel, result Vote, err error) {
	return g.exchange(signature{call: exchangeCall}, send, vote)
}

// Continue records that the caller waits for what the last Exchange announced. To whoever diagnoses a hang, that is a part of it.
func (g *Group) Continue() flight.Op {
	return flight.BeginCollective(exchangeCall, g.label, g.id, g.seq)
}

// MeetOnNode is a barrier for the ranks that share memory with the caller. It
// continues the last Exchange, and leaves that one's parcels valid.
func (g *Group) MeetOnNode() (err error) {
	if len(g.tree.onNode) == 1 || !g.job.SharesMemoryWith(g.job.Rank) {
		return nil
	}
	jitter.Pause()
	op, parcels := g.Continue(), len(g.reused.borrowed)
	g.reused.borrowing = true
	if _, err = g.collect(g.tree.local, nil, nil); err == nil && g.tree.place > 0 {
		_, err = g.askParent(nil)
	}
	if err == nil {
		err = g.tell(nil, g.tree.local...)
	}
	g.stopBorrowing()
	g.job.Recycle(g.reused.borrowed[parcels:]...)
	g.reused.borrowed = g.reused.borrowed[:parcels]
	op.End(err)
	return err
}

// exchange passes batches along the tree. A batch is a vote, and then parcels with their addresses.
func (g *Group) exchange(sig signature, send []Parcel, vote Vote) (received []Parcel, result Vote, err error) {
	g.borrow()
	defer g.stopBorrowing()
	op, err := g.begin(sig)
	defer func() { op.End(err) }()
	if err != nil {
		return nil, result, err
	}
	batch := vote.appendTo(g.reused.batch[:0])
	for _, p := range send {
		batch = addressed{p.Rank, Parcel{g.rank, p.Data}}.appendTo(batch)
	}
	if batch, err = g.collect(g.tree.local, batch, mergeBatches); err != nil {
		return nil, result, err
	}
	switch g.reused.batch = batch; {
	case g.tree.place > 0:
		batch, err = g.askParent(batch)
	case len(g.tree.leaders) > 1:
		batch, err = g.exchangeBetweenNodes(batch)
	}
	if err != nil {
		return nil, result, err
	}
	received, err = g.handDown(batch)
	return received, voteOf(batch), err
}

func mergeBatches(sofar, child []byte) []byte {
	mergeVotes(sofar, child)
	return append(sofar, child[voteSize:]...)
}

// exchangeBetweenNodes turns a batch of what a node sends into one of what it receives.
func (g *Group) exchangeBetweenNodes(batch []byte) ([]byte, error) {
	t := &g.tree
	byNode, self := emptied(&g.reused.byNode, len(t.leaders), nil), t.leaderOf[g.Node(g.rank)]
	for p := range parcelsIn(batch[voteSize:]) {
		node := t.leaderOf[g.Node(p.to)]
		byNode[node] = p.appendTo(byNode[node])
	}
	batch = append(batch[:voteSize], byNode[self]...)
	result, err := g.deliver(t.leaders, self, t.remote, byNode, voteOf(batch), func(m transport.Message) { batch = append(batch, m.Data...) })
	g.reused.batch = result.appendTo(batch[:0])
	return batch, err
}

// handDown returns the caller's parcels, and passes on the others.
func (g *Group) handDown(batch []byte) ([]Parcel, error) {
	byChild, received := emptied(&g.reused.byChild, len(g.tree.local), batch[:voteSize]), g.reused.received[:0]
	for p := range parcelsIn(batch[voteSize:]) {
		if p.to == g.rank {
			received = append(received, p.Parcel)
		} else {
			child := g.tree.childTowards(p.to)
			byChild[child] = p.appendTo(byChild[child])
		}
	}
	for i, child := range g.tree.local {
		if err := g.tell(byChild[i], child); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(received, func(a, b Parcel) int { return a.Rank - b.Rank })
	g.reused.received = received
	return received, nil
}

// emptied readies so many buffers, each holding only a prefix.
func emptied(buffers *[][]byte, count int, prefix []byte) [][]byte {
	if *buffers == nil {
		*buffers = make([][]byte, count)
	}
	for i, buffer := range *buffers {
		(*buffers)[i] = append(buffer[:0], prefix...)
	}
	return *buffers
}

// addressed is a parcel on its way. Its Rank is the sender.
type addressed struct {
	to int
	Parcel
}

func (p addressed) appendTo(b []byte) []byte {
	for _, n := range [...]int{p.to, p.Rank, len(p.Data)} {
		b = binary.AppendUvarint(b, uint64(n))
	}
	return append(b, p.Data...)
}

// parcelsIn yields the parcels that appendTo has put one after another.
func parcelsIn(joined []byte) iter.Seq[addressed] {
	return func(yield func(addressed) bool) {
		for rest := joined; len(rest) > 0; {
			var head [3]int
			for i := range head {
				n, width := binary.Uvarint(rest)
				head[i], rest = int(n), rest[width:]
			}
			if !yield(addressed{head[0], Parcel{head[1], rest[:head[2]:head[2]]}}) {
				return
			}
			rest = rest[head[2]:]
		}
	}
}
