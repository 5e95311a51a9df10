package generate

import (
	"path"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/explore/random"
	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
)

// step fills in a move. It adds any open that the step needs, and not the step itself.
func (b *builder) step(rank int, m move, fresh bool) program.Step {
	s := b.by(rank, m.call)
	var d model.Descriptor
	switch {
	case m.call == program.Open:
		return b.opening(rank, b.file(), m.flags|random.Pick(b, 0, program.Create, program.Create))
	case m.call == program.Dup:
		b.makeRoom()
		s.FromFD = b.descriptor(rank, m, fresh).FD
		return b.numbered(s)
	case m.call.Uses(program.HasName):
		b.chooseNames(&s)
		if d.File = b.model.Named(s.Name); m.call.Uses(program.NewFD) {
			s = b.numbered(s)
		}
	case m.call.Uses(program.HasFD):
		d = b.descriptor(rank, m, fresh)
		s.FD = d.FD
	}
	// A mapping cannot extend a file, so programs size it first, and then write into its holes.
	if m.call.Way() == program.Mapped {
		if offset, length := b.extent(d.File); offset+length > d.File.Size && (d.File.Size == 0 || b.Chance(0.5) && !m.call.Observes()) {
			grow := through(b.descriptor(rank, truncating[0], false), program.Ftruncate)
			grow.Offset = offset + length + b.length()
			b.add(grow)
			d = b.descriptorOf(s)
		}
	}
	switch m.call.Class() {
	case program.Writes, program.Reads, program.Allocates:
		s = b.rarer(b.ranged(s, d), b.ranged(s, d), d)
	case program.Copies:
		b.chooseSource(&s, d, b.descriptor(rank, sourceOf(m), fresh))
	case program.Truncates:
		other := s
		s.Offset, other.Offset = b.point(d.File), b.point(d.File)
		s = b.rarer(s, other, d)
	case program.Seeks, program.Positions:
		if m.call.Uses(program.HasOffset) {
			s.Offset = b.point(d.File)
		}
	case program.Locks:
		s.Lock = random.Pick(b, program.ReadLock, program.WriteLock, program.WriteLock, program.Unlock)
		if m.call.Uses(program.HasOffset) {
			s.Offset, s.Length = b.extent(d.File)
			s.Length *= random.Pick[int64](b, 0, 1, 1, 1, 1, 1)
		}
	default:
		b.chooseValue(&s, d.File)
	}
	return s
}

func sourceOf(m move) move {
	if m.call == program.ExchangeRange {
		return m
	}
	return move{call: program.Pread}
}

func (b *builder) chooseSource(s *program.Step, to, from model.Descriptor) {
	s.FromFD, s.Offset = from.FD, b.point(to.File)
	if s.FromOffset, s.Length = b.within(from.File); b.Chance(0.3) && len(from.File.Content) > 0 && from.File.Inode != to.File.Inode { // all of its data, as cp does
		s.FromOffset = b.pageBelow(from.File.Content[0].From)
		s.Length = min(from.File.Size-s.FromOffset, 4*b.longest)
		s.Offset = random.Pick(b, s.FromOffset, s.Offset)
	}
	if from.File.Inode == to.File.Inode {
		s.Length = min(s.Length, from.File.Size-s.FromOffset, max(s.Offset-s.FromOffset, s.FromOffset-s.Offset))
	}
	if slices.Contains(sharing, move{call: s.Call}) {
		s.Offset, s.FromOffset = b.pageBelow(s.Offset), b.pageBelow(s.FromOffset)
		s.Length = min(max(b.pageBelow(s.Length), b.Page), b.pageBelow(from.File.Size)-s.FromOffset)
	}
}

func (b *builder) chooseValue(s *program.Step, f model.File) {
	switch s.Call {
	case program.ReadAhead:
		s.Offset, s.Length = b.within(f)
	case program.Pause:
		s.Value = random.Pick[int64](b, 1, 2, 5)
	case program.Populate:
		s.Value, s.Length = random.Pick(b, 40, 70, 140, b.UpTo(300), b.UpTo(1500), 1100), random.Pick[int64](b, 1, 1, 30, 100)
	case program.Chmod:
		s.Value = random.Pick[int64](b, 0o400, 0o600, 0o640, 0o644, 0o700)
	case program.SetMtime:
		s.Value = 1_000_000_000 + 2*b.Int64N(1000)
	case program.SetXattr, program.CreateXattr, program.ReplaceXattr, program.RemoveXattr, program.GetXattr:
		// Together they must fit one small block.
		if s.Value, s.Length = random.Pick[int64](b, 0, 0, 0, 1, 1, 2), b.UpTo(program.MaxXattr*3/4); s.Value > 0 || b.Chance(0.1) {
			s.Length = b.Int64N(4) * b.Int64N(8)
		}
		if s.Call == program.RemoveXattr {
			s.Length = 0
		} else if s.Call == program.GetXattr && b.Chance(0.8) {
			s.Length = program.MaxXattr
		}
	}
}

// file is mostly the name of one. In a program with symbolic links it may be that of a link, or of a folder.
func (b *builder) file() string {
	if b.links != nil && b.Chance(0.25) {
		return random.Pick(b, slices.Concat(b.links, b.links, b.folders)...)
	}
	return random.Pick(b, b.names...)
}

func (b *builder) folder() string {
	return random.Pick(b, slices.Concat([]string{"."}, b.folders, b.folders)...)
}

// chooseNames mostly takes a name that exists, or for a new one a name that does not, since calls that fail change little.
func (b *builder) chooseNames(s *program.Step) {
	folders := b.folders
	if folders == nil {
		folders = []string{"d", "e"}
	}
	pick := b.file
	switch makes := s.Call == program.Mkdir || s.Call == program.Symlink || s.Call == program.Mkfifo; {
	case s.Call.ListsFolder() || s.Call == program.Populate || s.Call == program.SyncFolder || s.Call == program.Tmpfile:
		pick = b.folder
	case b.links != nil && b.Chance(0.15): // Any name can be of any kind.
		pick = func() string { return random.Pick(b, slices.Concat(b.names, b.links, folders)...) }
	case s.Call == program.Mkdir || s.Call == program.Rmdir || s.Call != program.Link && s.Call.Uses(program.HasTo) && !makes && b.folders != nil && b.Chance(0.25):
		pick = func() string { return random.Pick(b, folders...) }
	case b.links != nil && (makes || s.Call == program.Readlink || s.Call == program.Lstat):
		pick = func() string { return random.Pick(b, b.links...) }
	}
	for range 3 {
		if s.Name = pick(); b.model.Exists(s.Name) != (s.Call == program.Mkdir || s.Call == program.Symlink || s.Call == program.Mkfifo) {
			break
		}
	}
	if s.Call == program.Symlink {
		s.To = b.target()
		return
	}
	for try := 0; s.Call.Uses(program.HasTo) && (s.To == "" || s.To == s.Name); try++ {
		if s.To = pick(); try > 8 {
			s.To = map[bool]string{true: "c", false: "b"}[s.Name == "b"]
		}
	}
}

// target is what a symbolic link holds: another name, part of one, or a long text that leads nowhere.
func (b *builder) target() string {
	name := random.Pick(b, slices.Concat(b.names, b.names, b.folders, b.links)...)
	if b.Chance(0.1) {
		return strings.Repeat("nowhere/", int(b.NearPower(120))) + "a"
	}
	return random.Pick(b, name, path.Base(name))
}

// within is an extent that starts inside a file, if it has any bytes.
func (b *builder) within(f model.File) (offset, length int64) {
	for range 4 {
		if offset, length = b.extent(f); offset < f.Size {
			return offset, length
		}
	}
	return max(f.Size-length, 0), length
}

// ranged gives a step its range, and sometimes repeats it in a row, with gaps, backwards or in one place.
func (b *builder) ranged(s program.Step, d model.Descriptor) program.Step {
	class := s.Call.Class()
	moves := s.Call == program.CollapseRange || s.Call == program.InsertRange
	if s.Offset, s.Length = b.extent(d.File); class == program.Reads || s.Call.Way() == program.Mapped || moves || s.Call == program.PunchHole && b.Chance(0.6) {
		s.Offset, s.Length = b.within(d.File)
	}
	if moves {
		s.Offset, s.Length = b.pageBelow(s.Offset), b.pageAbove(s.Length)
	}
	if s.Call == program.PunchHole && b.Chance(0.05) {
		s.Count, s.Stride = 1+b.UpTo(30), 2*s.Length
	}
	if class == program.Allocates {
		return s
	}
	s.Zeros = class == program.Writes && b.Chance(0.04)
	if async := s.Call.Way() == program.Async; b.Chance(0.12) && b.limit == 0 || async && b.Chance(0.4) {
		s.Count = 1 + b.UpTo(random.Pick[int64](b, 4, 8, 8, 30, 30, 30, 300, 3000))
		s.Length = max(min(s.Length, 4*b.longest/s.Count), min(s.Length, 100))
		s.Stride = random.Pick(b, 1, 1, 1, 1, 2, 1+b.UpTo(8), -1, 0) * s.Length
		if s.Stride < 0 {
			s.Offset -= (s.Count - 1) * s.Stride
		} else if b.Chance(0.5) { // so that it runs up to a boundary and over it
			s.Offset = max(s.Offset-b.UpTo(s.Count)*s.Stride, 0)
		}
	}
	return b.fitted(s, d)
}

// fitted makes a transfer suit its call and its descriptor.
func (b *builder) fitted(s program.Step, d model.Descriptor) program.Step {
	last := d.File.Size
	if s.Call == program.Load {
		last = b.pageAbove(last)
	}
	if isMapping(d) {
		s.Offset, last = max(s.Offset, d.From), min(last, d.To)
	}
	if _, end := s.Span(); end > last && (s.Call.Way() == program.Mapped || s.Call == program.UringRead) {
		s.Length, s.Count = max(min(s.Length, last-s.Offset), 1), 0
	}
	if s.Call == program.WriteAtomic {
		s.Length, s.Count = b.Page, 0
	}
	direct := d.Flags.Has(program.Direct)
	if direct {
		length := b.pageAbove(s.Length)
		s.Offset, s.Stride, s.Length = b.pageBelow(s.Offset), s.Stride/s.Length*length, length
	}
	switch s.Call.Way() {
	case program.Vectored:
		s.Value = min(random.Pick(b, 2, 3, 4, 16, b.UpTo(program.MaxSegments)), s.Length)
		for direct && s.Length%(s.Value*b.Page) != 0 {
			s.Value--
		}
	case program.Async:
		s.Count = min(s.Count, program.MaxInFlight)
	}
	if !s.Call.Uses(program.HasOffset) {
		s.Offset, s.Stride = 0, 0
	}
	if s.Count <= 1 {
		s.Count, s.Stride = 0, 0
	}
	return s
}
