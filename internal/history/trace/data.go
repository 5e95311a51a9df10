package trace

import (
	"fmt"
	"slices"

	"github.com/pfstest/pfstest/internal/history"
)

// pageSize is the smallest that Linux has.
const pageSize = 4096

// reader is a list of reads, the latest first.
type reader struct {
	read   ref
	length uint32
	rest   *reader
}

func (c *checker) readData(p *process, d *descriptor, r *Record) {
	f, u, to := d.file, d.use, r.A+r.B
	if r.has(Short) { // It has seen that there is no next byte.
		c.seeEnd(p, d, to)
		to++
	}
	if u.overtaken && u.lastWrite == 0 {
		u.polls = true
		p.mayHaveWaited(byPolling)
	}
	c.meetMappings(p, f, false)
	for part, w := range f.writes.within(r.A, to) {
		c.afterWrite(p, d, w, part)
	}
	type list struct {
		extent
		*reader
	}
	lists := make([]list, 0, 4)
	for part, earlier := range f.reads.within(r.A, to) {
		lists = append(lists, list{part, earlier})
	}
	var alone *reader
	for _, l := range lists {
		if rest := c.stillReading(p, l.reader, len(f.users)); rest != nil {
			f.reads.set(l.from, l.to, &reader{p.ref(), rest.length + 1, rest})
			continue
		} else if alone == nil {
			alone = &reader{read: p.ref(), length: 1}
		}
		f.reads.set(l.from, l.to, alone)
	}
}

// stillReading drops reads that a process's new one stands for. It keeps the list to about two for each process.
func (c *checker) stillReading(p *process, list *reader, processes int) *reader {
	for list != nil && c.precedes(list.read, p.here()) {
		list = list.rest
	}
	if list == nil || int(list.length) <= 2*processes {
		return list
	}
	var latest *reader
	seen := map[*process]bool{p: true}
	for ; list != nil; list = list.rest {
		if by := c.by(list.read); !seen[by] {
			seen[by], latest = true, &reader{list.read, uint32(len(seen)), latest}
		}
	}
	return latest
}

func (c *checker) write(p *process, d *descriptor, r *Record) {
	f, from, to := d.file, r.A, r.A+r.B
	if r.B == 0 {
		return
	}
	if c.meetMappings(p, f, true); from == 0 && d.replaces == 0 && p.held() == nil && c.hasOlderStart(d) {
		d.replaces = p.ref()
	}
	c.overwrites(p, d)
	other := f.written[0]
	if c.by(other) == p {
		other = f.written[1]
	}
	if other != 0 && c.by(other) != p {
		c.besideWrite(p, d, other, "shared-file")
		if neighbour := c.inSamePage(p, f, extent{from, to}); neighbour != 0 {
			c.besideWrite(p, d, neighbour, "shared-page")
		}
	}
	if c.change(p, d, extent{from, to}); to > f.size {
		c.resize(p, d, to)
	}
	if r.has(Synced) {
		c.sync(p, d.use)
	}
}

// inSamePage finds another process's write beside a range, and prefers one that is not known to have come before. It looks
// at a few on each side. Where a page has more, one of them has met the others.
func (c *checker) inSamePage(p *process, f *node, own extent) (found ref) {
	const few = 6
	start, end := own.from/pageSize*pageSize, (own.to+pageSize-1)/pageSize*pageSize
	for _, side := range [...]extent{{max(own.from-1, start), own.from}, {own.to, end}, {start, own.from}} {
		looked := 0
		for _, w := range f.writes.within(side.from, side.to) {
			if w != 0 && c.by(w) != p && c.record(w).Op == Write {
				if found = max(found, w); !c.precedes(w, p.here()) {
					return w
				}
			}
			if looked++; looked == few {
				break
			}
		}
	}
	return found
}

// hasOlderStart reports that a file's first byte was there before it was opened.
func (c *checker) hasOlderStart(d *descriptor) bool {
	for _, w := range d.file.writes.within(0, 1) {
		if w != 0 {
			return c.record(w).Op == Write && c.precedes(w, d.opened)
		}
	}
	return d.file.existed
}

func (c *checker) truncate(p *process, d *descriptor, size int64) {
	if f := d.file; size == 0 && (f.size > 0 || f.existed) && p.held() == nil {
		d.replaces = p.ref()
	}
	c.meetMappings(p, d.file, true)
	c.change(p, d, extent{size, endless})
	if size != d.file.size || d.file.existed {
		c.resize(p, d, size)
	}
}

func (c *checker) resize(p *process, d *descriptor, size int64) {
	f := d.file
	for ; f.looks != nil; f.looks = f.looks.rest {
		if !c.precedes(f.looks.read, p.here()) {
			c.unorderedSize(c.pairOn(d, f.looks.read, p, extent{0, 1}))
		}
	}
	f.size, f.resized, d.use.lastWrite = size, p.ref(), p.ref()
	f.changed()
}

// change replaces a range, by a write or a truncate.
func (c *checker) change(p *process, d *descriptor, all extent) {
	f, anyRead := d.file, false
	for part, w := range f.writes.within(all.from, all.to) {
		c.afterWrite(p, d, w, part)
	}
	for part, list := range f.reads.within(all.from, all.to) {
		for anyRead = anyRead || list != nil; list != nil; list = list.rest {
			if !c.precedes(list.read, p.here()) {
				c.unordered(c.pairOn(d, list.read, p, part), f.useBy(c.by(list.read)))
			}
		}
	}
	if f.writes.set(all.from, all.to, p.ref()); anyRead {
		f.reads.set(all.from, all.to, nil)
	}
	f.changed()
	if d.use.lastWrite, d.use.through = p.ref(), d.description; all.to == endless {
		return
	} else if f.written[0] != 0 && c.by(f.written[0]) != p {
		f.written[1] = f.written[0]
	}
	f.written[0] = p.ref()
	c.dirty(d.use)
}

// afterWrite judges an access to bytes that an earlier call has changed.
func (c *checker) afterWrite(p *process, d *descriptor, w ref, part extent) {
	if w == 0 || c.by(w) == p {
		return
	}
	earlier, now, both := c.record(w), p.current(), c.pairOn(d, w, p, part)
	cuts, reader := earlier.Op != Write, d.use
	if now.Op != Read {
		reader = nil
	}
	switch madeIt := earlier.Op == Open && earlier.B&Existed == 0; {
	case cuts && now.Op != Write && now.Op != Read: // Two truncates leave the same hole in either order.
	case madeIt && (now.Op == Read || !both.Concurrent): // It cut off nothing.
	case !cuts && now.Op == Write && earlier.has(Appends) && now.has(Appends):
	case !cuts && both.oneClient && earlier.has(AtPosition) && now.has(AtPosition): // The kernel keeps them apart, but their offsets were read too late.
	case now.Op == Read && now.has(Earlier) && !c.precedes(w, p.origin):
		c.unseen("when %s loaded %s", p.name(), d.file.path)
	case both.Concurrent && !c.unordered(both, reader):
	case cuts && now.Op == Write:
		c.require("size-at-once", both)
	default:
		if c.require("write-at-once", both); earlier.has(Direct) || now.has(Direct) {
			c.need("direct-io", both)
		}
	}
}

// besideWrite judges a write to other bytes of a file, or of a page, than an earlier one's.
func (c *checker) besideWrite(p *process, d *descriptor, w ref, guarantee string) {
	if p.current().has(Appends) {
		guarantee = "append"
	}
	c.require(guarantee, c.pairOn(d, w, p, extent{p.current().A, p.current().A + p.current().B}))
}

// seeSize takes a descriptor with no description for a look by name.
func (c *checker) seeSize(p *process, d *descriptor, size int64) {
	u := d.use
	if u.sawSize && u.size != size && u.lastWrite == 0 && !c.precedes(d.file.resized, p.here()) {
		u.polls = true
		p.mayHaveWaited(byPolling)
	}
	u.size, u.sawSize = size, true
	c.seeEnd(p, d, size)
	look := &reader{p.ref(), 1, c.stillReading(p, d.file.looks, len(d.file.users))}
	if d.file.looks = look; look.rest != nil {
		look.length += look.rest.length
	}
}

// unorderedSize is never sure of a race, since most programs ask for sizes that they do not use.
func (c *checker) unorderedSize(p pair) {
	if p.locks[0] != nil {
		c.require("size-at-once", p)
	} else {
		c.race(race{pair: p, doubt: "the program may not use the size that it asks for"})
	}
}

// seeEnd judges a look at the size, or a read that met the end, against the last change of that.
func (c *checker) seeEnd(p *process, d *descriptor, size int64) {
	f, now := d.file, p.current()
	if f.resized == 0 || c.by(f.resized) == p {
		return
	}
	both := c.pairOn(d, f.resized, p, extent{0, 1})
	if both.Concurrent {
		if now.Op != Read { // A read races by the bytes that it missed.
			c.unorderedSize(both)
		}
		return
	}
	if size < f.size && (now.Op == Size || now.Op == Read && now.B == 0) {
		both.broken = fmt.Sprintf("the second found the file's end at %d, though the first had put it at %d", size, f.size)
	}
	if now.Op == Read {
		c.require("write-at-once", both)
	} else {
		c.require("size-at-once", both)
	}
}

// pairOn describes an earlier access and the current one.
func (c *checker) pairOn(d *descriptor, earlier ref, p *process, part extent) pair {
	by := c.by(earlier)
	u := d.file.useBy(by)
	both := pair{first: earlier, second: p.ref(), file: d.file.path, part: part, oneClient: u.through == d.description, exposed: d.file.exposed}
	both.Concurrent = !c.precedes(earlier, p.here())
	closed, synced := firstFrom(u.closes, earlier), firstFrom(u.syncs, earlier)
	both.Closed = c.precedes(closed, d.opened)
	both.keptOpen = both.Closed && d.beside != nil && d.beside != u.through && !c.precedes(closed, d.beside.opened)
	both.FlushedBeforeOpen = both.Closed || c.precedes(synced, d.opened)
	both.Flushed = both.FlushedBeforeOpen || c.precedes(closed, p.here()) || c.precedes(synced, p.here())
	both.locks = excluding(by.heldAt(earlier), p.held(), d.file)
	return both
}

func firstFrom(sorted []ref, from ref) ref {
	if i, _ := slices.BinarySearch(sorted, from); i < len(sorted) {
		return sorted[i]
	}
	return 0
}

// pair is two calls, and what lies between them.
type pair struct {
	first, second ref
	file          string
	part          extent
	history.Between
	// locks are two that the calls were made under, and that exclude each other.
	locks [2]*lock
	// oneClient says that both went through one open file, which two clients cannot share.
	oneClient bool
	// keptOpen says that a writer has had the file open since before the close. NFS then keeps what that client has cached.
	keptOpen bool
	// exposed says that the file is not new to the second process's client.
	exposed bool
	broken  string
	// between, if set, replaces the words of Between.
	between string
}

// require takes the guarantee that a pair would need with nothing between its calls, and notes the one that it does need.
func (c *checker) require(bare string, p pair) {
	if p.oneClient {
		return
	}
	l := p.locks
	if l[0] != nil && (l[0].contended || l[1].contended) {
		c.need(l[0].guarantee(), p)
	}
	inMPI := c.record(p.first).has(InMPI) && c.record(p.second).has(InMPI)
	if inMPI {
		c.need("mpi-io", p)
	}
	covers := func(l *lock) bool { return l.from <= p.part.from && p.part.to <= l.to }
	switch refreshes := l[0] != nil && l[0].op != Flock && l[0].file.path == p.file; {
	case inMPI && (p.Flushed || bare == "shared-file" || bare == "shared-page" || c.record(p.first).Op == Truncate):
	case p.Closed && !p.exposed:
		c.need("new-file", p)
	case p.Closed && !p.keptOpen:
		c.need("write-after-close", p)
	case refreshes && covers(l[0]) && covers(l[1]):
		c.need("range-locks", p)
	case refreshes:
		c.needIf(needKey{"range-locks", "the locks are on other bytes of the file than these", bare}, p)
	case p.keptOpen:
		c.needIf(needKey{"write-after-close", "another descriptor stayed open for writing", bare}, p)
	case p.FlushedBeforeOpen:
		c.needIf(needKey{"write-after-close", "the writer synced, but did not close", bare}, p)
	default:
		c.need(bare, p)
	}
}

// unordered notes a race on data, unless locks keep the calls apart. It reports whether the program may still be right.
func (c *checker) unordered(p pair, reader *use) (mayBeRight bool) {
	if p.locks[0] != nil {
		return true
	}
	first, second := c.record(p.first), c.record(p.second)
	r := race{pair: p, reader: reader, lost: first.Op == Read || second.Op == Read && c.by(p.first).timeOf(first) > c.by(p.second).timeOf(second)}
	read := second
	if first.Op == Read {
		read, reader.overtaken = first, true
	}
	switch {
	case first.has(InMPI) && c.by(p.first).mpi.sieves || second.has(InMPI) && c.by(p.second).mpi.sieves:
		r.doubt = "MPI-IO may touch more bytes than the program asks for"
	case read.Op == Read && read.A < p.part.from && read.B <= 128<<10 && !coversStart(read, first, second):
		r.doubt = "the read may only have filled a buffer with those bytes"
	}
	c.race(r)
	return r.doubt != "" || reader != nil && reader.polls
}

func coversStart(read *Record, calls ...*Record) bool {
	return slices.ContainsFunc(calls, func(w *Record) bool { return w.Op == Write && w.A <= read.A })
}
