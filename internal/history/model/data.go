package model

import (
	"cmp"
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/history/program"
)

// suits checks that a transfer is one that every filesystem must take through this descriptor.
func (c *call) suits(d description, f *file, writes bool) error {
	way, page := c.Call.Way(), c.rules.Page
	from, end := c.Span()
	aligned := c.Offset%page == 0 && c.Length%page == 0 && c.Stride%page == 0 && (way != program.Vectored || c.Length%(c.Value*page) == 0)
	mappable := f.size
	if c.Call == program.Load { // A mapping has zeros from the end of the file to that of its page.
		mappable = c.rules.pageAbove(f.size)
	}
	switch direct := d.flags.Has(program.Direct); {
	case writes && d.flags.Has(program.ReadOnly), (!writes || way == program.Mapped) && d.flags.Has(program.WriteOnly):
		return errors.New("the descriptor is not open for that")
	case writes && c.Call.Appends() != d.flags.Has(program.Appending):
		return errors.New("only an append goes through O_APPEND")
	case direct && (!aligned || way == program.Mapped || c.Call.Class() == program.Copies), c.Call == program.WriteAtomic && (!direct || c.Length != page):
		return errors.New("it does not suit O_DIRECT")
	case direct && c.isMapped(d.inode):
		return errors.New("direct I/O and a mapping of the same file are not kept coherent")
	case way == program.Mapped && (end > mappable || c.full):
		return errors.New("it maps more than the file or the volume holds")
	case c.Call.Uses(program.MappingFD) && !c.maps(from, end):
		return errors.New("it lies outside its mapping")
	case c.Call == program.UringRead && end > f.size:
		return errors.New("through FUSE with direct_io, Linux itself miscounts an io_uring read past the end")
	}
	return nil
}

// change applies a call that alters a file's bytes or size.
func (c *call) change(d description, f *file) (Allowed, error) {
	class, mostSize := c.Call.Class(), f.mostSize
	if f.size != mostSize { // What lies past the true size is a hole.
		f.content = either(f.content, endless, f.content.Truncated(f.size), endless)
	}
	switch {
	case d.flags.Has(program.ReadOnly) || c.FD == 0 && f.readOnly():
		return Allowed{}, errReadOnly
	case f.inFlight:
		return Allowed{}, errors.New("a call that never returned may yet change the file")
	case class == program.Truncates:
		return gives(0), c.truncate(d, f, c.Offset)
	case f.size != mostSize && (class != program.Writes || c.Call.Appends()):
		return Allowed{}, errSizeUnknown
	case class == program.Allocates:
		return gives(0), c.allocate(d, f)
	case class == program.Copies:
		return c.copy(d, f)
	}
	err := c.write(d, f)
	f.mostSize = max(f.mostSize, mostSize)
	return gives(0), err
}

var errSizeUnknown = errors.New("the size of the file is not known")

func (c *call) write(d description, f *file) error {
	err := cmp.Or(c.atPosition(d), c.suits(d, f, true))
	if c.Call.Appends() {
		c.Offset, c.Stride = f.size, c.Length
		err = cmp.Or(err, c.settled(d, f, 0, endless, true))
	}
	from, to := c.Span()
	if err = cmp.Or(err, c.settled(d, f, from, to, false)); err != nil {
		return err
	}
	piece := func(i, length int64) Extent {
		offset, source := c.Offset+i*c.Stride, program.Source{}
		if !c.Zeros {
			source = program.Source{Step: c.number, Shift: i*c.Length - offset}
		}
		return Extent{offset, offset + length, []program.Source{source}}
	}
	var pieces []Extent
	switch c.Stride {
	case c.Length:
		pieces = []Extent{piece(0, c.Bytes())}
	case 0:
		pieces = []Extent{piece(c.Pieces()-1, c.Length)}
	default:
		for i := range c.Pieces() {
			pieces = append(pieces, piece(i, c.Length))
		}
	}
	if c.Stride < 0 {
		slices.Reverse(pieces)
	}
	c.alter(d, f, from, to, f.content.With(pieces...), max(f.size, to))
	// Linux sets the position after an append by the size that the client has cached.
	if c.Call.Appends() && (c.racing() || c.changedElsewhere(f)) {
		c.setPosition(d, unknown)
	} else if c.Call.Appends() || c.Call.Uses(program.AtPosition) {
		c.setPosition(d, to)
	}
	return nil
}

func (c *call) alter(d description, f *file, from, to int64, content Content, size int64) {
	c.note(d, f, from, to, size)
	// POSIX leaves it open when a mapping marks the time, and says nothing of Linux's own calls.
	class := c.Call.Class()
	f.touch(class == program.Writes && c.Call.Way() != program.Mapped || class == program.Truncates && size != f.size && f.size == f.mostSize)
	f.content = content
	f.resize(size)
}

func (c *call) truncate(d description, f *file, size int64) error {
	if err := c.settled(d, f, 0, endless, true); err != nil {
		return err
	}
	c.alter(d, f, min(size, f.size), endless, f.content.Truncated(size), size)
	return nil
}

func (c *call) allocate(d description, f *file) error {
	from, to := c.Span()
	content, size := f.content, f.size
	if (c.Call == program.CollapseRange || c.Call == program.InsertRange) && (from%c.rules.Page != 0 || to%c.rules.Page != 0) {
		return errors.New("it moves part of a block")
	}
	switch c.Call {
	case program.Allocate:
		size = max(size, to)
	case program.ZeroRange:
		content, size = content.With(Extent{from, to, zeros}), max(size, to)
	case program.PunchHole, program.ZeroInside:
		holes := make([]Extent, c.Pieces())
		for i := range holes {
			offset := from + int64(i)*c.Stride
			holes[i] = Extent{offset, offset + c.Length, zeros}
		}
		content = content.With(holes...)
	case program.CollapseRange:
		if to >= size {
			return errors.New("it reaches the end of the file")
		}
		content, size, to = content.Truncated(from).copyOf(content, to, size, -c.Length), size-c.Length, endless
	case program.InsertRange:
		if from >= size {
			return errors.New("it starts past the end of the file")
		}
		content, size, to = content.Truncated(from).copyOf(content, from, size, c.Length), size+c.Length, endless
	}
	err := c.settled(d, f, 0, endless, true)
	c.alter(d, f, from, to, content, size)
	return err
}

func (c *call) copy(d description, f *file) (Allowed, error) {
	from, refusal, err := c.description(c.FromFD)
	if refusal != 0 || err != nil {
		return fails(refusal), err
	}
	source, page := c.file(from.inode), c.rules.Page
	shares := c.Call == program.CloneRange || c.Call == program.DedupeRange || c.Call == program.ExchangeRange
	switch {
	case source.size != source.mostSize || source.unsure || source.kind != regular:
		return Allowed{}, errSizeUnknown
	case from.inode == d.inode && max(c.Offset-c.FromOffset, c.FromOffset-c.Offset) < c.Length:
		return Allowed{}, errors.New("its source and its target overlap")
	case (from.inode == d.inode || shares) && c.FromOffset+c.Length > source.size:
		return Allowed{}, errors.New("it may copy what it adds to the file, or what is not there")
	case shares && (c.Offset|c.FromOffset|c.Length)%page != 0, shares && c.Call != program.CloneRange && c.Offset+c.Length > f.size:
		return Allowed{}, errors.New("it shares part of a block")
	}
	n := min(c.Length, max(source.size-c.FromOffset, 0))
	err = cmp.Or(c.suits(d, f, true), c.suits(from, &source, false), c.settled(from, &source, 0, endless, true), c.settled(d, f, c.Offset, c.Offset+n, shares))
	if n == 0 || c.Call == program.DedupeRange {
		f.touch(false)
		return Allowed{Values: []Range{{0, n}}}, err
	}
	copied, replaced := source.content, f.content
	c.alter(d, f, c.Offset, c.Offset+n, f.content.replacing(c.Offset, copied, c.FromOffset, n), max(f.size, c.Offset+n))
	if c.Call == program.ExchangeRange {
		other := &source
		if from.inode == d.inode {
			other = f
		}
		err = cmp.Or(err, c.suits(from, other, true), c.suits(d, f, false))
		c.alter(from, other, c.FromOffset, c.FromOffset+n, other.content.replacing(c.FromOffset, replaced, c.Offset, n), other.size)
		c.put(from.inode, *other)
	}
	return gives(n), err
}

// observe gives what a read, a stat or a seek may see of a file.
func (c *call) observe(d description, f *file) (Allowed, error) {
	if c.Call.Class() == program.Reads {
		err := c.atPosition(d)
		from, to := c.Span()
		allowed := readOf(c.Step, f.view)
		if n := allowed.Values[0]; c.Call == program.ReadNext && n.Least == n.Most {
			c.setPosition(d, from+n.Least)
		} else if c.Call == program.ReadNext {
			c.setPosition(d, unknown)
		}
		return allowed, cmp.Or(err, c.suits(d, f, false), c.settled(d, f, from, to, true))
	}
	err := c.settled(d, f, 0, endless, true)
	if c.Call.Class() == program.Sizes {
		return Allowed{Values: []Range{{f.size, f.mostSize}}}, err
	}
	if slices.ContainsFunc(f.changes, func(ch change) bool { return ch.call == program.Store && ch.published == 0 }) {
		err = errors.New("a server does not know of pages that are dirty in a mapping")
	}
	return c.seek(f.view), err
}

// readOf stops at the first piece that is short.
func readOf(s program.Step, f view) Allowed {
	if s.Call == program.Load {
		f.resize(endless)
	}
	if s.Stride == s.Length {
		s.Length, s.Count = s.Bytes(), 1
	}
	total := func(size int64) (n int64) {
		for i := int64(0); i < s.Pieces() && n == i*s.Length; i++ {
			n += min(max(size-s.Offset-i*s.Stride, 0), s.Length)
		}
		return n
	}
	allowed := Allowed{Values: []Range{{total(f.size), total(f.mostSize)}}}
	for i := range s.Pieces() {
		offset := s.Offset + i*s.Stride
		allowed.Content = allowed.Content.copyOf(f.content, offset, offset+s.Length, i*s.Length-offset)
	}
	return allowed
}

// seek lets a filesystem take any zeros for a hole, and any hole for data.
func (c *call) seek(f view) Allowed {
	var data []Extent // the bytes from the offset on that cannot be zeros
	for _, e := range f.content.Between(c.Offset, f.size) {
		if !slices.Contains(e.Sources, program.Source{}) {
			data = append(data, e)
		}
	}
	var allowed Allowed
	if c.Offset >= f.size || c.Call != program.SeekHole && data == nil {
		allowed.Errnos = []unix.Errno{unix.ENXIO}
	}
	switch {
	case c.Offset >= f.mostSize:
	case c.Call == program.SeekHole:
		from := c.Offset
		for _, e := range data {
			if from < e.From {
				allowed.Values = append(allowed.Values, Range{from, e.From - 1})
			}
			from = e.To
		}
		allowed.Values = append(allowed.Values, Range{from, f.mostSize})
	case data == nil:
		allowed.Values = []Range{{c.Offset, f.mostSize - 1}}
	default:
		allowed.Values = []Range{{c.Offset, data[0].From}}
	}
	return allowed
}
