// Package transport carries messages between ranks. Inside a node they go
// through shared memory or, when asked, loopback TCP. What is bound for another
// node goes to the node's Router, so connections grow with nodes, not ranks.
package transport

import "slices"

// Kind is how ranks of one node reach each other.
type Kind string

// The kinds of transport.
const (
	SharedMemory Kind = "shm"
	TCP          Kind = "tcp"
)

// WaitMethod is how a rank waits for a message.
type WaitMethod string

// The wait methods.
const (
	Futex WaitMethod = "futex" // spin briefly, then sleep until woken
	Poll  WaitMethod = "poll"  // look, sleep a little, look again
	Spin  WaitMethod = "spin"  // never sleep, as MPI libraries do
)

// MaxRanksPerNode bounds the bitmap in each inbox.
const MaxRanksPerNode = 4096

// FanOutOverNodes is how many children a node has in the tree of nodes. Collectives
// and the agents' beats follow the same tree, and so need the same few links.
const FanOutOverNodes = 8

// Config is the same for every rank of a node.
type Config struct {
	NodeOf []int // the node of each rank
	Kind   Kind
	Wait   WaitMethod
	// Elsewhere counts the ranks of other nodes that use the same cores, as containers do.
	Elsewhere int
	// Goroutines says that the ranks share one process.
	Goroutines bool
}

// RanksOn lists a node's ranks in order.
func (c Config) RanksOn(node int) []int {
	var ranks []int
	for rank, n := range c.NodeOf {
		if n == node {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

// inboxOf finds a rank among a node's ranks. Any other rank is reached through
// the router's inbox, which comes last.
func inboxOf(local []int, rank int) int {
	if i, found := slices.BinarySearch(local, rank); found {
		return i
	}
	return len(local)
}

// MaxRanks is the most that a run may have, over all nodes.
const MaxRanks = 65536
