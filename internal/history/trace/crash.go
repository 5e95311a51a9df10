package trace

import (
	"path"
	"regexp"
	"slices"
)

// durability follows what a crash could still lose.
type durability struct {
	// unsynced has the uses with writes since their last sync, the latest last. It may also hold some that have been synced since.
	unsynced []*use
	// folders are those that have had a name to keep.
	folders []*node
	advice  []*advice
}

type advice struct {
	id, text string
	calls    []ref
	files    []string
	count    int64
}

func (c *checker) advise(a advice) {
	i := slices.IndexFunc(c.advice, func(old *advice) bool { return old.id == a.id })
	if i < 0 {
		c.advice, i = append(c.advice, &a), len(c.advice)
	}
	c.advice[i].count++
}

func (u *use) isUnsynced() bool {
	return u.lastWrite != 0 && u.file.size > 0 && u.file.removed == 0 && firstFrom(u.syncs, u.lastWrite) == 0
}

func (c *checker) dirty(u *use) {
	if !u.listed {
		u.listed, c.unsynced = true, append(c.unsynced, u)
	}
}

func (c *checker) sync(p *process, u *use) {
	if u.isUnsynced() {
		u.syncs = append(u.syncs, p.ref())
	}
	// On one client a sync is for all who have written.
	for _, other := range u.file.users {
		if other != u && other.by.log == p.log && other.isUnsynced() && (other.by.ended || other.through == u.through) {
			other.syncs = append(other.syncs, other.lastWrite)
		}
	}
	if f := u.file; f.folder != nil {
		f.folder.unsynced, f.folder.syncedAt = nil, c.step
	} else if e := f.entry; !f.existed && e != nil && e.node == f && len(u.syncs) == 1 && u.lastWrite != 0 {
		c.keepName(e)
	}
}

func (c *checker) syncAll() {
	for _, u := range c.unsynced {
		if u.listed = false; u.isUnsynced() {
			u.syncs = append(u.syncs, u.lastWrite)
		}
	}
	for _, n := range c.folders {
		n.folder.unsynced = nil
	}
	c.unsynced, c.folders = nil, nil
}

func (c *checker) keepName(e *entry) {
	if f := e.parent.folder; e.change.step > f.syncedAt {
		if f.unsynced == nil {
			c.folders = append(c.folders, e.parent)
		}
		f.unsynced = e
	}
}

// published is for a file or a folder that a rename or a link has put in place.
func (c *checker) published(p *process, f *node, from string) {
	if write, file := c.unsyncedIn(p, f, from, 0); write != 0 {
		c.advise(advice{
			id: "renamed-unsynced", text: "a file is put in place before it is synced, so a crash can leave an empty or partial file there; call fsync first",
			calls: []ref{write, p.ref()}, files: []string{file, f.path},
		})
	}
	if f.size > 0 || f.folder != nil {
		c.keepName(f.entry)
	}
}

// unsyncedIn finds a write to a file, or under a folder, that a process does not know to be on disk.
func (c *checker) unsyncedIn(p *process, f *node, name string, depth int) (_ ref, file string) {
	const deepest = 8
	for _, u := range f.users {
		if u.lastWrite != 0 && f.size > 0 && !c.precedes(firstFrom(u.syncs, u.lastWrite), p.here()) {
			return u.lastWrite, name
		}
	}
	if f.folder != nil && depth < deepest {
		for child, e := range f.folder.entries {
			if e.state != present || e.node == nil {
				continue
			} else if write, file := c.unsyncedIn(p, e.node, name+"/"+child, depth+1); write != 0 {
				return write, file
			}
		}
	}
	return 0, ""
}

// overwrites is for each write.
func (c *checker) overwrites(p *process, d *descriptor) {
	if d.replaces != 0 && !d.advised {
		d.advised = true
		c.advise(advice{
			id: "overwritten-in-place", text: "a file is overwritten in place, so a crash can leave neither the old version nor the new; write a new file, sync it, and rename it",
			calls: slices.Compact([]ref{d.replaces, p.ref()}), files: []string{d.file.path, d.file.path},
		})
	}
}

var markerName = regexp.MustCompile(`(?i)(^|[^a-z])(done|complete|completed|finished|success|ready|ok|latest)([^a-z]|$)`)

// named notes what was not yet on disk when a name appeared, in case it turns out to be a marker.
func (c *checker) named(p *process, e *entry) {
	for n := len(c.unsynced); n > 0 && !c.unsynced[n-1].isUnsynced(); n-- {
		c.unsynced[n-1].listed, c.unsynced = false, c.unsynced[:n-1]
	}
	var data *use
	for _, u := range slices.Backward(c.unsynced[max(len(c.unsynced)-16, 0):]) {
		if u.file != e.node && u.isUnsynced() && !markerName.MatchString(path.Base(u.file.path)) && (data == nil || data.by == p && u.by != p) {
			data = u
		}
	}
	if e.unsynced = data; data != nil {
		e.unsyncedWrite = data.lastWrite
		if e.node.size <= pageSize && markerName.MatchString(path.Base(e.path)) {
			c.awaited(e)
		}
	}
}

// awaited is for a name that another process has waited for.
func (c *checker) awaited(e *entry) {
	if e.unsynced != nil && e.state == present && e.node.size <= pageSize {
		c.advise(advice{
			id: "marker-before-data", text: "a marker appears before the data that it stands for is synced, so a crash can leave the marker without the data; have every writer call fsync first",
			calls: []ref{e.unsyncedWrite, e.change.ref}, files: []string{e.unsynced.file.path, e.path},
		})
		e.unsynced = nil
	}
}

func (c *checker) adviseOnFolders() {
	for _, n := range c.folders {
		if e := n.folder.unsynced; e != nil && e.state == present && !c.cut() {
			n.folder.unsynced = nil
			c.advise(advice{
				id: "folder-not-synced", text: "a folder is not synced after it gets a new name, so a crash can lose the name; open the folder, and call fsync on it",
				calls: []ref{e.change.ref}, files: []string{e.path},
			})
		}
	}
}
