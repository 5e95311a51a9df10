package jobs

import (
	"slices"

	"github.com/pfstest/pfstest/internal/cluster/relay"
	"github.com/pfstest/pfstest/internal/cluster/wire"
)

// All here is called with the agents' lock held.

// hearDirectly has a node send its beats straight to the coordinator, for the rest of the run.
func (a *Agents) hearDirectly(index int) {
	node := a.Nodes[index]
	if !node.Relayed {
		return
	}
	node.Relayed, node.unheard = false, true
	for _, told := range []int{index, relay.Parent(index)} {
		a.Nodes[told].Conn.Send(wire.BeatDirectly{Node: index})
	}
	for _, job := range a.jobs {
		job.reporters = nil
	}
}

// hearChildrenDirectly keeps a silent node from hiding the nodes below it, or having them blamed.
func (a *Agents) hearChildrenDirectly(index int) {
	for child, end := relay.Children(index, len(a.Nodes)); child < end; child++ {
		a.hearDirectly(child)
	}
}

// findReporters lists the nodes from which the job's beats arrive: its own, or those that relay for them.
func (j *Job) findReporters() []int {
	if j.reporters != nil {
		return j.reporters
	}
	for _, index := range j.nodes {
		for j.agents.Nodes[index].Relayed {
			index = relay.Parent(index)
		}
		j.reporters = append(j.reporters, index)
	}
	slices.Sort(j.reporters)
	j.reporters = slices.Compact(j.reporters)
	return j.reporters
}
