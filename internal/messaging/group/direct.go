package group

import (
	"encoding/binary"
	"slices"

	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/messaging/transport"
)

// Vote is a value of which an exchange finds the lowest among the ranks. It is compared element by element.
type Vote [2]int64

const voteSize = 16

func voteOf(b []byte) Vote {
	return Vote{int64(binary.LittleEndian.Uint64(b)), int64(binary.LittleEndian.Uint64(b[8:]))}
}

// keepLowerVote compares the votes with which two messages begin.
func keepLowerVote(sofar, child []byte) {
	if ours, theirs := voteOf(sofar), voteOf(child); slices.Compare(theirs[:], ours[:]) < 0 {
		copy(sofar, child[:voteSize])
	}
}

// deliver sends send[i] straight to peers[i], unless it is empty or the caller's
// own, and passes what arrives to take. The peers are a tree through children.
func (g *Group) deliver(peers []int, self int, children []int, send [][]byte, vote Vote, take func(transport.Message)) (lowest Vote, err error) {
	// The tally is the vote and then, for each peer, whether it gets a message.
	// Summed over the peers, that tells each how many to expect.
	tally := appendInts(g.reused.tally[:0], vote[:])
	for to, data := range send {
		var sends uint64
		if len(data) > 0 && to != self {
			sends = 1
		}
		tally = binary.LittleEndian.AppendUint64(tally, sends)
	}
	g.reused.tally = tally
	if tally, err = g.upAndDown(children, tally, mergeTallies, nil); err != nil {
		return lowest, err
	}
	for step := 1; step < len(peers); step++ { // each starts after itself, to spread the load
		if to := (self + step) % len(peers); len(send[to]) > 0 {
			if err := g.job.Send(peers[to], g.id+directTag, send[to]); err != nil {
				return lowest, err
			}
		}
	}
	for range binary.LittleEndian.Uint64(tally[voteSize+8*self:]) {
		message, err := g.receive(transport.Anyone, g.id+directTag)
		if err != nil {
			return lowest, err
		}
		take(message)
	}
	return voteOf(tally), nil
}

func mergeTallies(sofar, child []byte) []byte {
	keepLowerVote(sofar, child)
	mergeInts(reducers[Sum])(sofar[voteSize:], child[voteSize:])
	return sofar
}

// Send starts data on its way to a rank that shares no memory with the caller, and
// does not wait for that rank. A parcel of an Exchange must tell it to Receive.
func (g *Group) Send(rank int, data []byte) error {
	return g.job.Send(g.members[rank], g.id+pairTag, data)
}

// Receive passes the next data that a rank gave to Send to use, which must not keep it.
func (g *Group) Receive(rank int, use func(data []byte)) error {
	// To whoever diagnoses a hang, the wait is part of the exchange that announced the data.
	op := flight.BeginCollective(exchangeCall, g.label, g.id, g.seq)
	message, err := g.job.Receive(g.members[rank], g.id+pairTag)
	if op.End(err); err == nil {
		use(message.Data)
		g.job.Recycle(message.Data)
	}
	return err
}
