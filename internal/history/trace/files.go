package trace

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// node is a file or a folder.
type node struct {
	// path is its latest name, and entry the entry of that.
	path  string
	entry *entry
	users []*use

	// writes has the last write or truncate of each byte, and reads the reads since then.
	writes spans[ref]
	reads  spans[*reader]
	// size is the least that it can be. resized is the last change of that, and written the last writes of two processes.
	size    int64
	resized ref
	written [2]ref
	// looks has the calls that have asked for the size since it last changed.
	looks *reader
	// seenByOther says that it is old, or that another process than its creator has found it. exposed says that it has been changed since, so that a cache may be stale.
	seenByOther, exposed bool
	creator              *process
	// writable has its descriptions that are open for writing, the oldest first.
	writable []*description
	// existed says that it is older than the trace, and removed is the call that took its name.
	existed bool
	removed ref
	// links counts its names beyond the first.
	links int

	mappings []*mapping
	locks    *fileLocks
	folder   *folder
}

// changed notes who may now have a stale cache of a file. A listing can fill one too, as NFS's READDIRPLUS does.
func (f *node) changed() {
	if e := f.entry; !f.seenByOther && e != nil {
		f.seenByOther = slices.ContainsFunc(e.parent.folder.listings, func(l *listing) bool { return l.by != f.creator && l.step > e.change.step })
	}
	f.exposed = f.seenByOther
}

// use is what one process has done to one file.
type use struct {
	by   *process
	file *node
	// closes and syncs hold the first of each after a write.
	closes, syncs         []ref
	lastWrite, firstClose ref
	// open counts its descriptors, and through is the description of its last write.
	open    int
	through *description
	// size is the last that it saw. overtaken says that another has changed what it had read, and polls that it then looked again.
	size             int64
	sawSize          bool
	overtaken, polls bool
	// listed says that it is among the unsynced.
	listed bool
}

func (f *node) useBy(p *process) *use {
	for _, u := range slices.Backward(f.users) {
		if u.by == p {
			return u
		}
	}
	f.users = append(f.users, &use{by: p, file: f})
	return f.users[len(f.users)-1]
}

// description is an open file, which a fork or a dup shares.
type description struct {
	file   *node
	opened stamp
	// beside is the oldest other that was open for writing when this one was opened, or nil.
	beside *description
	// descriptors counts them over all processes. replaces is the call by which it began to overwrite an older file.
	descriptors int
	replaces    ref
	advised     bool
}

type descriptor struct {
	*description
	use *use
}

func (c *checker) install(p *process, fd int32, d *description) {
	if old := p.descriptors[fd]; old != nil {
		c.close(p, old)
	}
	u := d.file.useBy(p)
	p.descriptors[fd], d.descriptors, u.open = &descriptor{d, u}, d.descriptors+1, u.open+1
}

func (c *checker) inherit(child, parent *process) {
	for fd, d := range parent.descriptors {
		c.install(child, fd, d.description)
	}
	child.hold(slices.DeleteFunc(slices.Clone(parent.held()), func(l *lock) bool { return l.op == RangeLock }))
}

// adopt takes a descriptor that a program began with, or whose open was not seen.
func (c *checker) adopt(p *process, r *Record) {
	path, deleted := strings.CutSuffix(p.text(), " (deleted)")
	e := c.walk(p, path, true)
	same := func(d *descriptor) bool { return d != nil && (deleted || d.file == e.file()) }
	if old := p.inherited[r.FD]; same(old) {
		p.descriptors[r.FD] = old
		delete(p.inherited, r.FD)
		return
	}
	for _, fd := range slices.Sorted(maps.Keys(p.inherited)) {
		if same(p.inherited[fd]) {
			c.install(p, r.FD, p.inherited[fd].description)
			return
		}
	}
	if !deleted {
		e.state = present
	}
	c.install(p, r.FD, &description{file: e.file(), opened: p.stamp()})
}

func (c *checker) close(p *process, d *descriptor) {
	u := d.use
	if u.lastWrite != 0 && (u.closes == nil || u.closes[len(u.closes)-1] < u.lastWrite) {
		u.closes = append(u.closes, p.ref())
	}
	u.firstClose = cmp.Or(u.firstClose, p.ref())
	u.open, d.descriptors = u.open-1, d.descriptors-1
	if i := slices.Index(d.file.writable, d.description); i >= 0 && d.descriptors == 0 {
		d.file.writable, d.beside = slices.Delete(d.file.writable, i, i+1), nil
	}
	c.releaseAtClose(p, d)
}

func (c *checker) closeAll(p *process, descriptors map[int32]*descriptor) {
	for _, d := range descriptors {
		c.close(p, d)
	}
}

func (c *checker) onDescriptor(p *process, r *Record) {
	fd := r.FD
	if r.Op == Duplicate {
		fd = int32(r.A)
	}
	d := p.descriptors[fd]
	if d == nil {
		return
	}
	if f := d.file; f.removed != 0 && r.Op != Close && c.by(f.removed) != p {
		c.need("unlinked-file", pair{first: f.removed, second: p.ref(), file: f.path})
	}
	switch r.Op {
	case Duplicate:
		c.install(p, r.FD, d.description)
	case Close:
		c.close(p, d)
		delete(p.descriptors, fd)
	case Read:
		c.readData(p, d, r)
	case Write:
		c.write(p, d, r)
	case Truncate:
		c.truncate(p, d, r.A)
	case Grow:
		c.resize(p, d, max(r.A, d.file.size))
	case Size:
		c.seeSize(p, d, r.A)
	case Sync:
		c.sync(p, d.use)
	case RangeLock, OFDLock, Flock:
		c.onLock(p, d, r)
	case Map:
		c.mapFile(p, d, r)
	}
}
