package trace

import (
	"slices"
	"strings"
)

type state uint8

const (
	unknown state = iota
	present
	absent
)

// entry is a name in a folder. While it is not present its node is a place holder, under which names can be looked for.
type entry struct {
	path   string
	parent *node
	node   *node
	state  state
	// change is the last, and replaced says that it put one file in the place of another.
	change   nameChange
	replaced bool
	// exposed says that another process than the changer had looked before, and so may have cached the old answer.
	exposed bool
	looks   []*look
	// gone is the file that it last led to.
	gone *node
	// unsynced is another file's use whose write was not on disk when this name appeared.
	unsynced      *use
	unsyncedWrite ref
}

type nameChange struct {
	ref ref
	stamp
	step int
}

func (e *entry) file() *node {
	if e.node == nil {
		e.node = &node{path: e.path, entry: e, existed: true, seenByOther: true}
	}
	return e.node
}

// A lookKind is what a call does with a name, by how much it takes for granted.
type lookKind uint8

const (
	passing   lookKind = iota // on the way to another name
	probing                   // asks whether it is there
	using                     // fails if it is not
	creating                  // makes it if it is not
	claiming                  // makes it, and fails if it is there
	replacing                 // renames onto it
)

// look is a process's last call on a name.
type look struct {
	by    *process
	ref   ref
	kind  lookKind
	found bool
	// saw is the change that had been made by then.
	saw ref
	// pending stands unless the process looks again, which shows that it copes with the answer.
	pending *pending
}

func (e *entry) lookBy(p *process) *look {
	if i := slices.IndexFunc(e.looks, func(l *look) bool { return l.by == p }); i >= 0 {
		return e.looks[i]
	}
	e.looks = append(e.looks, &look{by: p})
	return e.looks[len(e.looks)-1]
}

func (n *node) child(name string) *entry {
	f := n.asFolder()
	if f.entries[name] == nil {
		name = strings.Clone(name)
		f.entries[name] = &entry{path: strings.TrimPrefix(n.path+"/"+name, "./"), parent: n}
	}
	return f.entries[name]
}

// find looks up a path, and notes nothing.
func (c *checker) find(path string) *entry {
	e := &entry{path: ".", node: c.root, state: present}
	for name := range strings.FieldsFuncSeq(path, isSlash) {
		e = e.file().child(name)
	}
	return e
}

func isSlash(c rune) bool { return c == '/' }

// walk is find for a call, which relies on each folder on the way if it has reached the last.
func (c *checker) walk(p *process, path string, reached bool) *entry {
	e := &entry{path: ".", node: c.root, state: present}
	for name := range strings.FieldsFuncSeq(path, isSlash) {
		if e.parent != nil && reached {
			c.observe(p, e, passing, true)
		} else if e.parent != nil && e.state != present {
			l := e.lookBy(p)
			l.pending.withdraw()
			*l = look{by: p, ref: p.ref(), saw: e.change.ref}
		}
		e = e.file().child(name)
	}
	return e
}

// onName reports false for a call whose result another's change must come before.
func (c *checker) onName(p *process, r *Record) (done bool) {
	path, target, _ := strings.Cut(p.text(), "\x00")
	kind, found := using, !r.has(Missing)
	switch {
	case r.Op == Adopt:
		c.adopt(p, r)
		return true
	case r.Op == List:
		c.list(p, c.walk(p, path, true).file())
		return true
	case r.Op == Probe:
		kind = probing
	case r.has(Missing):
	case r.Op == Make, r.Op == Open && r.B&OnlyNew != 0:
		kind, found = claiming, r.has(Taken)
	case r.Op == Open && r.B&Creates != 0:
		kind, found = creating, r.B&Existed != 0 || c.find(path).state == present
	}
	fits := found == (c.find(path).state == present)
	if target != "" && r.B&OnlyNew != 0 && !r.has(Missing) {
		fits = fits && r.has(Taken) == (c.find(target).state == present)
	}
	if !fits && !p.retried {
		return false
	}
	e := c.walk(p, path, !r.has(Missing))
	c.observe(p, e, kind, found)
	switch {
	case r.has(Missing):
		p.missed = p.missed || r.Op == Open || r.Op == Use
	case r.Op == Rename || r.Op == Link:
		c.move(p, r, e, c.walk(p, target, true))
	case r.has(Taken), r.Op == Use:
	case r.Op == Make:
		e.file().existed = false
		c.changeName(p, e, e.node)
	case r.Op == Remove:
		c.changeName(p, e, nil)
	case r.Op == Open:
		c.open(p, r, e, found)
	default:
		c.onPath(p, r, e.opened())
	}
	return true
}

// opened is the file that a call has found, which may have just lost the name.
func (e *entry) opened() *node {
	if e.state == absent && e.gone != nil {
		return e.gone
	}
	return e.file()
}

func (c *checker) open(p *process, r *Record, e *entry, found bool) {
	if !found {
		c.changeName(p, e, &node{creator: p})
	}
	f := e.opened()
	f.seenByOther = f.seenByOther || f.creator != p
	d := &description{file: f, opened: p.stamp()}
	if len(f.writable) > 0 {
		d.beside = f.writable[0]
	}
	if c.install(p, r.FD, d); r.B&Writable != 0 {
		f.writable = append(f.writable, d)
	}
	if r.has(Direct) {
		c.use("direct-io")
	}
	if r.B&Truncates != 0 {
		c.truncate(p, p.descriptors[r.FD], 0)
	}
}

// onPath is a look at a size, or a truncate, by name. With no open, it is sure to be fresh only if no other client can have the file cached.
func (c *checker) onPath(p *process, r *Record, f *node) {
	if f.seenByOther = f.seenByOther || f.creator != p; r.B < 0 {
		return
	}
	d := &description{file: f}
	if !f.exposed {
		d.opened = p.here()
	}
	if r.Op == Probe {
		c.seeSize(p, &descriptor{d, f.useBy(p)}, r.B)
	} else {
		c.truncate(p, &descriptor{d, f.useBy(p)}, r.B)
	}
}

func (c *checker) move(p *process, r *Record, from, to *entry) {
	if r.B&OnlyNew != 0 {
		c.observe(p, to, claiming, r.has(Taken))
	} else {
		c.observe(p, to, replacing, to.state == present)
	}
	if f := from.opened(); !r.has(Taken) && from != to && from.parent != nil && to.parent != nil {
		if r.Op == Rename {
			c.changeName(p, from, nil)
		}
		if f.removed == 0 {
			f.links++
		}
		c.changeName(p, to, f)
		c.published(p, f, from.path)
	}
}

// observe judges a call on a name against the name's last change.
func (c *checker) observe(p *process, e *entry, kind lookKind, found bool) {
	if e.state == unknown && found {
		e.state = present
	}
	if e.parent == nil || kind == passing && e.change.ref == 0 && e.looks != nil {
		return
	}
	l := e.lookBy(p)
	before, agrees := *l, found == (e.state == present)
	if before.ref != 0 && before.saw == e.change.ref && before.found == found && agrees && kind != claiming {
		if kind != passing {
			l.ref, l.kind = p.ref(), kind
		}
		return
	}
	before.pending.withdraw()
	*l = look{by: p, ref: p.ref(), kind: kind, found: found, saw: e.change.ref}
	if e.change.ref == 0 || c.by(e.change.ref) == p {
		return
	}
	both := pair{first: e.change.ref, second: p.ref(), file: e.path}
	// A wait is the same call again, with another answer, and with nothing to tell the changer of the first.
	waited := before.ref != 0 && before.found != found && p.record(before.ref).Op == p.current().Op && !c.precedes(before.ref, e.change.stamp)
	switch ordered := c.precedes(e.change.ref, p.here()); {
	case ordered && !agrees && kind != passing:
		both.broken = "the second did not see the first"
		l.pending = c.pend(pending{guarantee: c.nameGuarantee(p, e), race: race{pair: both}})
	case ordered && (waited && before.saw == e.change.ref || e.parent.folder.listedSince(p, e.change.step)):
	case ordered:
		if found || e.exposed {
			c.needOfName(c.nameGuarantee(p, e), both)
		}
	case kind == creating || kind == claiming:
		both.between = "only the name keeps the two apart"
		c.needOfName("exclusive-create", both)
		p.learn(e.change.stamp)
	case kind == replacing || e.replaced && found:
		both.between = "the second may find the old file or the new"
		c.needOfName("rename", both)
		p.learn(e.change.stamp)
	case !agrees:
		l.pending = c.nameRace(both, l)
	case waited:
		p.learn(e.change.stamp)
		c.awaited(e)
	default:
		c.foundUnasked(p, e, l, both)
	}
}

// foundUnasked is a first look that found what another process had just done. It is a wait only if the program would have looked again.
func (c *checker) foundUnasked(p *process, e *entry, l *look, both pair) {
	r := race{pair: both}
	switch {
	case l.kind == probing && p.held() != nil: // It asks as part of a protocol of locks.
		c.needOfName(c.nameGuarantee(p, e), both)
		return
	case l.kind == passing && (p.current().Op == Probe || p.current().Op == Make) || l.kind == probing || !l.found:
		r.doubt = "its first look found that, so the trace cannot show whether it would have waited"
	case p.missed:
		r.doubt = "it has coped with a missing file before"
	}
	if r.doubt == "" {
		c.race(r)
		return
	}
	l.pending = c.pend(pending{race: r})
	c.needOfName(c.nameGuarantee(p, e), both)
	p.learn(e.change.stamp)
}

// nameRace is for a look that came before a change, and that nothing kept from coming after it.
func (c *checker) nameRace(both pair, l *look) *pending {
	r := race{pair: both, lost: !l.found}
	if l.kind == passing && l.found || l.kind == probing && l.by.heldAt(l.ref) != nil {
		return nil
	} else if c.record(l.ref).Op == Probe || l.found || !c.WentWrong {
		r.doubt = "it may cope with either answer"
	}
	return c.pend(pending{race: r})
}

// nameGuarantee is what a client needs to see a name's last change.
func (c *checker) nameGuarantee(p *process, e *entry) string {
	changer := c.by(e.change.ref)
	stillOpen := e.state == present && c.record(e.change.ref).Op == Open && slices.ContainsFunc(e.node.users, func(u *use) bool { return u.by == changer && !c.precedes(u.firstClose, p.here()) })
	switch {
	case e.state == present && !e.exposed && !stillOpen && changer != p:
		return "new-file"
	case c.record(e.change.ref).Op == Rename:
		return "rename"
	}
	return "name-at-once"
}

func (c *checker) needOfName(guarantee string, both pair) {
	if c.record(both.first).has(InMPI) && c.record(both.second).has(InMPI) {
		guarantee = "mpi-io"
	}
	c.need(guarantee, both)
}

// changeName makes a name lead to a file, or to none.
func (c *checker) changeName(p *process, e *entry, to *node) {
	if e.parent == nil {
		return
	}
	replaces := to != nil && e.state == present && to != e.node
	e.exposed = e.parent.folder.listedByOther(p)
	for _, l := range e.looks {
		both := pair{first: l.ref, second: p.ref(), file: e.path}
		switch e.exposed = e.exposed || l.by != p; {
		case l.pending != nil || c.precedes(l.ref, p.here()):
		case l.kind == creating || l.kind == claiming:
			both.between = "only the name keeps the two apart"
			c.needOfName("exclusive-create", both)
		case replaces || l.kind == replacing:
			both.between = "the first may find the old file or the new"
			c.needOfName("rename", both)
		default:
			l.pending = c.nameRace(both, l)
		}
	}
	e.looks = slices.DeleteFunc(e.looks, func(l *look) bool { return l.by.ended && len(e.looks) > 64 })
	if e.state == present && to != e.node {
		if e.gone = e.file(); e.gone.links == 0 {
			e.gone.removed = p.ref()
		} else {
			e.gone.links--
		}
	}
	e.node, e.state, e.replaced, e.change = to, absent, replaces, nameChange{p.ref(), p.stamp(), c.step}
	if to != nil {
		e.state, to.path, to.entry, to.removed = present, e.path, e, 0
		c.named(p, e)
	}
	own := e.lookBy(p)
	own.found, own.saw = to != nil, p.ref()
	c.changeFolder(p, e)
}
