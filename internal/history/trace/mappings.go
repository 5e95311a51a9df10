package trace

import "slices"

// mapping stands for the whole file, since no load or store through it is seen. One of each kind for a process is enough.
type mapping struct {
	// ended is 0 while it is mapped, and count is how often that is.
	made, ended ref
	count       int
	writable    bool
}

const mappingMayMiss = "what is loaded through a mapping is not seen"

func (c *checker) mapFile(p *process, d *descriptor, r *Record) {
	f, writable := d.file, r.B&Writable != 0
	c.use("mmap")
	c.meetMappings(p, f, writable)
	for _, u := range f.users {
		if u.by == p {
			continue
		} else if writable && (u.open > 0 || !c.precedes(u.firstClose, p.here())) {
			c.unseen("stores to a mapping of %s", f.path)
		}
		if u.lastWrite == 0 {
			continue
		}
		both := c.pairOn(d, u.lastWrite, p, extent{0, endless})
		if c.require("write-at-once", both); both.Concurrent && both.locks[0] == nil {
			c.race(race{pair: both, doubt: mappingMayMiss})
		}
	}
	i := slices.IndexFunc(f.mappings, func(old *mapping) bool {
		return old.writable == writable && (c.by(old.made) == p || c.precedes(old.ended, p.here()))
	})
	if i < 0 {
		f.mappings, i = append(f.mappings, &mapping{writable: writable}), len(f.mappings)
	}
	if p.mappings == nil {
		p.mappings = map[int64]*mapping{}
	}
	m := f.mappings[i]
	m.made, m.ended, m.count, p.mappings[r.A] = p.ref(), 0, m.count+1, m
}

// meetMappings is for any access to a file's data.
func (c *checker) meetMappings(p *process, f *node, changes bool) {
	for _, m := range f.mappings {
		other := c.by(m.made)
		if other == p || !m.writable && (!changes || c.precedes(m.ended, p.here())) {
			continue
		}
		both := pair{first: m.made, second: p.ref(), file: f.path}
		if c.need("mapped-io", both); m.ended == 0 {
			c.need("write-at-once", both)
			p.sharesMemory, other.sharesMemory = true, true
		}
		if m.writable || p.current().Op == Map {
			c.unseen("stores to a mapping of %s", f.path)
		} else {
			c.unseen("loads from a mapping of %s", f.path)
		}
	}
}

func (p *process) unmap(address int64) {
	if m := p.mappings[address]; m != nil {
		delete(p.mappings, address)
		if m.count--; m.count == 0 {
			m.ended = p.ref()
		}
	}
}

func (p *process) unmapAll() {
	for address := range p.mappings {
		p.unmap(address)
	}
}
