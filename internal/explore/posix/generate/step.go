package generate

import (
	"slices"

	"github.com/pfstest/pfstest/internal/explore/random"
	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
)

// step fills in a move. It adds any open that the step needs, and not the step itself.
func (b *builder) step(rank int, m move, fresh bool) program.Step {
	s := program.Step{Rank: rank, Call: m.call}
	var d model.Descriptor
	switch {
	case m.call == program.Open:
		return b.opening(rank, random.Pick(b, b.names...), m.flags|random.Pick(b, 0, program.Create, program.Create))
	case m.call.Uses(program.HasName):
		b.chooseNames(&s)
		d.File = b.model.Named(s.Name)
	case m.call.Uses(program.HasFD):
		d = b.descriptor(rank, m, fresh)
		s.FD = d.FD
	}
	// A mapping cannot extend a file, so programs size it first, and then write into its holes.
	if offset, length := b.extent(d.File); m.call.Way() == program.Mapped && offset+length > d.File.Size && (d.File.Size == 0 || b.Chance(0.5)) {
		b.add(program.Step{Rank: rank, Call: program.Ftruncate, FD: d.FD, Offset: offset + length + b.length()})
		d = b.descriptorNumbered(d.FD)
	}
	switch m.call.Class() {
	case program.Writes, program.Reads, program.Allocates:
		s = b.rarer(b.ranged(s, d), b.ranged(s, d), d)
	case program.Copies:
		from := b.descriptor(rank, move{call: program.Pread}, fresh)
		s.FromFD, s.Offset = from.FD, b.point(d.File)
		if s.FromOffset, s.Length = b.within(from.File); b.Chance(0.3) && len(from.File.Content) > 0 { // all of its data, as cp does
			s.FromOffset = b.pageBelow(from.File.Content[0].From)
			s.Length = min(from.File.Size-s.FromOffset, 4*b.longest)
			s.Offset = random.Pick(b, s.FromOffset, s.Offset)
		}
	case program.Truncates, program.Seeks:
		s.Offset = b.point(d.File)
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
	case program.SetXattr:
		s.Length = b.UpTo(program.MaxXattr)
	case program.GetXattr:
		s.Length = program.MaxXattr
	}
}

// chooseNames mostly takes a name that exists, since calls that fail change little.
func (b *builder) chooseNames(s *program.Step) {
	names := b.names
	inFolders := slices.Contains(names, "d/a")
	switch s.Call {
	case program.Mkdir, program.Rmdir:
		names = []string{"d", "e"}
	case program.List, program.Populate, program.Depopulate, program.SyncFolder:
		if names = []string{"."}; inFolders {
			names = []string{".", "d", "d", "e"}
		}
	case program.Rename:
		if inFolders && b.Chance(0.25) {
			names = []string{"d", "e"}
		}
	}
	for range 3 {
		if s.Name = random.Pick(b, names...); b.model.Exists(s.Name) != (s.Call == program.Mkdir) {
			break
		}
	}
	if s.Call.Uses(program.HasTo) {
		others := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == s.Name })
		if len(others) == 0 {
			others = []string{"b"}
		}
		s.To = random.Pick(b, others...)
	}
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
	if class == program.Allocates {
		return s
	}
	s.Zeros = class == program.Writes && b.Chance(0.04)
	if async := s.Call.Way() == program.Async; b.Chance(0.12) || async && b.Chance(0.4) {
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
	if _, end := s.Span(); end > d.File.Size && (s.Call.Way() == program.Mapped || s.Call == program.UringRead) {
		s.Length, s.Count = max(min(s.Length, d.File.Size-s.Offset), 1), 0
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
	if s.Call.Appends() {
		s.Offset, s.Stride = 0, 0
	}
	if s.Count <= 1 {
		s.Count, s.Stride = 0, 0
	}
	return s
}
