package jobs

import (
	"maps"
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/relay"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/hang/diagnose"
	"github.com/pfstest/pfstest/internal/history/journal"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// Job is a set of fresh ranks running one task. One goroutine drives it, and must End it.
type Job struct {
	agents *Agents
	id     wire.JobID
	nodeOf []int
	nodes  []int // those with ranks of this job
	woken  chan struct{}
	clock  watchClock
	delay  time.Duration // the longest that a beat takes through the relays

	// Under the agents' lock.
	outcomes  map[int]wire.Outcome
	streams   map[int][]byte
	stopper   *wire.Done
	pulses    map[int]wire.Pulse
	answers   map[int]any
	server    *Server // takes the outcomes instead, if the job is a server's
	reporters []int   // nil until findReporters has been called again
}

// Start starts a task with a rank on each of the nodes listed. NewSpec drops the journals of earlier jobs.
func (a *Agents) Start(task wire.Task, nodeOf []int, newSpec bool) *Job {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.start(task, nodeOf, newSpec)
}

func (a *Agents) start(task wire.Task, nodeOf []int, newSpec bool) *Job {
	a.newest++
	j := &Job{
		agents: a, id: a.newest, nodeOf: nodeOf, nodes: slices.Compact(slices.Sorted(slices.Values(nodeOf))),
		woken: make(chan struct{}, 1), outcomes: map[int]wire.Outcome{}, streams: map[int][]byte{}, pulses: map[int]wire.Pulse{}, answers: map[int]any{},
	}
	a.jobs[j.id] = j
	layout := wire.Layout{NodeOf: wire.NewTable(nodeOf), Kind: a.transport, Wait: a.wait}
	for _, index := range j.nodes {
		node := a.Nodes[index]
		if len(j.nodes) > 1 {
			layout.Elsewhere = node.Elsewhere
		}
		if node.Relayed {
			j.delay = relay.Delay(index) // the last is the deepest
		}
		node.Conn.Send(wire.Start{Job: j.id, Node: index, Layout: layout, Task: task, NewSpec: newSpec, Env: a.Env, Device: node.Device})
	}
	return j
}

func (j *Job) wake() {
	select {
	case j.woken <- struct{}{}:
	default:
	}
}

func (j *Job) record(done wire.Done) {
	if j.server != nil {
		j.server.receive(done.Outcome)
		return
	}
	j.outcomes[done.Rank] = done.Outcome
	if done.Outcome.EndsJob() && j.stopper == nil {
		j.stopper = &done
	}
	j.wake()
}

// Resume gives paused ranks more work. The job's time starts again.
func (j *Job) Resume(inputs map[int]wire.Input) {
	j.agents.mu.Lock()
	defer j.agents.mu.Unlock()
	j.clock.elapsed = 0
	byNode := map[int]map[int]wire.Input{}
	for rank, input := range inputs {
		index := j.nodeOf[rank]
		if byNode[index] == nil {
			byNode[index] = map[int]wire.Input{}
		}
		byNode[index][rank] = input
		delete(j.outcomes, rank)
	}
	for index, inputs := range byNode {
		j.agents.Nodes[index].Conn.Send(wire.Round{Job: j.id, Inputs: inputs})
	}
}

// Outcomes holds the outcome of each rank that has had one.
func (j *Job) Outcomes() map[int]wire.Outcome {
	j.agents.mu.Lock()
	defer j.agents.mu.Unlock()
	return maps.Clone(j.outcomes)
}

// TakeStreams returns, by rank, what has been streamed since the last call. It may follow End.
func (j *Job) TakeStreams() map[int][]byte {
	j.agents.mu.Lock()
	defer j.agents.mu.Unlock()
	streams := j.streams
	j.streams = map[int][]byte{}
	return streams
}

// Stopper is the first rank whose outcome ended the job, once Watch has returned RankStopped.
func (j *Job) Stopper() wire.Done { return *j.stopper }

// Stopped is Stopper for a job that may have none.
func (j *Job) Stopped() (stopper wire.Done, stopped bool) {
	j.agents.mu.Lock()
	defer j.agents.mu.Unlock()
	if j.stopper == nil {
		return stopper, false
	}
	return *j.stopper, true
}

// Size is the number of ranks.
func (j *Job) Size() int { return len(j.nodeOf) }

// Node is the index of the node that a rank runs on.
func (j *Job) Node(rank int) int { return j.nodeOf[rank] }

// NodeName is where a rank runs.
func (j *Job) NodeName(rank int) string { return j.agents.Nodes[j.nodeOf[rank]].Name }

// answerTimeout bounds the wait for an agent. It is reached only by one that is
// starved, or has stopped since its last beat.
const answerTimeout = 15 * time.Second

// ask sends a request to the job's nodes, and returns the answers of those that give one.
func ask[Answer any](j *Job, request any) map[int]Answer {
	a := j.agents
	a.mu.Lock()
	defer a.mu.Unlock()
	clear(j.answers)
	for _, index := range j.nodes {
		a.Nodes[index].Conn.Send(request)
	}
	answers, waited := map[int]Answer{}, time.Duration(0)
	for _, index := range j.nodes {
		answer, ok := j.answers[index].(Answer)
		for ; !ok && a.Nodes[index].lost == ""; answer, ok = j.answers[index].(Answer) {
			if waited >= answerTimeout {
				a.lose(index, "its agent stopped answering")
				break
			}
			a.mu.Unlock()
			select {
			case <-j.woken:
			case <-time.After(wire.BeatInterval):
				waited += wire.BeatInterval // counted, not read from a clock that runs on while we are paused
			}
			a.mu.Lock()
		}
		if ok {
			answers[index] = answer
		}
	}
	return answers
}

// Inspect gathers the evidence about every rank.
func (j *Job) Inspect() diagnose.Scene {
	scene := diagnose.Scene{Still: j.clock.still, BadLinks: j.clock.badLinks, Ranks: make([]diagnose.RankState, len(j.nodeOf))}
	for _, answer := range ask[wire.Inspected](j, wire.Inspect{Job: j.id}) {
		for _, state := range answer.Ranks {
			scene.Ranks[state.Rank] = state
		}
	}
	j.agents.mu.Lock()
	defer j.agents.mu.Unlock()
	for rank, index := range j.nodeOf {
		r, node := &scene.Ranks[rank], j.agents.Nodes[index]
		r.Rank, r.Node, r.NodeLost, r.NodeFollowed = rank, node.Name, node.lost, node.followed
	}
	scene.Mismatched = j.stopper != nil && j.stopper.Outcome.Ending == wire.Mismatched
	return scene
}

// Audit asks the ranks' journals about a wrong byte or size. It reports false if a node did not answer.
func (j *Job) Audit(query journal.Query) ([]journal.Answer, bool) {
	var all []journal.Answer
	answers := ask[wire.Audited](j, wire.Audit{Job: j.id, Query: query})
	for _, index := range j.nodes {
		all = append(all, answers[index].Answers...)
	}
	return all, len(answers) == len(j.nodes)
}

// End kills the ranks that are left. It returns those that outlived SIGKILL, and what the ranks printed.
func (j *Job) End(mountSilent bool) (survivors []report.Survivors, printed []report.Output) {
	answers := ask[wire.Ended](j, wire.End{Job: j.id, MountSilent: mountSilent})
	for _, index := range j.nodes {
		if pids := answers[index].Abandoned; len(pids) > 0 {
			survivors = append(survivors, report.Survivors{Node: j.agents.Nodes[index].Name, PIDs: words.Ranges(pids)})
		}
		printed = append(printed, answers[index].Output...)
	}
	j.agents.mu.Lock()
	defer j.agents.mu.Unlock()
	delete(j.agents.jobs, j.id)
	return survivors, printed
}
