package model

import (
	"cmp"
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/history/program"
)

// suits checks that a transfer is one that every filesystem must take through this descriptor.
func (c call) suits(d descriptor, f *file, writes bool) error {
	way, page := c.Call.Way(), c.rules.Page
	_, end := c.Span()
	aligned := c.Offset%page == 0 && c.Length%page == 0 && c.Stride%page == 0 && (way != program.Vectored || c.Length%(c.Value*page) == 0)
	switch {
	case writes && d.flags.Has(program.ReadOnly), (!writes || way == program.Mapped) && d.flags.Has(program.WriteOnly):
		return errors.New("the descriptor is not open for that")
	case writes && c.Call.Appends() != d.flags.Has(program.Appending):
		return errors.New("only an append goes through O_APPEND")
	case d.flags.Has(program.Direct) && (!aligned || way == program.Mapped || c.Call.Class() == program.Copies):
		return errors.New("it does not suit O_DIRECT")
	case way == program.Mapped && end > f.size:
		return errors.New("it maps more than the file holds")
	case c.Call == program.UringRead && end > f.size:
		return errors.New("through FUSE with direct_io, Linux itself miscounts an io_uring read past the end")
	}
	return nil
}

// change applies a call that alters a file's bytes or size.
func (c call) change(d descriptor, f *file) (Allowed, error) {
	switch class := c.Call.Class(); {
	case d.flags.Has(program.ReadOnly) || c.FD == 0 && f.readOnly():
		return Allowed{}, errReadOnly
	case class == program.Truncates:
		return gives(0), c.truncate(d, f, c.Offset)
	case class == program.Allocates:
		return gives(0), c.allocate(d, f)
	case class == program.Copies:
		return c.copy(d, f)
	}
	return gives(0), c.write(d, f)
}

func (c call) write(d descriptor, f *file) error {
	err := c.suits(d, f, true)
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
	c.alter(f, from, to, f.content.With(pieces...), max(f.size, to))
	return nil
}

func (c call) alter(f *file, from, to int64, content Content, size int64) {
	c.note(f, from, to, size)
	// POSIX leaves it open when a mapping marks the time, and says nothing of Linux's own calls.
	class := c.Call.Class()
	f.touch(class == program.Writes && c.Call.Way() != program.Mapped || class == program.Truncates && size != f.size)
	f.content = content
	f.resize(size)
}

func (c call) truncate(d descriptor, f *file, size int64) error {
	if err := c.settled(d, f, 0, endless, true); err != nil {
		return err
	}
	c.alter(f, min(size, f.size), endless, f.content.Truncated(size), size)
	return nil
}

func (c call) allocate(d descriptor, f *file) error {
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
		content = content.With(Extent{from, to, zeros})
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
	c.alter(f, from, to, content, size)
	return err
}

func (c call) copy(d descriptor, f *file) (Allowed, error) {
	from, refusal, err := c.descriptor(c.FromFD)
	source := c.files[from.inode]
	switch {
	case refusal != 0 || err != nil:
		return fails(refusal), err
	case from.inode == d.inode && max(c.Offset-c.FromOffset, c.FromOffset-c.Offset) < c.Length:
		return Allowed{}, errors.New("its source and its target overlap")
	case from.inode == d.inode && c.FromOffset+c.Length > f.size:
		return Allowed{}, errors.New("it may copy what it adds to the file")
	}
	n := min(c.Length, max(source.size-c.FromOffset, 0))
	err = cmp.Or(c.suits(d, f, true), c.suits(from, &source, false), c.settled(from, &source, 0, endless, true), c.settled(d, f, c.Offset, c.Offset+n, false))
	if n == 0 {
		f.touch(false)
		return gives(0), err
	}
	content := f.content.Truncated(c.Offset).
		copyOf(source.content, c.FromOffset, c.FromOffset+n, c.Offset-c.FromOffset).
		copyOf(f.content, c.Offset+n, endless, 0)
	c.alter(f, c.Offset, c.Offset+n, content, max(f.size, c.Offset+n))
	return gives(n), err
}

// observe gives what a read, a stat or a seek may see of a file.
func (c call) observe(d descriptor, f file) (Allowed, error) {
	if c.Call.Class() == program.Reads {
		from, to := c.Span()
		return c.read(f), cmp.Or(c.suits(d, &f, false), c.settled(d, &f, from, to, true))
	}
	err := c.settled(d, &f, 0, endless, true)
	if c.Call.Class() == program.Sizes {
		return Allowed{Values: []Range{{f.size, f.mostSize}}}, err
	}
	return c.seek(f), err
}

// read stops at the first piece that is short.
func (c call) read(f file) Allowed {
	if c.Stride == c.Length {
		c.Length, c.Count = c.Bytes(), 1
	}
	total := func(size int64) (n int64) {
		for i := int64(0); i < c.Pieces() && n == i*c.Length; i++ {
			n += min(max(size-c.Offset-i*c.Stride, 0), c.Length)
		}
		return n
	}
	allowed := Allowed{Values: []Range{{total(f.size), total(f.mostSize)}}}
	for i := range c.Pieces() {
		offset := c.Offset + i*c.Stride
		allowed.Content = allowed.Content.copyOf(f.content, offset, offset+c.Length, i*c.Length-offset)
	}
	return allowed
}

// seek lets a filesystem take any zeros for a hole, and any hole for data.
func (c call) seek(f file) Allowed {
	var data []Extent // the bytes from the offset on that cannot be zeros
	for _, e := range f.content.Between(c.Offset, f.size) {
		if !slices.Contains(e.Sources, program.Source{}) {
			data = append(data, e)
		}
	}
	var allowed Allowed
	if c.Offset >= f.size || c.Call == program.SeekData && data == nil {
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
