package trace

import (
	"slices"
	"sort"
)

// lock is a range that is held, or was.
type lock struct {
	extent
	file *node
	// owner is a process, or for all but a RangeLock a description.
	owner     any
	taken     ref
	op        Op
	exclusive bool
	// contended says that only the lock kept it apart from another's. rival is one that was granted while it was held.
	contended bool
	rival     *lock
}

func (l *lock) guarantee() string {
	if l.op == Flock {
		return "flock"
	}
	return "range-locks"
}

func (l *lock) meets(other *lock) bool {
	return l.file == other.file && (l.op == Flock) == (other.op == Flock) && l.from < other.to && other.from < l.to
}

func (l *lock) excludes(other *lock) bool {
	return l.meets(other) && l.owner != other.owner && (l.exclusive || other.exclusive)
}

// excluding prefers byte-range locks on the file itself, since those refresh its data.
func excluding(first, second []*lock, file *node) (found [2]*lock) {
	for _, a := range first {
		for _, b := range second {
			if a.excludes(b) && (found[0] == nil || a.file == file && a.op != Flock && (found[0].file != file || found[0].op == Flock || a.to-a.from > found[0].to-found[0].from)) {
				found = [2]*lock{a, b}
			}
		}
	}
	return found
}

// heldLocks are a process's from an event on.
type heldLocks struct {
	from  ref
	locks []*lock
}

func (p *process) held() []*lock { return p.heldAt(p.ref()) }

func (p *process) heldAt(r ref) []*lock {
	if i := sort.Search(len(p.locks), func(i int) bool { return p.locks[i].from > r }); i > 0 {
		return p.locks[i-1].locks
	}
	return nil
}

func (p *process) hold(locks []*lock) {
	if len(locks) == 0 {
		locks = nil
	}
	if !slices.Equal(locks, p.held()) {
		p.locks = append(p.locks, heldLocks{p.ref(), locks})
	}
}

type fileLocks struct {
	held []*lock
	// released has what the next holder of each range learns: first for byte-range locks, then for flock.
	released [2]spans[*release]
}

func (f *fileLocks) releases(l *lock) *spans[*release] {
	if l.op == Flock {
		return &f.released[1]
	}
	return &f.released[0]
}

// release has the end of the last exclusive lock, and of the shared ones since. Each names the call that took the lock.
type release struct{ exclusive, shared handOver }

type handOver struct {
	stamp
	taken ref
}

func (c *checker) onLock(p *process, d *descriptor, r *Record) {
	f := d.file
	if f.locks == nil {
		f.locks = &fileLocks{}
	}
	l := &lock{extent: extent{r.A, r.B}, file: f, owner: d.description, taken: p.ref(), op: r.Op, exclusive: r.has(Exclusive)}
	if r.Op == RangeLock {
		l.owner = p
	}
	if r.Op == Flock {
		c.use("flock")
	} else {
		c.use("byte-range-locks")
	}
	if !r.has(Taken) {
		c.release(p, l)
	}
	if r.has(Unlocks) {
		return
	}
	with := func(other ref) pair {
		return pair{first: other, second: p.ref(), file: f.path, between: "only the lock keeps the two apart"}
	}
	for _, other := range f.locks.held {
		if holder := c.by(other.taken); other.excludes(l) && holder != p {
			c.need(l.guarantee(), with(other.taken))
			if other.contended, l.contended = true, true; !r.has(Taken) { // It was meant to wait.
				other.rival = l
				p.learn(holder.here())
			}
		}
	}
	if r.has(Taken) {
		return
	}
	for _, last := range f.locks.releases(l).within(l.from, l.to) {
		if last == nil {
			continue
		}
		excluded := []handOver{last.shared, last.exclusive}
		if !l.exclusive {
			excluded = excluded[1:]
		}
		for _, h := range excluded {
			switch {
			case h.taken == 0 || c.by(h.taken) == p:
			case !p.here().knows(h.lane, h.tick):
				l.contended = true
				c.need(l.guarantee(), with(h.taken))
			case r.Op == Flock && r.has(NoWait):
				c.need("hdf5-locking", pair{first: h.taken, second: p.ref(), file: f.path, between: "the second does not wait, so the first must be gone at once"})
			}
			p.learn(h.stamp)
		}
	}
	f.locks.held = append(f.locks.held, l)
	p.hold(append(slices.Clip(p.held()), l))
}

// release frees what an owner holds of a range.
func (c *checker) release(p *process, of *lock) {
	locks := of.file.locks
	isOwn := func(l *lock) bool { return l.owner == of.owner && l.meets(of) }
	var rest []*lock
	for _, l := range locks.held {
		if !isOwn(l) {
			continue
		}
		c.handOver(p, l, extent{max(l.from, of.from), min(l.to, of.to)})
		c.checkOverlap(p, l)
		for _, part := range []extent{{l.from, of.from}, {of.to, l.to}} {
			if left := *l; part.from < part.to {
				left.extent, left.rival = part, nil
				rest = append(rest, &left)
			}
		}
	}
	locks.held = append(slices.DeleteFunc(locks.held, isOwn), rest...)
	if slices.ContainsFunc(p.held(), isOwn) {
		p.hold(append(slices.DeleteFunc(slices.Clone(p.held()), isOwn), rest...))
	}
}

func (c *checker) handOver(p *process, l *lock, part extent) {
	released := l.file.locks.releases(l)
	if l.exclusive {
		released.set(part.from, part.to, &release{exclusive: handOver{p.stamp(), l.taken}})
		return
	}
	changed := map[extent]*release{}
	for part, last := range released.within(part.from, part.to) {
		next := release{shared: handOver{p.stamp(), l.taken}}
		if last != nil {
			all := knowledge{clock: next.shared.clock, stamped: true}
			all.learn(last.shared.stamp)
			next.exclusive, next.shared.clock = last.exclusive, all.clock
		}
		changed[part] = &next
	}
	for part, next := range changed {
		released.set(part.from, part.to, next)
	}
}

// checkOverlap is for a lock that is being freed. One client's kernel keeps its own locks apart.
func (c *checker) checkOverlap(p *process, l *lock) {
	if l.rival == nil {
		return
	}
	granted, freed := c.by(l.rival.taken).timeOf(c.record(l.rival.taken)), p.current().began()+int64(p.log.Offset)
	both := pair{first: l.taken, second: l.rival.taken, file: l.file.path}
	if freed-granted > overlapMargin+c.skew && c.crossed(both) {
		c.needs[needKey{guarantee: l.guarantee()}].locksOverlapped = true
	}
}

func (c *checker) releaseAtClose(p *process, d *descriptor) {
	if d.file.locks == nil {
		return
	}
	all := extent{0, endless}
	c.release(p, &lock{extent: all, file: d.file, owner: p, op: RangeLock})
	if d.descriptors == 0 {
		c.release(p, &lock{extent: all, file: d.file, owner: d.description, op: OFDLock})
		c.release(p, &lock{extent: all, file: d.file, owner: d.description, op: Flock})
	} else if d.use.open == 0 && p.held() != nil { // Another process keeps them.
		p.hold(slices.DeleteFunc(slices.Clone(p.held()), func(l *lock) bool { return l.owner == d.description }))
	}
}
