// Package preview shows, with no I/O, what a collective write would do.
package preview

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/pfstest/pfstest/drivers"
	"github.com/pfstest/pfstest/internal/bench/task"
	"github.com/pfstest/pfstest/internal/engine/hints"
	"github.com/pfstest/pfstest/internal/engine/plan"
	"github.com/pfstest/pfstest/internal/engine/shape"
	"github.com/pfstest/pfstest/internal/words"
)

const (
	mostWindows = 1 << 26 // a few seconds' work
	// lustreStripe is the stripe size of a Lustre that nobody has tuned.
	lustreStripe = 1 << 20
)

// Job is an imagined write. The hints striping_factor, striping_unit and
// start_iodevice describe its file's layout.
type Job struct {
	task.Pattern
	Ranks, Nodes int
	Size         int64 // per rank
	BlockSize    int64
	Hints        map[string]string
}

// Preview is the plan of a Job.
type Preview struct {
	job        Job
	nodes      []int
	layout     drivers.Layout
	plan       *plan.Plan
	extent     shape.Extent
	aggregated bool
	rounds     int64
	ranges     [][]shape.Run // by aggregator
}

// New plans a job. Ranks fill the nodes in order, and have a core each.
func New(job Job) (*Preview, error) {
	switch {
	case job.Nodes < 1 || job.Nodes > job.Ranks:
		return nil, fmt.Errorf("cannot spread %d ranks over %d nodes", job.Ranks, job.Nodes)
	case job.BlockSize < 1 || job.BlockSize > 1<<30:
		return nil, errors.New("the block size must be from 1 byte to 1GiB")
	}
	settings, err := hints.Parse(job.Hints)
	if err = cmp.Or(err, job.Check(job.Size)); err != nil {
		return nil, err
	}
	p := &Preview{job: job, nodes: make([]int, job.Ranks)}
	if p.layout, err = layout(job.BlockSize, settings.Layout); err != nil {
		return nil, err
	}
	for rank := range p.nodes {
		p.nodes[rank] = rank * job.Nodes / job.Ranks
	}
	p.plan = plan.New(plan.Job{Nodes: p.nodes, Cores: job.Ranks, Layout: p.layout, Hints: settings})
	// Every pattern treats all ranks alike and leaves no gap, so three tell all.
	var outlines []plan.Outline
	for rank := range job.Ranks {
		if rank < 2 || rank == job.Ranks-1 {
			outlines = append(outlines, plan.OutlineOf(shape.View(job.View(rank, job.Ranks, job.Size)).File()))
		}
	}
	views := plan.Survey(outlines)
	if p.extent, p.aggregated = views.Extent, p.plan.Aggregates(true, views); !p.aggregated {
		return p, nil
	}
	return p, p.walk()
}

func layout(blockSize int64, r drivers.Request) (drivers.Layout, error) {
	l := drivers.Layout{BlockSize: blockSize}
	if r.StripeCount == drivers.AllOSTs {
		return l, errors.New("a plan asks no filesystem how many OSTs it has: give striping_factor as a number")
	}
	if r.StripeCount == 0 && r.StripeSize == 0 {
		return l, nil
	}
	l.StripeSize, l.StripeCount = cmp.Or(r.StripeSize, lustreStripe), cmp.Or(r.StripeCount, 1)
	first := cmp.Or(r.StartIndex, new(int))
	for i := range l.StripeCount {
		l.OSTs = append(l.OSTs, *first+i)
	}
	return l, nil
}

// walk goes through every round, as the ranks would.
func (p *Preview) walk() error {
	schedule, all := p.plan.Schedule(p.extent), shape.Bytes(p.extent.Hi)
	if _, p.rounds = schedule.Number(schedule.First(all)); p.rounds > mostWindows/int64(len(p.plan.Aggregators)) {
		return fmt.Errorf("%d rounds of %d aggregators are too many to list: give a smaller size or a larger cb_buffer_size", p.rounds, len(p.plan.Aggregators))
	}
	p.ranges = make([][]shape.Run, len(p.plan.Aggregators))
	growing, before := make([]shape.Extent, len(p.ranges)), make([]int64, len(p.ranges))
	finish := func(a int) {
		if e := growing[a]; e.Hi > e.Lo {
			p.ranges[a] = shape.Append(p.ranges[a], shape.Run{Off: e.Lo, Len: e.Hi - e.Lo, Count: 1, Pos: before[a]})
			before[a] += e.Hi - e.Lo
		}
	}
	for r := schedule.First(all); r != plan.Done; r = schedule.After(all, r) {
		for a, w := range schedule.Windows(r) {
			if w.Lo != growing[a].Hi {
				finish(a)
				growing[a].Lo = w.Lo
			}
			growing[a].Hi = w.Hi
		}
	}
	for a := range p.ranges {
		finish(a)
	}
	return nil
}

// Print writes the plan as a table.
func (p *Preview) Print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "pattern\t%v, %s in all\nranks\t%d\nnodes\t%d\nlayout\t%v\n", p.job.Pattern, words.Bytes(p.extent.Hi), p.job.Ranks, p.job.Nodes, p.layout)
	if !p.aggregated {
		fmt.Fprintln(w, "aggregators\tnone: each rank writes its own pieces; romio_cb_write=enable forces aggregation")
		return w.Flush()
	}
	fmt.Fprintf(w, "aggregators\t%d", len(p.ranges))
	if p.plan.Limit != "" {
		fmt.Fprint(w, ", fewer than cb_nodes: ", p.plan.Limit)
	}
	fmt.Fprintf(w, "\nrounds\t%d, of at most %s for each aggregator\n\nRANK\tNODE\tOSTS\tWRITES\n", p.rounds, words.Bytes(p.plan.Buffer))
	for a, rank := range p.plan.Aggregators {
		fmt.Fprintf(w, "%d\t%d\t%s\t%s\n", rank, p.nodes[rank], p.osts(p.ranges[a]), describe(p.ranges[a]))
	}
	return w.Flush()
}

// osts lists those that hold the ranges.
func (p *Preview) osts(ranges []shape.Run) string {
	count := int64(p.layout.StripeCount)
	holds := make([]bool, count)
	for _, r := range ranges {
		for i := range min(r.Count, count) { // later pieces repeat these stripes
			first, last := (r.Off+i*r.Stride)/p.layout.StripeSize, (r.Off+i*r.Stride+r.Len-1)/p.layout.StripeSize
			for stripe := first; stripe <= min(last, first+count); stripe++ {
				holds[stripe%count] = true
			}
		}
	}
	var osts []int
	for stripe, held := range holds {
		if held {
			osts = append(osts, p.layout.OSTs[stripe])
		}
	}
	return cmp.Or(words.Ranges(osts), "-")
}

func describe(ranges []shape.Run) string {
	const mostListed = 3
	var parts []string
	for _, r := range ranges[:min(len(ranges), mostListed)] {
		part := fmt.Sprintf("%s at %s", words.Bytes(r.Len), words.Bytes(r.Off))
		if r.Count > 1 {
			part = fmt.Sprintf("%d × %s, %s apart", r.Count, part, words.Bytes(r.Stride))
		}
		parts = append(parts, part)
	}
	if len(ranges) > mostListed {
		_, rest := shape.Bounds(ranges[mostListed:])
		parts = append(parts, "and "+words.Bytes(rest)+" more")
	}
	return cmp.Or(strings.Join(parts, "; "), "nothing")
}
