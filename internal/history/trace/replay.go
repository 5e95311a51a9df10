package trace

import (
	"container/heap"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/pfstest/pfstest/report"
)

// Options are what Check needs beside the logs.
type Options struct {
	// WentWrong says that the traced run failed, so that nothing shows the program to cope with what it met.
	WentWrong bool
	// Source gives the line of a site in an executable, or "".
	Source func(executable string, site uint32) string
}

type checker struct {
	Options
	processes []*process
	childOf   map[*Record]*process
	due       queue
	// ended has the processes whose lanes are free.
	ended []*process
	lanes int
	// skew is how far apart two logs' clocks may be. The replay stops at until, if a log ran out of room.
	skew, until int64
	// step counts the events that have been replayed.
	step int

	channels    map[channelKey]*channel
	otherEnd    map[channelKey]int64
	mailboxes   map[mailboxKey]mailbox
	collectives map[collectiveKey]*collective
	ranksSeen   map[mpiJob]int64

	root *node
	findings
	durability
}

// Check takes the log of the watch itself first. The result's Folder is left to the caller.
func Check(logs []*Log, o Options) *report.Trace {
	size := 0
	for _, l := range logs {
		size += len(l.Data)
	}
	if size > MostBytes { // The limit is for each job, and a command may run many.
		return &report.Trace{Unseen: []string{"any call, since the logs of all its jobs are too large to check: lower --trace-limit"}}
	}
	c := &checker{
		Options: o, childOf: map[*Record]*process{}, until: endless, root: &node{path: "."},
		channels: map[channelKey]*channel{}, otherEnd: map[channelKey]int64{},
		mailboxes: map[mailboxKey]mailbox{}, collectives: map[collectiveKey]*collective{}, ranksSeen: map[mpiJob]int64{},
		findings: findings{needs: map[needKey]*need{}, races: map[raceKey]*race{}, clients: map[client]bool{}},
	}
	c.read(logs)
	for _, p := range c.processes {
		if !p.forked {
			p.time = p.timeOf(p.log.record(p.events[0]))
			c.schedule(p)
		}
	}
	for len(c.due) > 0 && c.due[0].time <= c.until {
		c.advance(heap.Pop(&c.due).(*process))
	}
	for job, seen := range c.ranksSeen {
		if job.size > 0 && seen%job.size != 0 && !c.cut() {
			c.unseen("%d of a job's %d ranks: on several nodes, put pfstest watch-rank before the program", job.size-seen%job.size, job.size)
		}
	}
	return c.result()
}

func (c *checker) cut() bool { return c.until != endless }

func (c *checker) read(logs []*Log) {
	var roots []*process
	for _, l := range logs {
		begun := len(c.processes)
		if root := c.readLog(l); root == nil || l.record(root.events[0]).Op != Start {
			c.unseenProgram(strings.Join(l.Command[:min(len(l.Command), 1)], ""))
		} else {
			roots = append(roots, root)
		}
		if c.skew = max(c.skew, 2*int64(l.Skew)); l.Cut {
			var last int64
			for _, p := range c.processes[begun:] {
				last = max(last, p.timeOf(l.record(p.events[len(p.events)-1])))
			}
			c.until = min(c.until, last)
		}
	}
	launchers := slices.DeleteFunc(slices.Clone(c.processes), func(p *process) bool { return !p.watches })
	for _, root := range roots {
		c.findLauncher(root, launchers)
	}
	next := ref(1)
	for _, p := range c.processes {
		p.first, next = next, next+ref(len(p.events))+1
	}
}

// by is the process that made a call.
func (c *checker) by(r ref) *process {
	return c.processes[max(sort.Search(len(c.processes), func(i int) bool { return c.processes[i].first > r })-1, 0)]
}

func (c *checker) record(r ref) *Record { return c.by(r).record(r) }

// dueAt puts a change as early as it can have been, and an observation as late, so that no effect comes before its cause.
// A call on a name is both, so it is tried at its start, and again at its end if its result does not fit.
func (p *process) dueAt() int64 {
	if p.next == len(p.events) {
		last := p.time
		for _, rank := range p.ranks {
			last = max(last, rank.timeOf(rank.log.record(rank.events[len(rank.events)-1]))+1)
		}
		return last
	}
	switch r := p.current(); r.Op {
	case Forked, Start, Ready: // An exec closes descriptors long before the new program says so.
		return p.time
	case Adopt:
		if p.inherited != nil {
			return p.time
		}
	case Write, Truncate, Grow, Send, Fork, Spawn, Open, Probe, Use, Make, Remove, TruncatePath, Rename, Link:
		return max(p.time, r.began()+int64(p.log.Offset))
	case RangeLock, OFDLock, Flock:
		if r.has(Unlocks) {
			return max(p.time, r.began()+int64(p.log.Offset))
		}
	}
	return max(p.time, p.timeOf(p.current()))
}

func (c *checker) schedule(p *process) {
	p.time = p.dueAt()
	heap.Push(&c.due, p)
}

// advance replays a process's events until another's is due.
func (c *checker) advance(p *process) {
	if !p.started {
		c.begin(p)
	}
	for p.next < len(p.events) {
		r := p.current()
		if p.retried = !c.replay(p, r); p.retried {
			p.time = max(p.time, p.timeOf(r)) + c.skew + 1
		} else {
			p.next++
			p.time = p.dueAt()
		}
		if len(c.due) > 0 && c.due[0].time < p.time || p.time > c.until {
			heap.Push(&c.due, p)
			return
		}
	}
	c.end(p)
}

// replay reports false if the event must be put off.
func (c *checker) replay(p *process, r *Record) (done bool) {
	switch r.Op {
	case Forked, Fork, Spawn, Start, Ready, Exec, ExecFailed, Background, Wait, Unseen:
		c.onProcess(p, r)
	case Send, Receive, Pair, Semaphore, Unfollowed:
		c.onChannel(p, r)
	case MPIStart, MPISend, MPIReceive, Enter, Leave:
		return c.onMPI(p, r)
	case SyncAll:
		c.syncAll()
	case Unmap:
		p.unmap(r.A)
	default:
		return c.onCall(p, r)
	}
	return true
}

func (c *checker) onCall(p *process, r *Record) (done bool) {
	// Inside a collective routine of MPI-IO the library orders the calls, by messages that cannot be seen.
	routine := p.mpi.inFile
	if routine != nil {
		p.learn(routine.view())
	}
	if c.step++; r.Op < Start {
		c.onDescriptor(p, r)
	} else if !c.onName(p, r) {
		return false
	}
	if routine != nil {
		routine.learn(p.here())
	}
	if r.Op != Adopt && r.Op != Duplicate && (r.Op != Probe && r.Op != Use || r.A > 0) { // A launcher looks at its working folder.
		c.count(p, r)
	}
	return true
}

// overlapMargin is how long two locks must have been held at once for that to count as seen.
const overlapMargin = int64(time.Millisecond)

// queue has the process whose event is due first on top.
type queue []*process

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return q[i].time < q[j].time }
func (q queue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(p any)        { *q = append(*q, p.(*process)) }

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
