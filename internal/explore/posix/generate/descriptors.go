package generate

import (
	"slices"

	"github.com/pfstest/pfstest/internal/explore/random"
	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
)

// by starts a step of a rank, or of the child that now acts for it.
func (b *builder) by(rank int, call program.Call) program.Step {
	return program.Step{Rank: rank, Child: b.child, Call: call}
}

// through starts a step on a descriptor.
func through(d model.Descriptor, call program.Call) program.Step {
	return program.Step{Rank: d.Rank, Child: d.Child, Call: call, FD: d.FD}
}

func isMapping(d model.Descriptor) bool { return d.To > 0 }

// files lists the descriptors that are neither mappings nor of folders.
func (b *builder) files() []model.Descriptor {
	return slices.DeleteFunc(b.model.Descriptors(), func(d model.Descriptor) bool { return isMapping(d) || d.File.IsFolder })
}

// descriptorOf is the one that a step uses or makes. Its FD is 0 if that is not open.
func (b *builder) descriptorOf(s program.Step) model.Descriptor {
	return b.model.Descriptor(s.Process(), s.FD)
}

func (b *builder) fileOf(s program.Step) model.File {
	if s.FD == 0 {
		return b.model.Named(s.Name)
	}
	return b.descriptorOf(s).File
}

// numbered gives a step a new descriptor.
func (b *builder) numbered(s program.Step) program.Step {
	b.fds++
	s.FD = b.fds
	return s
}

func (b *builder) opening(rank int, name string, flags program.Flags) program.Step {
	s := b.numbered(b.by(rank, program.Open))
	s.Name, s.Flags = name, flags
	return s
}

// open returns a new descriptor, or one whose FD is 0.
func (b *builder) open(rank int, name string, flags program.Flags) model.Descriptor {
	if b.model.Named(name).Inode == 0 {
		flags |= program.Create
	}
	b.makeRoom()
	return b.made(b.opening(rank, name, flags))
}

// makeRoom closes the oldest descriptor, if there are too many.
func (b *builder) makeRoom() {
	if open := b.model.Descriptors(); len(open) >= min(b.mostOpen, max(b.Files/max(b.Copies, 1), 1)) {
		b.close(open[0])
	}
}

// made adds a step that makes a descriptor, and returns that.
func (b *builder) made(s program.Step) model.Descriptor {
	b.add(s)
	return b.descriptorOf(s)
}

func (b *builder) close(d model.Descriptor) {
	if !isMapping(d) {
		b.on(d, program.Close)
		return
	}
	if b.Chance(0.7) {
		b.on(d, program.Msync)
	}
	b.on(d, program.Munmap)
}

func (b *builder) on(d model.Descriptor, call program.Call) bool { return b.add(through(d, call)) }

// closeAll ends mappings first, so that their dirty pages go with the close.
func (b *builder) closeAll() {
	for _, mappings := range []bool{true, false} {
		for _, d := range b.model.Descriptors() {
			if isMapping(d) == mappings {
				b.close(d)
			}
		}
	}
}

// access is the flags that a move needs, those that it cannot have, and one that it may have.
func (m move) access() (needs, bars, may program.Flags) {
	const modes = program.Direct | program.Appending
	switch class := m.call.Class(); {
	case m.call.Appends():
		return m.flags | program.Appending, program.ReadOnly, program.WriteOnly
	case m.call.Way() == program.Mapped && class == program.Writes, class == program.Locks, m.call == program.ExchangeRange, m.call == program.Mmap:
		return 0, program.ReadOnly | program.WriteOnly | modes, 0
	case class == program.Writes || class == program.Copies:
		return m.flags, program.ReadOnly | modes&^m.flags, program.WriteOnly
	case class == program.Reads:
		return m.flags, program.WriteOnly | program.Direct&^m.flags, program.ReadOnly
	case class == program.Truncates || class == program.Allocates:
		return 0, program.ReadOnly, program.WriteOnly
	}
	return 0, 0, 0
}

// descriptor finds or makes one that suits a move.
func (b *builder) descriptor(rank int, m move, fresh bool) model.Descriptor {
	needs, bars, may := m.access()
	mapped, folder := m.call.Uses(program.MappingFD) && m.call != program.Mmap, m.call == program.Relist
	if class := m.call.Class(); (class == program.SetsAttribute || class == program.GetsAttribute) && b.folders != nil {
		folder = b.Chance(0.5)
	}
	suited := slices.DeleteFunc(b.model.Descriptors(), func(d model.Descriptor) bool {
		return d.Process != program.Process{Rank: rank, Child: b.child} || d.Flags&needs != needs || d.Flags.Has(bars) || isMapping(d) != mapped || d.File.IsFolder != folder
	})
	switch {
	case len(suited) > 0 && !fresh && (m.call.Class() == program.Closes || b.Chance(b.reuse)):
		return random.Pick(b, suited...)
	case mapped:
		return b.mapping(b.descriptor(rank, move{call: program.Mmap}, fresh))
	case folder:
		b.makeRoom()
		s := b.numbered(b.by(rank, program.OpenFolder))
		s.Name = b.folder()
		return b.made(s)
	case b.Chance(0.25):
		needs |= may
	}
	return b.open(rank, random.Pick(b, b.names...), needs)
}

// mapping maps all of a file that the program's offsets cluster in, whether or not the file is yet so long.
func (b *builder) mapping(d model.Descriptor) model.Descriptor {
	s := b.numbered(through(d, program.Mmap))
	margin := min(4*b.unit+2*b.longest+b.limit, program.MaxLength/4)
	s.FromFD, s.Offset = d.FD, b.pageBelow(max(b.anchor-margin, 0))
	s.Length = b.pageAbove(b.anchor+margin) - s.Offset
	return b.made(s)
}
