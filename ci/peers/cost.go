package main

import (
	"errors"
	"regexp"

	"github.com/prometheus/procfs"

	"github.com/pfstest/pfstest/internal/bench/task"
	"github.com/pfstest/pfstest/internal/engine/hints"
	"github.com/pfstest/pfstest/internal/engine/plan"
	"github.com/pfstest/pfstest/internal/engine/shape"
)

// cost is what a whole launch takes from the machine, start-up and checks included.
type cost struct {
	processor float64 // seconds
	network   float64 // bytes that left any node
}

// nodePort is the switch's end of a link in ci/nodes.
var nodePort = regexp.MustCompile(`^n\d+$`)

func spentSoFar() (c cost, err error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return c, err
	}
	stat, statErr := proc.Stat()
	busy := stat.CPUTotal
	c.processor = busy.User + busy.Nice + busy.System + busy.IRQ + busy.SoftIRQ
	devices, err := proc.NetDev()
	for name, device := range devices {
		if nodePort.MatchString(name) {
			c.network += float64(device.RxBytes)
		}
	}
	return c, errors.Join(statErr, err)
}

func costOf(launch func() error) (cost, error) {
	before, firstErr := spentSoFar()
	err := launch()
	after, secondErr := spentSoFar()
	return cost{after.processor - before.processor, after.network - before.network}, errors.Join(firstErr, err, secondErr)
}

func medianCost(costs []cost) cost {
	var processor, network []float64
	for _, c := range costs {
		processor, network = append(processor, c.processor), append(network, c.network)
	}
	return cost{task.Median(processor), task.Median(network)}
}

// leastTraffic is the bytes of one call that our plan gives to an aggregator on another node:
// a row for each node, of what it has for each other.
func (r race) leastTraffic() []int64 {
	job := plan.Job{}
	if r.aggregate {
		job.Hints.CollectiveWrite, job.Hints.CollectiveRead = hints.Enable, hints.Enable
	}
	var views []*shape.Node
	var outlines []plan.Outline
	for rank := range r.ranks {
		view := shape.View(r.View(rank, r.ranks, r.size)).File()
		job.Nodes, views, outlines = append(job.Nodes, rank/(r.ranks/r.nodes)), append(views, view), append(outlines, plan.OutlineOf(view))
	}
	p, all := plan.New(job), plan.Survey(outlines)
	schedule := p.Schedule(all.Extent)
	bytes := make([]int64, r.nodes*r.nodes)
	if !p.Aggregates(true, all) {
		return bytes
	}
	for rank, view := range views {
		for round := schedule.First(view); round != plan.Done; round = schedule.After(view, round) {
			for aggregator, w := range schedule.Windows(round) {
				if from, to := job.Nodes[rank], job.Nodes[p.Aggregators[aggregator]]; from != to {
					_, size := shape.Bounds(view.Window(nil, w.Lo, w.Hi))
					bytes[from*r.nodes+to] += size
				}
			}
		}
	}
	return bytes
}
