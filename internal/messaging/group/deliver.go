package group

import (
	"encoding/binary"
	"slices"

	"github.com/pfstest/pfstest/internal/messaging/transport"
)

// Vote is what the ranks settle in an exchange.
type Vote struct {
	Lowest [2]int64 // compared element by element
	Any    uint64   // has each bit that some rank sets
}

const voteSize = 24

func (v Vote) appendTo(b []byte) []byte {
	return binary.LittleEndian.AppendUint64(appendInts(b, v.Lowest[:]), v.Any)
}

func voteOf(b []byte) Vote {
	return Vote{[2]int64{int64(binary.LittleEndian.Uint64(b)), int64(binary.LittleEndian.Uint64(b[8:]))}, binary.LittleEndian.Uint64(b[16:])}
}

// mergeVotes merges the votes with which two messages begin.
func mergeVotes(sofar, child []byte) {
	ours, theirs := voteOf(sofar), voteOf(child)
	if ours.Any |= theirs.Any; slices.Compare(theirs.Lowest[:], ours.Lowest[:]) < 0 {
		ours.Lowest = theirs.Lowest
	}
	ours.appendTo(sofar[:0])
}

// deliver sends send[i] straight to peers[i], unless it is empty or the caller's
// own, and passes what arrives to take. The peers are a tree through children.
func (g *Group) deliver(peers []int, self int, children []int, send [][]byte, vote Vote, take func(transport.Message)) (result Vote, err error) {
	// The tally is the vote and then, for each peer, whether it gets a message.
	// Summed over the peers, that tells each how many to expect.
	tally := vote.appendTo(g.reused.tally[:0])
	for to, data := range send {
		var sends uint64
		if len(data) > 0 && to != self {
			sends = 1
		}
		tally = binary.LittleEndian.AppendUint64(tally, sends)
	}
	g.reused.tally = tally
	if tally, err = g.upAndDown(children, tally, mergeTallies, nil); err != nil {
		return result, err
	}
	for step := 1; step < len(peers); step++ { // each starts after itself, to spread the load
		if to := (self + step) % len(peers); len(send[to]) > 0 {
			if err := g.job.Send(peers[to], g.id+dataTag, send[to]); err != nil {
				return result, err
			}
		}
	}
	for range binary.LittleEndian.Uint64(tally[voteSize+8*self:]) {
		message, err := g.receive(transport.Anyone, g.id+dataTag)
		if err != nil {
			return result, err
		}
		take(message)
	}
	return voteOf(tally), nil
}

func mergeTallies(sofar, child []byte) []byte {
	mergeVotes(sofar, child)
	mergeInts(reducers[Sum])(sofar[voteSize:], child[voteSize:])
	return sofar
}
