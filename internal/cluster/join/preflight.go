package join

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/jobs"
	"github.com/pfstest/pfstest/internal/cluster/link"
	"github.com/pfstest/pfstest/internal/cluster/relay"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/words"
)

// ofOurBuild returns the agents that have called in and run the same executable as we do.
func (r *arrivals) ofOurBuild() (members []*member, err error) {
	ours, err := build()
	if err != nil {
		return nil, err
	}
	var others []string
	for _, m := range r.byHost {
		switch {
		case m == nil:
		case m.Build == ours:
			members = append(members, m)
		default:
			others = append(others, m.name)
			m.conn.Close()
		}
	}
	if others != nil {
		why := fmt.Sprintf("node %s runs another build: its %s differs from this one", shortList(others), r.Executable)
		if r.MinNodes == 0 {
			return nil, errors.New(why)
		}
		r.leftOut = append(r.leftOut, Absence{Nodes: others, Why: why})
	}
	return members, nil
}

// listPeers leaves out addresses that several nodes have, such as a container bridge's.
func listPeers(members []*member, choice link.Choice) ([]wire.Peer, error) {
	owners := map[netip.Addr][]*member{}
	for _, m := range members {
		for _, a := range m.Addresses {
			if !slices.Contains(owners[a.IP], m) {
				owners[a.IP] = append(owners[a.IP], m)
			}
		}
	}
	peers := make([]wire.Peer, len(members))
	for i, m := range members {
		allowed := choice.Among(m.Addresses)
		if len(allowed) == 0 && choice != "" {
			return nil, fmt.Errorf("node %s has no address that --interface %s allows: it has %v", m.name, choice, m.Addresses)
		}
		own := slices.DeleteFunc(slices.Clone(allowed), func(a link.Address) bool { return len(owners[a.IP]) > 1 })
		if len(own) == 0 && len(allowed) > 0 {
			return nil, fmt.Errorf("node %s has no address of its own: other nodes have %v too", m.name, allowed)
		}
		peers[i] = wire.Peer{Name: m.name, Addresses: link.WithPort(own, m.Port)}
	}
	return peers, nil
}

// linksSampled bounds the links that one node tries.
const linksSampled = 16

// sample is every other node or, if there are many, an even sample that starts at the next one.
func sample(self, nodes int) []int {
	peers := make([]int, min(nodes-1, linksSampled))
	for i := range peers {
		peers[i] = (self + 1 + i*(nodes-1)/len(peers)) % nodes
	}
	return peers
}

// inTree is a node's parent and children, whose links every spec uses.
func inTree(self, nodes int) (peers []int) {
	for child, end := relay.Children(self, nodes); child < end; child++ {
		peers = append(peers, child)
	}
	if self > 0 {
		peers = append(peers, relay.Parent(self))
	}
	return peers
}

// linkUp has the agents connect to each other, and notes in the nodes how each is reached.
// A large run tries more than its tree only to find out which end of a failed link is at fault.
func linkUp(ctx context.Context, members []*member, nodes []*jobs.Node, choice link.Choice) error {
	peers, err := listPeers(members, choice)
	if err != nil {
		return err
	}
	for i, m := range members {
		nodes[i].Peer, nodes[i].Relayed = peers[i], i >= relay.Direct
		m.conn.Send(welcome{Self: i, Nodes: len(members), Name: m.name})
	}
	trials := []func(self, nodes int) []int{inTree, sample}
	if len(members)-1 <= linksSampled {
		trials = trials[1:]
	}
	var failures []string
	var reports []linkReport
	for _, chosen := range trials {
		if reports, err = checkLinks(ctx, members, peers, chosen); err != nil {
			return err
		}
		for _, report := range reports {
			failures = append(failures, report.Failures...)
		}
		if failures == nil {
			noteAddresses(members, nodes, reports)
			return nil
		}
	}
	why := failures[0]
	if others := len(slices.Compact(slices.Sorted(slices.Values(failures)))) - 1; others > 0 {
		why += "; " + words.Count(others, "other link") + " failed too"
	}
	return Absence{Nodes: cutOff(members, reports), Why: why}
}

// linksTimeout is more than an agent takes to give up on a link.
const linksTimeout = 30 * time.Second

func checkLinks(ctx context.Context, members []*member, peers []wire.Peer, chosen func(self, nodes int) []int) ([]linkReport, error) {
	ctx, cancel := link.WithTimeout(ctx, linksTimeout, nil)
	defer cancel()
	answers := make([]chan any, len(members))
	for i, m := range members {
		trial := linkCheck{Peers: wire.Peers{}}
		for _, peer := range chosen(i, len(members)) {
			trial.Peers[peer] = peers[peer]
		}
		answers[i] = make(chan any, 1)
		m.conn.Send(trial)
		go func() {
			message, _ := m.conn.Receive()
			answers[i] <- message
		}()
	}
	reports := make([]linkReport, len(members))
	for i, m := range members {
		var message any
		select {
		case message = <-answers[i]:
		case <-ctx.Done():
		}
		var ok bool
		if reports[i], ok = message.(linkReport); !ok {
			return nil, Absence{Nodes: []string{m.name}, Why: "node " + m.name + " called in, and then its agent stopped answering"}
		}
	}
	return reports, nil
}

func noteAddresses(members []*member, nodes []*jobs.Node, reports []linkReport) {
	for _, report := range reports {
		for peer, ip := range report.By {
			if at := slices.IndexFunc(members[peer].Addresses, func(a link.Address) bool { return a.IP == ip }); nodes[peer].Address == "" {
				nodes[peer].Address = members[peer].Addresses[at].String()
			}
		}
	}
}
