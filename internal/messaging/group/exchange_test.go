package group

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/pfstest/pfstest/internal/messaging/transport"
)

// exchangeWithAll also sends a second parcel to the first rank, which must come after the first.
func exchangeWithAll(g *Group) error {
	label := func(from, to int) []byte { return fmt.Append(nil, from, " to ", to) }
	var send, want []Parcel
	for other := range g.Size() {
		send, want = append(send, Parcel{other, label(g.Rank(), other)}), append(want, Parcel{other, label(other, g.Rank())})
		if g.Rank() == 0 {
			want = append(want, Parcel{other, nil})
		}
	}
	got, lowest, err := g.Exchange(append(send, Parcel{0, nil}), Vote{[2]int64{1, int64(-g.Rank())}, 1 << min(g.Rank(), 1)})
	if err != nil || lowest != (Vote{[2]int64{1, int64(1 - g.Size())}, 1<<min(g.Size(), 2) - 1}) || len(got) != len(want) {
		return fmt.Errorf("%d parcels, the vote %v, and %w", len(got), lowest, err)
	}
	for i, p := range got {
		if p.Rank != want[i].Rank || !bytes.Equal(p.Data, want[i].Data) {
			return fmt.Errorf("parcel %d is %q from %d", i, p.Data, p.Rank)
		}
	}
	return nil
}

func TestExchangeDeliversEveryParcelInOrder(t *testing.T) {
	everyLayout(t, func(g *Group) error {
		reversed, err := g.Split(0, -g.Rank())
		for _, each := range []*Group{g, reversed, g} {
			if err == nil {
				err = exchangeWithAll(each)
			}
		}
		return err
	})
}

func TestFramesBetweenNodesDoNotGrowWithRanks(t *testing.T) {
	const nodes = 10 // more than one level of the tree
	for _, perNode := range []int{1, 19} {
		config := transport.Config{NodeOf: make([]int, nodes*perNode)}
		for rank := range config.NodeOf {
			config.NodeOf[rank] = rank % nodes
		}
		var traffic Traffic
		if err := RunCounting(config, &traffic, exchangeWithAll); err != nil {
			t.Fatal(err)
		}
		// One for each pair, and each link of the tree twice for the tally and twice for leaving.
		if want := int64(nodes*(nodes-1) + 4*(nodes-1)); traffic.Frames.Load() > want {
			t.Errorf("%d frames with %d ranks a node, want at most %d", traffic.Frames.Load(), perNode, want)
		}
	}
}
