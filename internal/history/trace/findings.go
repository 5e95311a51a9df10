package trace

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/pfstest/pfstest/report"
)

// mostListed bounds the races, and the lines on what was not seen.
const mostListed = 10

type findings struct {
	needs   map[needKey]*need
	races   map[raceKey]*race
	pending []*pending
	trace   report.Trace
	clients map[client]bool
}

type client struct {
	node string
	peer bool
}

type needKey struct{ guarantee, doubt, sureWith string }

// need keeps the pair that shows it best.
type need struct {
	pair
	count           int64
	score           int
	locksOverlapped bool
}

type race struct {
	pair
	count int64
	doubt string
	lost  bool
	// reader is the use of a process that reads, which may yet turn out to poll.
	reader *use
}

// raceKey is the same for races that look alike to the program's author.
type raceKey struct {
	first, second [2]uint32 // the kind of call, and its site
	doubt         string
	lost          bool
	reader        *use
}

// pending is a race, or with a guarantee a need, that a later call may withdraw.
type pending struct {
	race
	guarantee string
	withdrawn bool
}

func (p *pending) withdraw() {
	if p != nil {
		p.withdrawn = true
	}
}

func (c *checker) pend(p pending) *pending {
	if len(c.pending) == cap(c.pending) {
		c.pending = slices.DeleteFunc(c.pending, func(old *pending) bool { return old.withdrawn })
		c.pending = slices.Grow(c.pending, len(c.pending)+1)
	}
	c.pending = append(c.pending, &p)
	return &p
}

func (c *checker) count(p *process, r *Record) {
	if c.trace.Calls++; p.calls == 0 || r.has(Peer) != p.usedPeer {
		c.clients[client{p.log.Node, r.has(Peer)}] = true
	}
	if p.calls == 0 {
		c.trace.Processes++
	}
	p.calls, p.usedPeer, c.trace.MPIIO = p.calls+1, r.has(Peer), c.trace.MPIIO || r.has(InMPI)
}

func (c *checker) use(capability string) {
	if !slices.Contains(c.trace.Uses, capability) {
		c.trace.Uses = append(c.trace.Uses, capability)
	}
}

func (c *checker) unseen(format string, args ...any) {
	if len(c.trace.Unseen) == mostListed {
		return
	} else if line := fmt.Sprintf(format, args...); !slices.Contains(c.trace.Unseen, line) {
		c.trace.Unseen = append(c.trace.Unseen, line)
	}
}

func (c *checker) crossed(p pair) bool {
	return c.by(p.first).log.Node != c.by(p.second).log.Node || c.record(p.first).has(Peer) != c.record(p.second).has(Peer)
}

func (c *checker) need(guarantee string, p pair) { c.needIf(needKey{guarantee: guarantee}, p) }

func (c *checker) needIf(key needKey, p pair) {
	n := c.needs[key]
	if n == nil {
		n = &need{score: -1}
		c.needs[key] = n
	}
	l, first, second := p.locks, c.record(p.first).Op, c.record(p.second).Op
	score := 0
	for _, tells := range [...]bool{
		c.crossed(p), p.broken != "", l[0] != nil && (l[0].rival == l[1] || l[1].rival == l[0]),
		first == Write && (second == Write || second == Read), (l[0] != nil) == (second == Write),
	} {
		if score *= 2; tells {
			score++
		}
	}
	if n.count++; score > n.score {
		n.pair, n.score = p, score
	}
}

func (c *checker) race(r race) {
	call := func(r ref) [2]uint32 { return [2]uint32{uint32(c.record(r).Op), c.record(r).Site} }
	if r.doubt == "" {
		r.doubt = c.mayBeOrdered(r.pair)
	}
	key := raceKey{call(r.first), call(r.second), r.doubt, r.lost, r.reader}
	if c.races[key] == nil {
		first := r
		first.count, c.races[key] = 0, &first
	}
	c.races[key].count += max(r.count, 1)
}

var ways = map[int64]string{
	byIPC:       "a socket, a signal or a queue, which the trace does not follow, may order them",
	byOtherFile: "a file outside the folder may order them",
	byMPI:       "a call of MPI that need not wait, or that the trace does not follow, may order them",
	byPipe:      "a pipe or a socket whose writer was not seen may order them",
	byMutex:     "a mutex may order them, by something in the memory that it guards",
	byPolling:   "the second had polled a file, which may order them",
}

// mayBeOrdered says how the first process may have woken another between the calls, or the second may have waited for one.
func (c *checker) mayBeOrdered(p pair) string {
	a, b := c.by(p.first), c.by(p.second)
	from, to := a.record(p.first).began()+int64(a.log.Offset)-c.skew, b.timeOf(b.record(p.second))+c.skew
	for ended := a; ended != nil && b.ref() == p.second; ended = ended.parent {
		if c.precedes(ended.reaped, b.here()) {
			return "the first had ended and been reaped, and the trace cannot show whether its parent would have waited"
		}
	}
	for _, signals := range [][]signal{a.gives, b.takes} {
		if i := sort.Search(len(signals), func(i int) bool { return signals[i].time >= from }); i < len(signals) && signals[i].time <= to {
			return cmp.Or(ways[signals[i].way], ways[byIPC])
		}
	}
	return ""
}

func (c *checker) result() *report.Trace {
	for _, p := range c.pending {
		switch {
		case p.withdrawn || c.cut(): // It may have looked again after the cut.
		case p.guarantee != "":
			c.need(p.guarantee, p.pair)
		default:
			c.race(p.race)
		}
	}
	t := &c.trace
	for _, key := range slices.SortedFunc(maps.Keys(c.needs), func(a, b needKey) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) }) {
		n := c.needs[key]
		if n.locksOverlapped {
			n.broken = "two clients held locks that exclude each other at the same time"
		}
		t.Needs = append(t.Needs, report.Need{Guarantee: key.guarantee, Pair: c.describe(n.pair, n.count), Doubt: key.doubt, SureWith: key.sureWith, Broken: n.broken})
	}
	for _, r := range c.listedRaces() {
		r.between = "nothing orders them"
		t.Races = append(t.Races, report.Race{Pair: c.describe(r.pair, r.count), Doubt: r.doubt, Lost: r.lost})
	}
	c.adviseOnFolders()
	for _, a := range c.advice {
		described := report.Advice{ID: a.id, Text: a.text, Count: a.count}
		for i, r := range a.calls {
			described.Calls = append(described.Calls, c.call(r, a.files[i]))
		}
		t.Advice = append(t.Advice, described)
	}
	for _, p := range c.processes {
		if t.Ranks = max(t.Ranks, p.rank+1); p.rank == 0 {
			t.FirstNode = p.log.Node
		}
	}
	slices.Sort(t.Uses)
	t.Clients = len(c.clients)
	return new(*t)
}

// listedRaces has those with no doubt first.
func (c *checker) listedRaces() []*race {
	found := slices.SortedFunc(maps.Values(c.races), func(a, b *race) int { return cmp.Or(cmp.Compare(a.second, b.second), cmp.Compare(a.first, b.first)) })
	c.races = map[raceKey]*race{}
	for _, r := range found {
		switch {
		case r.reader != nil && r.reader.polls:
			r.doubt = "the reader polls what the other is writing, which is right only if it checks what it reads, as HDF5's SWMR does"
		case r.doubt == "" && c.by(r.first).sharesMemory && c.by(r.second).sharesMemory:
			r.doubt = "they share memory, through which one could wait for the other"
		}
		r.reader = nil
		c.race(*r)
	}
	weight := func(r *race) string { return fmt.Sprint(r.doubt != "", !r.lost) }
	found = slices.SortedFunc(maps.Values(c.races), func(a, b *race) int {
		return cmp.Or(cmp.Compare(weight(a), weight(b)), cmp.Compare(a.second, b.second), cmp.Compare(a.first, b.first))
	})
	return found[:min(len(found), mostListed)]
}

func (c *checker) describe(p pair, count int64) report.Pair {
	between := p.between
	switch {
	case between != "":
	case p.part.to == 0:
	case p.Concurrent:
		between = "nothing orders them"
	case p.Flushed && !p.FlushedBeforeOpen:
		between = "the second comes after a sync or a close, with no open since"
	case !p.Flushed:
		between = "the second comes later, with no sync or close between"
	default:
		between = "the second comes " + p.Sync().String()
	}
	if l := p.locks[0]; l != nil && l.op == Flock {
		between = "each holds a flock on " + l.file.path
	} else if l != nil {
		between = "each holds a byte-range lock on " + l.file.path
	}
	return report.Pair{First: c.call(p.first, p.file), Second: c.call(p.second, p.file), Between: between, Count: count, Crossed: c.crossed(p)}
}

var callNames = map[Op]string{
	Read: "read", Write: "write", Truncate: "truncate", TruncatePath: "truncate", Grow: "fallocate", Size: "fstat", Sync: "fsync", Close: "close", Duplicate: "dup",
	RangeLock: "fcntl lock", OFDLock: "fcntl lock", Flock: "flock", Map: "mmap", Adopt: "open", Open: "open", Probe: "stat", Use: "lookup", Make: "mkdir",
	Remove: "unlink", Rename: "rename", Link: "link", List: "readdir",
}

func (c *checker) call(r ref, file string) report.Call {
	p := c.by(r)
	record, executable := p.record(r), p.programAt(r)
	call := report.Call{Name: callNames[record.Op], File: file, Process: fmt.Sprintf("%s (pid %d)", path.Base(executable), p.pid), Node: p.log.Node}
	if p.rank >= 0 {
		call.Process = fmt.Sprintf("rank %d (%s, pid %d)", p.rank, path.Base(executable), p.pid)
	}
	if record.Op >= Adopt {
		call.File = cmp.Or(strings.Replace(p.log.text(p.events[r-p.first]), "\x00", ", ", 1), ".")
	}
	switch {
	case record.Op == Read && record.B == 0:
		call.Outcome = fmt.Sprint("it found the end of the file at ", record.A)
	case record.Op == Read || record.Op == Write:
		call.Offset, call.Length = record.A, record.B
	case (record.Op == RangeLock || record.Op == OFDLock) && record.B != endless:
		call.Offset, call.Length = record.A, record.B-record.A
	case record.Op == Make && record.B != 0:
		call.Name = "symlink"
	case record.Op == Open && record.B&(Creates|Existed) == Creates:
		call.Name = "create"
	case record.Op == Open && record.B&Truncates != 0:
		call.Name = "open with O_TRUNC"
	}
	if transfers := record.Op == Read || record.Op == Write; record.has(Missing) && !transfers {
		call.Outcome = "it found no such file"
	} else if record.has(Taken) && !transfers {
		call.Outcome = "it was refused, as another had it"
	}
	if record.has(Peer) {
		call.Node += ", second mount"
	}
	if record.Site != 0 && c.Source != nil {
		call.Source = c.Source(executable, record.Site)
	}
	return call
}
