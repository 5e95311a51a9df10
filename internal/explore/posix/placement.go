package posix

import "slices"

// placement is the few ranks of the site that run a job. Their clients always relate
// in the same way, so a program means the same in every rotation.
type placement struct {
	// byClient lists the site's ranks on each client.
	byClient [][]int
	// clientOf numbers the client of each rank of a job.
	clientOf []int
	rotation int
}

func newPlacement(siteClientOf []int) placement {
	c := placement{byClient: make([][]int, slices.Max(siteClientOf)+1)}
	for rank, client := range siteClientOf {
		c.byClient[client] = append(c.byClient[client], rank)
	}
	// Two ranks share a client, and a third client takes part if there is one.
	c.clientOf = [][]int{{0, 0, 0, 0}, {0, 1, 0, 1}, {0, 1, 0, 2}}[min(len(c.byClient), 3)-1]
	c.clientOf = c.clientOf[:min(len(siteClientOf), len(c.clientOf))]
	return c
}

// ranks gives, for each rank of a job, a rank of the site whose node and mount it uses.
func (c placement) ranks() (ranks []int) {
	first := 0
	if len(c.byClient) > 2 {
		first = c.rotation
	}
	for _, client := range c.clientOf {
		ranks = append(ranks, c.byClient[(first+client)%len(c.byClient)][0])
	}
	return ranks
}
