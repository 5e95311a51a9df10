package trace

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

type process struct {
	log *Log
	pid int32
	// events are its slots in the log, and first the ref of the first.
	events []uint32
	first  ref
	parent *process
	// forked says that its parent has a record of starting it. Otherwise it begins with what the parent knows at its first event.
	forked   bool
	forkedAt ref
	// background says that it ignores SIGINT, as a shell's background jobs do.
	background bool
	// command is what it ran under watch-rank, and ranks the processes that did so.
	command string
	watches bool
	// watchedBelow says that a child of its own had that command too, as the child of "timeout" would.
	watchedBelow bool
	ranks        []*process

	// next is the event that is due, at time. Retried says that it has been put off once.
	next           int
	time           int64
	retried        bool
	started, ended bool

	knowledge
	// origin is what it knew when it began to run its program.
	origin      stamp
	lane        int
	ticksBefore uint32
	children    map[int32]*process
	// collected is the ends of the children that it has reaped, but may not have been waiting for.
	collected knowledge
	// reaped is the wait of its parent's by which it was one of those.
	reaped ref

	rank     int
	programs []program
	// gives and takes are the times at which it may have woken another process, or waited for one, in a way that is not followed.
	gives, takes []signal
	sharesMemory bool

	descriptors, inherited map[int32]*descriptor
	mappings               map[int64]*mapping
	locks                  []heldLocks
	// calls counts those on the folder. missed says that an open of its own has found no file.
	calls  int64
	missed bool
	// usedPeer says which mount its last call went through.
	usedPeer bool
	mpi      mpiProcess
}

// signal is a time, and one of the ways that are not followed.
type signal struct{ time, way int64 }

func (p *process) mayHaveWaited(way int64) { p.takes = append(p.takes, signal{p.time, way}) }

// program is the executable that a process runs from an event on.
type program struct {
	from ref
	path string
}

func (p *process) record(r ref) *Record {
	return p.log.record(p.events[min(int(r-p.first), len(p.events)-1)])
}

func (p *process) current() *Record { return p.record(p.ref()) }
func (p *process) text() string     { return p.log.text(p.events[p.next]) }

func (p *process) programAt(r ref) string {
	for _, program := range slices.Backward(p.programs) {
		if program.from <= r {
			return program.path
		}
	}
	return ""
}

func (p *process) name() string { return path.Base(p.programAt(p.ref())) }

// readLog sorts a log's records by process. It returns the process that the log's command began as, or nil.
func (c *checker) readLog(l *Log) (root *process) {
	latest, forks := map[int32]*process{}, map[[2]int32][]uint32{}
	begun := len(c.processes)
	for slot, slots := uint32(0), len(l.Data)/RecordSize; int(slot) < slots; slot += uint32(l.record(slot).slots()) {
		r := l.record(slot)
		if r.Op == unwritten || r.Op > List || int(slot)+r.slots() > slots || r.Op >= Start && r.A < 0 {
			continue
		}
		p := latest[r.PID]
		if p == nil || r.Op == Forked || r.Op == Start && !p.executes() {
			p = &process{log: l, pid: r.PID, parent: latest[int32(r.B)], rank: -1}
			latest[r.PID], c.processes, root = p, append(c.processes, p), cmp.Or(root, p)
		}
		p.background = p.background || r.Op == Background
		if p.events = append(p.events, slot); r.Op == Fork || r.Op == Spawn {
			forks[[2]int32{r.PID, int32(r.B)}] = append(forks[[2]int32{r.PID, int32(r.B)}], slot)
		} else if r.Op == Start && r.has(Watches) {
			_, p.command, _ = strings.Cut(l.text(slot), "\x00")
			p.watches = true
		}
	}
	for _, p := range c.processes[begun:] {
		if p.parent == nil {
			continue
		}
		// A pid may be used again, so the fork is the last that began before the child did.
		for _, slot := range slices.Backward(forks[[2]int32{p.parent.pid, p.pid}]) {
			if p.forked = l.record(slot).began() <= l.record(p.events[0]).End; p.forked {
				c.childOf[l.record(slot)] = p
				break
			}
		}
	}
	return root
}

// executes reports whether an exec is under way, beside which other threads may have made a few calls.
func (p *process) executes() bool {
	for _, slot := range slices.Backward(p.events[max(len(p.events)-64, 0):]) {
		if op := p.log.record(slot).Op; op == Exec || op == ExecFailed || op == Start {
			return op == Exec
		}
	}
	return false
}

func (p *process) timeOf(r *Record) int64 { return r.End + int64(p.log.Offset) }

// findLauncher makes a watch-rank's command the child of the process that last started such a command.
func (c *checker) findLauncher(root *process, launchers []*process) {
	command := strings.Join(root.log.Command, "\x00") + "\x00"
	for _, p := range launchers {
		started := p.timeOf(p.log.record(p.events[0])) <= root.timeOf(root.log.record(root.events[0]))+int64(root.log.Skew)
		if p.log != root.log && started && (root.parent == nil || p.command == command || root.parent.command != command) {
			root.parent = p
		}
	}
	if root.parent != nil {
		root.parent.ranks = append(root.parent.ranks, root)
	}
}

// begin gives a process what it inherits, and a lane.
func (c *checker) begin(p *process) {
	p.started, p.descriptors, p.lane = true, map[int32]*descriptor{}, c.lanes
	if parent := p.parent; parent != nil && parent.started {
		p.learn(parent.here())
		p.forkedAt, p.origin = parent.ref(), parent.stamp()
		if parent.children == nil {
			parent.children = map[int32]*process{}
		}
		if parent.log == p.log {
			parent.children[p.pid], p.rank, p.sharesMemory = p, parent.rank, parent.sharesMemory
			p.programs = []program{{p.first, parent.programAt(parent.ref())}}
			c.inherit(p, parent)
		}
	}
	if i := slices.IndexFunc(c.ended, func(old *process) bool { return p.view().knows(old.lane, old.tick(old.ref())) }); i >= 0 {
		p.lane, p.ticksBefore = c.ended[i].lane, c.ended[i].tick(c.ended[i].ref())
		c.ended = slices.Delete(c.ended, i, i+1)
	} else {
		c.lanes++
	}
}

func (c *checker) end(p *process) {
	for _, rank := range p.ranks {
		if rank.started {
			p.learn(rank.here())
		}
	}
	if !p.isShell() { // A launcher ends when its ranks have.
		p.learn(p.collected.view())
	}
	c.closeAll(p, p.descriptors)
	p.unmapAll()
	if last := p.record(p.ref()); p.executes() && !last.has(Watches) && !c.cut() {
		c.unseenProgram(p.log.text(p.events[p.lastExec()]))
	} else if p.watches && p.ranks == nil && !p.watchedBelow {
		c.unseen("the ranks that %s was to start under watch-rank", p.name())
	}
	p.ended, p.descriptors, c.ended = true, nil, append(c.ended, p)
}

func (p *process) lastExec() int {
	i := len(p.events) - 1
	for p.log.record(p.events[i]).Op != Exec {
		i--
	}
	return i
}

func (c *checker) unseenProgram(name string) {
	c.unseen("%s, which is linked statically, is set-uid, or ran without $LD_PRELOAD", path.Base(name))
}

// startsElsewhere matches the programs that have others run on another node, or by a daemon.
var startsElsewhere = regexp.MustCompile(`^(ssh|rsh|pdsh|clush|srun|sbatch|qsub|qrsh|bsub|blaunch|flux|aprun|jsrun|docker|podman|kubectl|systemd-run)$`)

func (c *checker) onProcess(p *process, r *Record) {
	switch r.Op {
	case Fork, Spawn:
		if child := c.childOf[r]; child != nil {
			c.begin(child)
			child.time = p.time
			c.schedule(child)
		} else if r.Op == Spawn && !r.has(Watches) && !c.cut() {
			c.unseenProgram(p.text())
		}
	case Start:
		executable, _, _ := strings.Cut(p.text(), "\x00")
		p.programs, p.rank, p.sharesMemory = append(p.programs, program{p.ref(), executable}), int(r.FD), false
		p.origin = p.stamp()
		p.inherited, p.descriptors = p.descriptors, map[int32]*descriptor{}
		p.unmapAll()
		watched := false
		for q := p; q != nil; q = q.parent {
			watched = watched || q.watches && q.log == p.log
		}
		if startsElsewhere.MatchString(p.name()) && !watched {
			c.unseen("whatever %s started: put pfstest watch-rank before the program", p.name())
		}
	case Ready:
		c.closeAll(p, p.inherited)
		p.inherited = nil
	case Wait:
		p.wait(r)
	case Unseen:
		c.unseen("of %s, %s", p.name(), p.text())
	}
}
