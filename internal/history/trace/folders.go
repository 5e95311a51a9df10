package trace

import "slices"

type folder struct {
	entries map[string]*entry
	// changes has each process's last change of a name, and listings its last listing.
	changes  []folderChange
	listings []*listing
	// unsynced is the last name that should outlast a crash, and that no sync of the folder has followed.
	unsynced *entry
	syncedAt int
}

type folderChange struct {
	by *process
	nameChange
}

type listing struct {
	by          *process
	ref         ref
	step, count int
	pending     *pending
}

func (n *node) asFolder() *folder {
	if n.folder == nil {
		n.folder = &folder{entries: map[string]*entry{}}
	}
	return n.folder
}

func (f *folder) listedSince(p *process, step int) bool {
	return slices.ContainsFunc(f.listings, func(l *listing) bool { return l.by == p && l.step > step })
}

func (f *folder) listedByOther(p *process) bool {
	return slices.ContainsFunc(f.listings, func(l *listing) bool { return l.by != p })
}

const listingMayCope = "it may not mind which names the listing has"

// list takes a process that lists a folder more than once to be waiting for what it finds.
func (c *checker) list(p *process, n *node) {
	f := n.asFolder()
	i := slices.IndexFunc(f.listings, func(l *listing) bool { return l.by == p })
	if i < 0 {
		f.listings, i = append(f.listings, &listing{by: p}), len(f.listings)
	}
	l := f.listings[i]
	l.pending.withdraw()
	for _, change := range f.changes {
		both := pair{first: change.ref, second: p.ref(), file: n.path}
		switch {
		case change.by == p || change.step < l.step:
		case c.precedes(change.ref, p.here()):
			c.needOfName("name-at-once", both)
		default:
			if l.count == 0 && l.pending == nil {
				l.pending = c.pend(pending{race: race{pair: both, doubt: listingMayCope}})
			}
			p.learn(change.stamp)
		}
	}
	l.ref, l.step, l.count = p.ref(), c.step, l.count+1
}

func (c *checker) changeFolder(p *process, e *entry) {
	f := e.parent.folder
	// A change that this one is known to follow adds nothing to it.
	f.changes = slices.DeleteFunc(f.changes, func(old folderChange) bool { return old.by == p || old.by.ended && c.precedes(old.ref, p.here()) })
	f.changes = append(f.changes, folderChange{p, e.change})
	for _, l := range f.listings {
		if l.count == 1 && l.pending == nil && !c.precedes(l.ref, p.here()) {
			l.pending = c.pend(pending{race: race{pair: pair{first: l.ref, second: p.ref(), file: e.parent.path}, doubt: listingMayCope, lost: true}})
		}
	}
}
