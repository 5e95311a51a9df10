package generate

import (
	"cmp"
	"slices"

	"github.com/pfstest/pfstest/internal/explore/random"
	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
)

// inspect ends a program by looking at all that it did. An observation warms caches and
// flushes writes, so it varies who looks first, how, and after what.
func (b *builder) inspect() {
	if b.Chance(0.2) {
		b.settle(random.Pick(b, program.Fsync, program.Fdatasync))
	}
	if b.Chance(0.75) {
		open := slices.DeleteFunc(b.model.Descriptors(), func(d model.Descriptor) bool { return d.File.IsFolder })
		b.Shuffle(len(open), func(i, j int) { open[i], open[j] = open[j], open[i] })
		for i, d := range open {
			if i < 2 || !b.named(d.File) || isMapping(d) {
				b.examine(d)
			}
		}
		if b.Chance(0.2) {
			b.examineNames(b.actor(4))
		}
	}
	if b.Chance(0.8) || b.Consistency != model.POSIX {
		b.closeAll()
	}
	first := b.IntN(4)
	for i := range 1 + b.IntN(2) {
		b.examineNames(b.other(first + i))
	}
}

func (b *builder) settle(call program.Call) {
	for _, d := range b.files() {
		if !d.Flags.Has(program.ReadOnly) {
			b.on(d, call)
		}
	}
}

// allNames includes the one that a program of one file renames it to.
func (b *builder) allNames() []string {
	if len(b.names) == 1 && b.model.Exists("b") {
		return []string{"a", "b"}
	}
	return b.names
}

func (b *builder) named(f model.File) bool {
	return slices.ContainsFunc(b.allNames(), func(name string) bool { return b.model.Named(name).Inode == f.Inode })
}

// examineNames looks at each file through a new descriptor.
func (b *builder) examineNames(rank int) {
	for _, name := range b.allNames() {
		exists := b.model.Named(name).Inode != 0
		if !exists || b.Chance(0.3) {
			b.add(program.Step{Rank: rank, Call: program.Stat, Name: name})
		}
		if !exists {
			continue
		}
		flags := program.ReadOnly
		if b.Chance(0.15) && b.has("direct-io") {
			flags |= program.Direct
		}
		d := b.open(rank, name, flags)
		if b.Chance(0.3) || b.Consistency == model.CloseToOpen && b.Chance(0.5) {
			b.on(d, program.DropCache)
		}
		b.examine(d)
		b.close(d)
	}
}

// examine checks a file's size, data and holes, in any order.
func (b *builder) examine(d model.Descriptor) {
	if isMapping(d) {
		for _, window := range b.windows(d.File) {
			s := through(d, program.Load)
			s.Offset, s.Length = window.from, window.to-window.from
			b.add(b.fitted(s, d))
		}
		return
	}
	for _, observation := range b.Perm(3) {
		switch {
		case observation == 0 && b.Chance(0.7):
			b.on(d, random.Pick(b, program.Fstat, program.Fstat, program.SeekEnd))
		case observation == 1 && b.Chance(0.45):
			offset := random.Pick(b, 0, b.point(d.File))
			if len(b.touched) > 0 && b.Chance(0.6) { // the newest data is the likeliest to be missed
				offset = b.touched[len(b.touched)-1].from
			}
			for _, call := range []program.Call{program.SeekData, program.SeekHole} {
				s := through(d, call)
				s.Offset = offset
				b.add(s)
			}
		case observation == 2 && !d.Flags.Has(program.WriteOnly):
			for _, window := range b.windows(d.File) {
				b.readWindow(d, window)
			}
		}
	}
}

// windows covers a file's data, the places where any was, and its two ends, but not the far holes between.
func (b *builder) windows(f model.File) []span {
	const most = 8
	margin := random.Pick(b, b.Page, 2*b.Page, 64*kiB)
	spans := append([]span{{0, 0}, {f.Size, f.Size}}, b.touched...)
	for _, e := range f.Content {
		spans = append(spans, span{e.From, e.To})
	}
	slices.SortFunc(spans, func(x, y span) int { return cmp.Compare(x.from, y.from) })
	var windows []span
	for _, s := range spans {
		s = span{max(b.pageBelow(s.from)-margin, 0), min(s.to, f.Size) + margin}
		if last := len(windows) - 1; last >= 0 && s.from <= windows[last].to+64*kiB {
			windows[last].to = max(windows[last].to, s.to)
		} else if s.from <= f.Size {
			windows = append(windows, s)
		}
	}
	b.Shuffle(len(windows), func(i, j int) { windows[i], windows[j] = windows[j], windows[i] })
	return windows[:min(len(windows), most)]
}

// readWindow reads a range at once, or piece by piece as read-ahead expects, or backwards.
func (b *builder) readWindow(d model.Descriptor, window span) {
	s := program.Step{Rank: d.Rank, Child: d.Child, FD: d.FD, Offset: window.from, Length: window.to - window.from}
	if s.Call = b.way(reading).call; b.Chance(0.1) {
		s.Call = program.MapRead
	}
	if s.Length > 16*miB || b.Chance(0.2) {
		piece := random.Pick(b, b.Page, 64*kiB, 128*kiB, miB, 4*miB) + b.skew()%b.Page
		for piece < s.Length/256 {
			piece *= 2
		}
		s.Count, s.Length, s.Stride = s.Length/piece+1, piece, piece
		if whole := (d.File.Size - s.Offset) / piece; whole > 1 && b.Chance(0.15) {
			backwards := s
			backwards.Count = min(s.Count, whole)
			backwards.Offset, backwards.Stride = s.Offset+(backwards.Count-1)*piece, -piece
			b.add(b.fitted(backwards, d))
		}
	}
	whole := s.Call.Way() != program.Async && s.Call.Way() != program.Mapped || s.Count <= 1
	if !whole || !b.add(b.fitted(s, d)) {
		s.Call = program.Pread
		b.add(b.fitted(s, d))
	}
}
