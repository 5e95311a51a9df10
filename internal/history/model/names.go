package model

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/history/program"
)

// changedIn follows a change to one of a folder's names.
func (c *call) changedIn(name string) {
	c.outdate(name)
	inode := c.names[path.Dir(name)]
	if parent := c.file(inode); parent.mtime != 0 {
		c.note(description{}, &parent, 0, 0, 0)
		parent.touch(true)
		c.put(inode, parent)
	}
}

// bind gives a name to an inode.
func (c *call) bind(name string, inode int) {
	c.names = with(c.names, name, inode)
	c.changedIn(name)
}

// unbind takes a name away.
func (c *call) unbind(at place) {
	c.names = maps.Clone(c.names)
	delete(c.names, at.path)
	c.changedIn(at.path)
	if parent := c.names[path.Dir(at.path)]; c.kindOf(at.inode) == regular && !c.files[parent].lingering {
		f := c.file(parent)
		f.lingering = true
		c.put(parent, f)
	}
	c.forgetIfNameless(at.inode)
}

func (c *call) forgetIfNameless(inode int) {
	if !c.rules.cachesNames() || c.links(inode) > 0 {
		return
	}
	for id, d := range c.descriptions {
		if d.lost = true; d.inode == inode && d.client != c.client {
			c.descriptions = with(c.descriptions, id, d)
		}
	}
}

func (c *call) create(name string, f file) (inode int) {
	c.put(c.number, f)
	c.bind(name, c.number)
	return c.number
}

func (c *call) onName() (Allowed, error) {
	switch c.Call {
	case program.Mkdir:
		return c.make(file{kind: folder})
	case program.Layout, program.Composite:
		return c.make(file{kind: regular})
	case program.Symlink:
		return c.make(file{kind: symlink, target: c.To})
	case program.Mkfifo:
		return c.make(file{kind: fifo})
	case program.LinkFD, program.Relist:
		return c.onNameOfDescriptor()
	case program.Link, program.Rename, program.RenameNew, program.Exchange, program.Whiteout:
		return c.onTwoNames()
	}
	inFolder := c.Call.ListsFolder() || c.Call == program.SyncFolder || c.Call == program.Populate || c.Call == program.LinkMany
	at, errno := c.existing(c.Name, inFolder)
	f := c.file(at.inode)
	switch {
	case errno != 0:
		return fails(errno), nil
	case (inFolder || c.Call == program.Rmdir) && f.kind != folder:
		return fails(unix.ENOTDIR), nil
	case inFolder:
		return c.inFolder(at, f)
	case c.Call == program.Type:
		return gives(f.kind), nil
	case c.Call == program.Readlink && f.kind == symlink:
		return Allowed{Values: []Range{{}}, Must: []string{f.target}}, nil
	case c.Call == program.Readlink:
		return fails(unix.EINVAL), nil
	case c.Call == program.Lstat && f.kind == symlink:
		return gives(int64(len(f.target))), nil
	case c.Call == program.Lstat || at.inode == root:
		return Allowed{}, errors.New("it does not take such a file")
	case c.Call == program.Unlink && f.kind == folder:
		return fails(unix.EISDIR, unix.EPERM), nil
	case c.Call == program.Rmdir && c.mayHaveEntries(at):
		return fails(unix.ENOTEMPTY, unix.EEXIST), nil
	}
	c.unbind(at)
	return gives(0), nil
}

func (c *call) mayHaveEntries(at place) bool {
	f := c.files[at.inode]
	return c.entries(at.path) != nil || f.numbered > 0 || f.lingering && c.instead()
}

// unused finds the place for a new name.
func (c *call) unused(name string) (place, unix.Errno) {
	at, errno := c.resolve(name, false, nil)
	if at.inode != 0 {
		errno = unix.EEXIST
	}
	return at, errno
}

var errTooDeep = errors.New("it makes a path too long")

func (c *call) make(f file) (Allowed, error) {
	at, errno := c.unused(c.Name)
	if errno != 0 {
		return fails(errno), nil
	} else if len(at.path) > program.MaxPath {
		return Allowed{}, errTooDeep
	}
	c.create(at.path, f)
	return gives(0), nil
}

func (c *call) onNameOfDescriptor() (Allowed, error) {
	d, refusal, err := c.description(c.FD)
	f := c.file(d.inode)
	switch name := c.pathOf(d.inode); {
	case refusal != 0 || err != nil:
		return Allowed{}, cmp.Or(err, errors.New("its descriptor may not be open"))
	case c.Call == program.Relist && f.kind == folder && name != "":
		return c.inFolder(place{name, d.inode}, f)
	case c.Call == program.Relist || !f.nameless:
		return Allowed{}, errors.New("it does not take such a file")
	}
	at, errno := c.unused(c.Name)
	if errno != 0 {
		return fails(errno), nil
	}
	f.nameless = false
	c.put(d.inode, f)
	c.bind(at.path, d.inode)
	return gives(0), nil
}

func (c *call) inFolder(at place, f file) (Allowed, error) {
	allowed, before := gives(0), f
	switch c.Call {
	case program.SyncFolder:
	case program.Populate, program.LinkMany:
		linked, _ := c.existing(c.To, false)
		if f.numbered > 0 || c.Call == program.LinkMany && c.kindOf(linked.inode) != regular {
			return Allowed{}, errors.New("the folder is populated already, or there is no file to link")
		}
		if f.numbered = c.Value; c.Call == program.LinkMany {
			f.numberedTo = linked.inode
		}
	default:
		allowed = gives(f.numbered)
		if allowed.Must = c.entries(at.path); c.Call == program.Depopulate && f.numbered > 0 {
			f.numbered, f.numberedTo, f.lingering = 0, 0, true
		}
	}
	if f.numbered != before.numbered {
		c.put(at.inode, f)
		if c.changedIn(at.path + "/*"); before.numberedTo != 0 {
			c.forgetIfNameless(before.numberedTo)
		}
	}
	return allowed, nil
}

func (c *call) onTwoNames() (Allowed, error) {
	from, fromErrno := c.existing(c.Name, false)
	to, toErrno := c.resolve(c.To, false, nil)
	if toErrno == 0 && to.inode == 0 && c.Call == program.Exchange {
		toErrno = unix.ENOENT
	}
	moved, replaced := c.kindOf(from.inode), c.kindOf(to.inode)
	switch {
	case fromErrno != 0 || toErrno != 0:
		return fails(slices.Compact([]unix.Errno{cmp.Or(fromErrno, toErrno), cmp.Or(toErrno, fromErrno)})...), nil
	case within(from.path, to.path) || within(to.path, from.path), c.Call == program.Link && moved == folder, len(to.path) > program.MaxPath:
		return Allowed{}, errors.New("one name lies within the other, or it links a folder")
	case replaced != 0 && (c.Call == program.Link || c.Call == program.RenameNew):
		return fails(unix.EEXIST), nil
	case from.inode == to.inode: // two links to one file both stay
	case c.Call == program.Link:
		c.bind(to.path, from.inode)
	case replaced != 0 && c.Call != program.Exchange && moved == folder && replaced != folder:
		return fails(unix.ENOTDIR), nil
	case replaced == folder && c.Call != program.Exchange && moved != folder:
		return fails(unix.EISDIR), nil
	case replaced == folder && c.Call != program.Exchange && c.mayHaveEntries(to):
		return fails(unix.ENOTEMPTY, unix.EEXIST), nil
	default:
		return gives(0), c.move(from, to)
	}
	return gives(0), nil
}

// within reports whether a path is a folder, or lies in it.
func within(name, folder string) bool {
	return folder == "." || strings.HasPrefix(name, folder) && (len(name) == len(folder) || name[len(folder)] == '/')
}

// move renames a file or a tree, or exchanges two.
func (c *call) move(from, to place) error {
	if to.inode != 0 && c.Call != program.Exchange {
		c.unbind(to)
	}
	moved := func(name string) string {
		if within(name, from.path) {
			return to.path + name[len(from.path):]
		} else if within(name, to.path) {
			return from.path + name[len(to.path):]
		}
		return name
	}
	names := make(map[string]int, len(c.names))
	for name, inode := range c.names {
		if names[moved(name)] = inode; len(moved(name)) > program.MaxPath {
			return errTooDeep
		}
	}
	c.names = names
	for cached, stale := range c.cachedNames { // A client moves what it has cached under a folder along with that.
		if name := moved(cached.name); name != cached.name && name != from.path && name != to.path && !c.cachedNames[cachedName{cached.client, name}] {
			c.cachedNames = with(c.cachedNames, cachedName{cached.client, name}, stale)
		}
	}
	for changed := range c.recentNames {
		c.recentNames = with(c.recentNames, cachedName{changed.client, moved(changed.name)}, true)
	}
	for _, at := range []place{from, to} {
		c.changedIn(at.path)
		if f := c.file(at.inode); f.kind == folder && f.mtime != 0 { // Its ".." may count as a change.
			f.touch(false)
			c.put(at.inode, f)
		}
	}
	if c.Call == program.Whiteout {
		c.create(from.path, file{kind: whiteout})
	}
	return nil
}
