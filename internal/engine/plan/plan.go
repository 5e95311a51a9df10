// Package plan decides which rank reads or writes which part of a file, and in
// which round. It does no I/O, and every rank computes the same answer.
package plan

import (
	"cmp"
	"fmt"
	"slices"
	"syscall"

	"github.com/pfstest/pfstest/drivers"
	"github.com/pfstest/pfstest/internal/engine/hints"
	"github.com/pfstest/pfstest/internal/engine/shape"
)

const (
	pageSize = 4096
	// A page cache takes data fastest while it is still in the processor's
	// cache; a filesystem with large blocks or stripes wants large requests.
	localBuffer    = 512 << 10
	networkBuffer  = 1 << 20 // a message between nodes costs more
	parallelBuffer = 16 << 20
	// More writers than this on one node only queue for the file's lock.
	mostPerNode = 8
)

// Job is what a plan is made from.
type Job struct {
	Nodes  []int // each rank's node, numbered from 0
	Cores  int   // on rank 0's node
	Layout drivers.Layout
	Hints  hints.Settings
}

// Plan is the part of the decision that holds for as long as a file is open.
type Plan struct {
	Aggregators []int  // their ranks
	Buffer      int64  // the most that one aggregator moves in a round
	Limit       string // why there are fewer aggregators than cb_nodes asks for

	// paged says that the file has neither stripes nor large blocks whose locks
	// ranks could contend for, and local that they also share one node.
	paged, local bool
	nodes        int
	hints        hints.Settings
	block        int64
	striped      []zone
}

// New chooses the aggregators and maps stripes to them.
func New(job Job) *Plan {
	h := job.Hints
	p := &Plan{block: cmp.Or(job.Layout.BlockSize, pageSize), nodes: slices.Max(job.Nodes) + 1, hints: h}
	_, striped := job.Layout.At(0)
	p.paged = !striped && p.block <= pageSize
	p.local = p.paged && p.nodes == 1
	switch {
	case h.BufferSize > 0:
		p.Buffer = h.BufferSize
	case p.local:
		p.Buffer = localBuffer
	case p.paged:
		p.Buffer = networkBuffer
	default:
		p.Buffer = max(parallelBuffer, p.block)
	}
	p.Aggregators, p.Limit = candidates(job)
	if striped {
		p.followStripes(job)
	}
	return p
}

// candidates lists the ranks that may aggregate, spread over the nodes: each
// node's first rank, then each node's second, and so on.
func candidates(job Job) (ranks []int, limit string) {
	nodes := slices.Max(job.Nodes) + 1
	perNode := job.Hints.PerNode
	switch {
	case perNode > 0:
	case job.Hints.Aggregators > 0:
		perNode = len(job.Nodes)
	case nodes == 1:
		perNode = min(max(1, job.Cores), mostPerNode)
	default:
		perNode = 1
	}
	seen, place := make([]int, nodes), make([]int, len(job.Nodes))
	for rank, node := range job.Nodes {
		if place[rank] = seen[node]; place[rank] < perNode {
			ranks = append(ranks, rank)
		}
		seen[node]++
	}
	slices.SortStableFunc(ranks, func(a, b int) int { return place[a] - place[b] })
	switch asked := job.Hints.Aggregators; {
	case asked == 0:
	case asked <= len(ranks):
		ranks = ranks[:asked]
	case len(ranks) < len(job.Nodes):
		limit = fmt.Sprintf("cb_config_list allows %d on each node", perNode)
	default:
		limit = fmt.Sprintf("there are only %d ranks", len(ranks))
	}
	return ranks, limit
}

// followStripes makes a zone of each component, and drops the aggregators that
// none of them has work for.
func (p *Plan) followStripes(job Job) {
	perOST := job.Hints.PerOST
	if perOST == 0 {
		perOST = 1
		if job.Hints.Aggregators > 0 {
			perOST = len(p.Aggregators)
		}
	}
	used := 1
	for start := int64(0); start < shape.None; {
		c, ok := job.Layout.At(start)
		if !ok {
			break
		}
		z := zone{start: start, end: c.End, unit: cmp.Or(c.StripeSize, p.block)}
		if c.End == drivers.EOF || c.End > shape.MaxOffset {
			z.end = shape.None
		}
		z.assign(targets(c, len(p.Aggregators)), len(p.Aggregators), perOST)
		used = max(used, slices.Max(z.owner)+1)
		if len(z.owner) == 1 { // one writer may as well take many stripes at once
			z.unit *= max(1, p.Buffer/z.unit)
		}
		p.striped, start = append(p.striped, z), z.end
	}
	if used < len(p.Aggregators) && job.Hints.Aggregators > 0 {
		p.Limit = "each OST gets the same number of writers"
		if job.Hints.PerOST > 0 {
			p.Limit += fmt.Sprintf(", at most %d", perOST)
		}
	}
	p.Aggregators = p.Aggregators[:used]
}

// targets numbers the distinct OSTs of a component from 0, and returns each
// stripe's number. A component with no objects yet is assumed to get one OST for each stripe.
func targets(c drivers.Component, unknown int) []int {
	count := len(c.OSTs)
	switch {
	case c.OnMDT:
		return []int{0}
	case count == 0 && c.StripeCount > 0:
		return identity(c.StripeCount)
	case count == 0:
		return identity(unknown)
	}
	numbers, stripes := map[int]int{}, make([]int, count)
	for i, ost := range c.OSTs {
		if _, ok := numbers[ost]; !ok {
			numbers[ost] = len(numbers)
		}
		stripes[i] = numbers[ost]
	}
	return stripes
}

func identity(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// Schedule cuts the range that one collective call touches into rounds.
func (p *Plan) Schedule(extent shape.Extent) *Schedule {
	s := &Schedule{extent: extent, width: p.Buffer}
	if page := int64(syscall.Getpagesize()); s.width > page {
		s.width -= s.width % page // keeps direct I/O aligned
	}
	rest := p.blocks(extent)
	if n := len(p.striped); n > 0 {
		rest.start, rest.origin = p.striped[n-1].end, 0
	}
	s.zones = append(slices.Clip(p.striped), rest)
	return s
}

// blocks assigns whole blocks to all aggregators in turn: a buffer's worth at
// a time, or less if that would leave some of them idle. Where blocks are only
// pages, each aggregator of several nodes gets one stretch instead. A node's ranks
// tend to hold neighbouring parts of the file, so more data stays off the network.
func (p *Plan) blocks(extent shape.Extent) zone {
	z := zone{end: shape.None, writers: int64(len(p.Aggregators)), unit: max(p.block, p.Buffer-p.Buffer%p.block)}
	origin := extent.Lo - extent.Lo%p.block
	share := roundUp(max(1, p.hints.MinDomain, (extent.Hi-origin+z.writers-1)/z.writers), p.block)
	switch {
	case p.hints.BlockSize > 0:
		z.unit = roundUp(p.hints.BlockSize, p.block)
	case share < z.unit, p.nodes > 1 && p.block <= pageSize:
		z.unit, z.origin = share, origin
	default:
		z.unit = max(z.unit, roundUp(p.hints.MinDomain, p.block))
	}
	return z
}

// BlockSize returns what cb_block_size comes to, or 0 where stripes decide.
func (p *Plan) BlockSize() int64 {
	if p.Striped() {
		return 0
	}
	return roundUp(p.hints.BlockSize, p.block)
}

func roundUp(n, unit int64) int64 { return (n + unit - 1) / unit * unit }

// Striped reports whether domains follow stripes.
func (p *Plan) Striped() bool { return len(p.striped) > 0 }
