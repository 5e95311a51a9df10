package group

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/pfstest/pfstest/internal/messaging/transport"
	"github.com/pfstest/pfstest/internal/planted"
)

// Reduction is how Allreduce combines values.
type Reduction string

// The reductions.
const (
	Sum Reduction = "sum"
	Min Reduction = "min"
	Max Reduction = "max"
)

var reducers = map[Reduction]func(a, b int64) int64{
	Sum: func(a, b int64) int64 { return a + b },
	Min: func(a, b int64) int64 { return min(a, b) },
	Max: func(a, b int64) int64 { return max(a, b) },
}

// Barrier returns once every rank has entered it.
func (g *Group) Barrier() error {
	if planted.Bug("leaky-barrier") {
		return nil
	}
	g.borrow()
	defer g.stopBorrowing()
	_, err := g.sync(signature{call: "barrier"}, nil, nil)
	return err
}

// Bcast returns root's data on every rank.
func (g *Group) Bcast(root int, data []byte) ([]byte, error) {
	if g.rank != root {
		data = nil
	}
	data, err := g.sync(rooted("bcast", root), data, firstNonEmpty)
	return data, g.orBadRoot(err, root)
}

func firstNonEmpty(sofar, child []byte) []byte {
	if len(sofar) > 0 {
		return sofar
	}
	return child
}

// orBadRoot is checked after the exchange, so that one rank's bad root is a
// mismatch for all, and leaves no rank waiting.
func (g *Group) orBadRoot(err error, root int) error {
	if err == nil && (root < 0 || root >= g.Size()) {
		return fmt.Errorf("root %d is not among %d ranks", root, g.Size())
	}
	return err
}

// Allreduce combines values element by element. All ranks pass as many.
func (g *Group) Allreduce(how Reduction, values ...int64) ([]int64, error) {
	reduce := reducers[how]
	sig := signature{call: "allreduce", detail: fmt.Sprintf("%s of %d", how, len(values))}
	if reduce == nil {
		return nil, g.refuse(sig, fmt.Errorf("unknown reduction %q", how))
	}
	result, err := g.sync(sig, appendInts(nil, values), mergeInts(reduce))
	return parseInts(result), err
}

// refuse ends a call that has a bad argument. It passes the tree first, so that no other rank is left waiting.
func (g *Group) refuse(sig signature, reason error) error {
	_, err := g.sync(sig, nil, nil)
	return cmp.Or(err, reason)
}

func mergeInts(reduce func(a, b int64) int64) mergeFunc {
	return func(sofar, child []byte) []byte {
		for i := 0; i < len(sofar); i += 8 {
			a, b := binary.LittleEndian.Uint64(sofar[i:]), binary.LittleEndian.Uint64(child[i:])
			binary.LittleEndian.PutUint64(sofar[i:], uint64(reduce(int64(a), int64(b))))
		}
		return sofar
	}
}

// Allgather returns every rank's data, indexed by rank, on every rank.
func (g *Group) Allgather(data []byte) ([][]byte, error) { return g.allgather("allgather", data) }

func (g *Group) allgather(call string, data []byte) ([][]byte, error) {
	joined, err := g.sync(signature{call: call}, addressed{Parcel: Parcel{g.rank, data}}.appendTo(nil), concatenate)
	if err != nil {
		return nil, err
	}
	all := make([][]byte, g.Size())
	for p := range parcelsIn(joined) {
		all[p.Rank] = p.Data
	}
	return all, nil
}

// Summarise joins all ranks' data, in no promised order, and has the first rank
// summarise it. All get the summary, which spares each of them the whole.
func (g *Group) Summarise(data []byte, summarise func(all []byte) []byte) ([]byte, error) {
	return g.conclude(signature{call: "summarise"}, slices.Clip(data), concatenate, summarise)
}

func concatenate(sofar, child []byte) []byte { return append(sofar, child...) }

// Gather returns every rank's data, indexed by rank, on root, and nil elsewhere.
func (g *Group) Gather(root int, data []byte) (all [][]byte, err error) {
	var send []Parcel
	if g.orBadRoot(nil, root) == nil {
		send = []Parcel{{root, data}}
	}
	received, _, err := g.exchange(rooted("gather", root), send, Vote{})
	for _, p := range received {
		all = append(all, bytes.Clone(p.Data))
	}
	return all, g.orBadRoot(err, root)
}

// Alltoallv sends send[i] to rank i, and returns what each rank sent to the
// caller. An empty entry costs no message.
func (g *Group) Alltoallv(send [][]byte) ([][]byte, error) {
	if len(send) != g.Size() {
		sig := signature{call: "alltoallv", detail: fmt.Sprintf("%d entries", len(send))}
		return nil, g.refuse(sig, fmt.Errorf("alltoallv needs one entry for each of %d ranks, not %d", g.Size(), len(send)))
	}
	received, rankOf := make([][]byte, g.Size()), make(map[int]int, g.Size())
	for rank, member := range g.members {
		rankOf[member] = rank
	}
	received[g.rank] = send[g.rank]
	op, err := g.begin(signature{call: "alltoallv"})
	if err == nil {
		_, err = g.deliver(g.members, g.rank, g.tree.children, send, Vote{}, func(m transport.Message) { received[rankOf[m.From]] = m.Data })
	}
	if op.End(err); err != nil {
		return nil, err
	}
	return received, nil
}
