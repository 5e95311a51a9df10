package model

import (
	"cmp"
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/history/program"
	"github.com/pfstest/pfstest/internal/verdict/contract"
	"github.com/pfstest/pfstest/report"
)

// descriptor is a process's hold on a description. A mapping is one too, and has a range.
type descriptor struct {
	program.Process
	number, description int
	from, to            int64
}

// description is an open file description. Its id is the number of its first descriptor, or 0 for a call by name.
type description struct {
	id, client, inode int
	flags             program.Flags
	position          int64
	// opened and refreshed are times. Since the latter, the client may have kept a stale cache.
	opened, refreshed int
	failed            bool
	// lost says that another client has removed the file, on a mount that then forgets it.
	lost bool
}

// unknown is a position that the model does not follow.
const unknown = -1

// find returns the caller's descriptor with a number. Its own number is 0 if there is none.
func (c *call) find(number int) descriptor { return c.held(c.Process(), number) }

func (s *state) held(process program.Process, number int) descriptor {
	for _, fd := range s.descriptors {
		if fd.number == number && fd.Process == process {
			return fd
		}
	}
	return descriptor{}
}

// description finds one that the step uses. For a call by name, it makes one up.
func (c *call) description(number int) (description, unix.Errno, error) {
	if number == 0 {
		at, errno := c.existing(c.Name, true)
		return description{client: c.client, inode: at.inode}, errno, nil
	}
	fd := c.find(number)
	d := c.descriptions[fd.description]
	switch {
	case fd.number == 0 || (fd.to > 0) != (c.Call.Uses(program.MappingFD) && number == c.FD):
		return d, 0, errors.New("its process has no such descriptor open")
	case d.lost:
		return d, 0, errors.New("another client has removed the file")
	case d.failed:
		return d, unix.EBADF, nil
	}
	return d, 0, nil
}

func (s *state) addDescriptors(fds ...descriptor) {
	s.descriptors = slices.Concat(s.descriptors, fds)
	slices.SortFunc(s.descriptors, func(a, b descriptor) int { return cmp.Or(a.number-b.number, a.Child-b.Child) })
}

// install gives the caller the step's descriptor, for a new description.
func (c *call) install(d description) {
	d.id, d.client = c.FD, c.client
	c.descriptions = with(c.descriptions, d.id, d)
	c.addDescriptors(descriptor{Process: c.Process(), number: c.FD, description: d.id})
}

// failToOpen leaves a descriptor on which every call gives EBADF.
func (c *call) failToOpen(errnos ...unix.Errno) (Allowed, error) {
	c.install(description{failed: true})
	return fails(errnos...), nil
}

func (c *call) open() (Allowed, error) {
	at, errno := c.resolve(c.Name, !c.Flags.Has(program.Exclusive), nil)
	f, flags := c.file(at.inode), c.Flags
	switch exists := at.inode != 0; {
	case flags.Has(program.ReadOnly) && flags.Has(program.WriteOnly|program.Trunc|program.Appending),
		flags.Has(program.Exclusive) && !flags.Has(program.Create),
		flags.Has(program.Direct) && flags.Has(program.Appending), // NFS refuses that
		flags != 0 && c.Call != program.Open:
		return Allowed{}, errors.New("its flags do not go together")
	case errno != 0:
		return c.failToOpen(errno)
	case !exists && !flags.Has(program.Create):
		return c.failToOpen(unix.ENOENT)
	case c.Call != program.Open:
		return c.openInFolder(at.inode, f)
	case exists && f.readOnly() && !flags.Has(program.ReadOnly):
		return Allowed{}, errReadOnly
	case exists && c.changedLately(&f) && (c.rules.Consistency != POSIX && c.rules.Wait(report.Data, report.Size) > 0 || f.mode != 0):
		return Allowed{}, ErrMayBeStale // The open would refresh nothing, or go by the old mode.
	case exists && flags.Has(program.Exclusive):
		return c.failToOpen(unix.EEXIST)
	case f.kind == folder && !flags.Has(program.ReadOnly):
		return c.failToOpen(unix.EISDIR)
	case exists && f.kind != regular, f.inFlight && flags.Has(program.Trunc):
		return Allowed{}, errors.New("it takes a file that is at rest")
	case !exists:
		c.opened(c.create(at.path, file{kind: regular}))
		return gives(0), nil
	}
	if d := c.opened(at.inode); flags.Has(program.Trunc) {
		err := c.truncate(d, &f, 0)
		c.put(at.inode, f)
		return gives(0), err
	}
	return gives(0), nil
}

// openInFolder opens a folder, or a new file with no name in it.
func (c *call) openInFolder(inode int, f file) (Allowed, error) {
	if f.kind != folder {
		return c.failToOpen(unix.ENOTDIR)
	}
	if c.Call == program.OpenFolder {
		c.Flags = program.ReadOnly
	} else {
		f.lingering = true
		c.put(inode, f)
		inode = c.number
		c.put(inode, file{kind: regular, nameless: true})
	}
	c.opened(inode)
	return gives(0), nil
}

func (c *call) opened(inode int) description {
	d := description{inode: inode, flags: c.Flags, opened: c.time, refreshed: c.time}
	if c.rules.Consistency == CloseToOpen {
		for _, other := range c.descriptions {
			// NFS keeps its cached data while the client has the file open, and with nocto for longer.
			if other.inode == inode && other.client == c.client && (c.isOpen(other.id) || c.rules.Allows(contract.NoCloseToOpen)) {
				d.refreshed = min(d.refreshed, other.refreshed)
			}
		}
	}
	c.install(d)
	return c.descriptions[c.FD]
}

func (s *state) isOpen(description int) bool {
	return slices.ContainsFunc(s.descriptors, func(fd descriptor) bool { return fd.description == description })
}

func (s *state) isMapped(inode int) bool {
	return slices.ContainsFunc(s.descriptors, func(fd descriptor) bool { return fd.to > 0 && s.descriptions[fd.description].inode == inode })
}

// maps reports whether the step's mapping holds a range.
func (c *call) maps(from, to int64) bool {
	fd := c.find(c.FD)
	return fd.from <= from && to <= fd.to
}

// duplicate follows dup, and mmap, which also keeps a description alive.
func (c *call) duplicate() (Allowed, error) {
	d, refusal, err := c.description(c.FromFD)
	if refusal != 0 || err != nil {
		return Allowed{}, cmp.Or(err, errors.New("its descriptor may not be open"))
	}
	fd := descriptor{Process: c.Process(), number: c.FD, description: d.id}
	if c.Call == program.Mmap {
		if d.flags.Has(program.ReadOnly|program.WriteOnly|program.Appending|program.Direct) || c.Offset%c.rules.Page != 0 {
			return Allowed{}, errors.New("it takes a plain descriptor, and starts at a page")
		}
		fd.from, fd.to = c.Span()
	}
	c.addDescriptors(fd)
	return gives(0), nil
}

// close ends a descriptor or a mapping. A process that is killed does not wait for the server, so its close is not orderly.
func (c *call) close(fd descriptor, f *file, orderly bool) {
	c.descriptors = slices.DeleteFunc(slices.Clone(c.descriptors), func(other descriptor) bool { return other == fd })
	switch {
	case fd.to > 0: // Its dirty pages go with the next sync or close.
		c.publish(f, fd.number, func(ch *change) { ch.by = fd.description })
	case orderly:
		c.publish(f, fd.description, func(ch *change) { ch.closed = c.time })
	}
	c.releaseLocks(fd, f, orderly)
}

func (c *call) onChild() error {
	child := c.Target()
	alive, known := c.children[child]
	if c.Call == program.Fork && known || c.Call != program.Fork && !alive {
		return errors.New("a child is started once, and then ended once")
	}
	c.children = with(c.children, child, c.Call == program.Fork)
	for _, fd := range c.descriptors {
		switch inode := c.descriptions[fd.description].inode; {
		case c.Call == program.Fork && fd.Process == c.Process() && fd.to > 0:
			return errors.New("a child does not inherit mappings")
		case c.Call == program.Fork && fd.Process == c.Process():
			fd.Process = child
			c.addDescriptors(fd)
		case c.Call != program.Fork && fd.Process == child && inode != 0:
			f := c.file(inode)
			c.close(fd, &f, c.Call == program.Exit)
			c.put(inode, f)
		}
	}
	return nil
}

func (c *call) setPosition(d description, position int64) {
	if d = c.descriptions[d.id]; d.position != position {
		d.position = position
		c.descriptions = with(c.descriptions, d.id, d)
	}
}

var errPositionUnknown = errors.New("the descriptor's position is not known")

// atPosition gives its offset to a transfer that has none of its own.
func (c *call) atPosition(d description) error {
	if !c.Call.Uses(program.AtPosition) {
		return nil
	}
	if c.Offset, c.Stride = max(d.position, 0), c.Length; d.position == unknown {
		return errPositionUnknown
	}
	return nil
}

func (c *call) onPosition(d description) (Allowed, error) {
	if c.Call == program.SeekSet {
		c.setPosition(d, c.Offset)
		return gives(0), nil
	} else if d.position == unknown {
		return Allowed{}, errPositionUnknown
	}
	return gives(d.position), nil
}
