package posix

import (
	"slices"

	"github.com/pfstest/pfstest/internal/history/program"
)

// fewRanks is how many all but the programs of crowds have.
const fewRanks = 4

// placement is the ranks of the site that run a job. Their clients always relate
// in the same way, so a program means the same in every rotation.
type placement struct {
	// byClient lists the site's ranks on each client.
	byClient [][]int
	// clientOf numbers the client of each rank of a job.
	clientOf []int
	// on holds the site's client that stands for each of those.
	on []int
}

func newPlacement(siteClientOf []int, ranks int) placement {
	c := placement{byClient: make([][]int, slices.Max(siteClientOf)+1)}
	for rank, client := range siteClientOf {
		c.byClient[client] = append(c.byClient[client], rank)
	}
	// Two ranks share a client, and a third client takes part if there is one.
	c.clientOf = [][]int{{0, 0, 0, 0}, {0, 1, 0, 1}, {0, 1, 0, 2}}[min(len(c.byClient), 3)-1]
	for rank := fewRanks; rank < program.MaxRanks; rank++ {
		c.clientOf = append(c.clientOf, rank%len(c.byClient))
	}
	c.clientOf = c.clientOf[:min(ranks, len(c.clientOf))]
	for client := range slices.Max(c.clientOf) + 1 {
		c.on = append(c.on, client)
	}
	return c
}

// rotate moves on to other clients, if the site has more than two.
func (c placement) rotate() {
	for i := 0; i < len(c.on) && len(c.byClient) > 2; i++ {
		c.on[i] = (c.on[i] + 1) % len(c.byClient)
	}
}

// ranks gives, for each rank of a job, a rank of the site whose node and mount it uses.
func (c placement) ranks() (ranks []int) {
	for _, client := range c.clientOf {
		ranks = append(ranks, c.byClient[c.on[client]][0])
	}
	return ranks
}

// used lists the job's clients that have steps in a program.
func (c placement) used(p program.Program) (clients []int) {
	for _, rank := range program.Ranks(p.Steps) {
		clients = append(clients, c.clientOf[rank])
	}
	return slices.Compact(slices.Sorted(slices.Values(clients)))
}

// Clients numbers the site's clients that a program runs on.
func (e *Runner) Clients(p program.Program) (clients []int) {
	for _, client := range e.placement.used(p) {
		clients = append(clients, e.placement.on[client])
	}
	return clients
}

// Place has it run on others.
func (e *Runner) Place(p program.Program, clients []int) (undo func()) {
	before := slices.Clone(e.placement.on)
	for i, client := range e.placement.used(p) {
		e.placement.on[client] = clients[i]
	}
	return func() { e.placement.on = before }
}
