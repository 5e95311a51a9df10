package generate

import (
	"reflect"
	"slices"

	"github.com/pfstest/pfstest/internal/explore/random"
	"github.com/pfstest/pfstest/internal/history/program"
)

// repeat gives a race several chances, on many files at once or on one after another.
func (b *builder) repeat() {
	// The first programs try many races a few times each, which is enough for a wide window.
	times := min(random.Pick(b, 2, 2, 2, 4, 4, 4, 8, 8, 16, 64), 2+b.number/16)
	if b.longest > 64*kiB {
		times = min(times, 4)
	}
	if b.Chance(0.5) && !b.alone && int64(times)*8*max(b.longest, b.block) < b.Disk {
		b.Copies = times
	} else {
		b.Rounds = times
	}
}

// tryRace adds the first race that the model can check, of a few that draw makes.
func (b *builder) tryRace(draw func() []program.Step) bool {
	for range 6 {
		if b.attempt(func() bool {
			steps := draw()
			b.race++
			for i := range steps {
				steps[i].Race = b.race
			}
			return steps != nil && b.add(steps...)
		}) {
			return true
		}
	}
	return false
}

func (b *builder) racing(rank int, k kind) program.Step {
	m := b.way(k)
	if !b.usable(m) {
		m = writing[0]
	}
	return b.step(rank, m, false)
}

// watching is an observation that is repeated for as long as the race lasts. It mostly takes in the start of the data.
func (b *builder) watching(rank int, m move) program.Step {
	if !b.usable(m) {
		m = reading[0]
	}
	s := b.step(rank, m, false)
	if content := b.fileOf(s).Content; m.call.Class() == program.Seeks && len(content) > 0 && b.Chance(0.7) {
		s.Offset = random.Pick(b, content...).From
	}
	s.Watch = true
	return s
}

// aimed moves a transfer onto the range that another step changes, or next to it.
func (b *builder) aimed(s, at program.Step) program.Step {
	class, d := s.Call.Class(), b.descriptorOf(s)
	from, to := at.Span()
	if !at.Call.Uses(program.HasOffset) {
		from, to = d.File.Size, d.File.Size+at.Bytes()
	}
	switch class {
	case program.Reads:
		s.Offset = max(from-random.Pick(b, 0, 0, b.Page), 0)
		s.Length = min(to-s.Offset+random.Pick(b, 1, b.Page), 4*b.longest)
	case program.Writes:
		s.Offset = max(random.Pick(b, from, to, to, to+b.Page, from-s.Length), 0)
	default:
		return s
	}
	s.Count, s.Stride = 0, 0
	return b.fitted(s, d)
}

// dataRace has one rank change a file, or write it back, while others change it or watch it.
func (b *builder) dataRace() {
	b.reuse = 0.9
	if b.Chance(0.6) {
		b.longest = random.Pick(b, 200, b.Page, 3*b.Page)
	}
	b.repeat()
	b.prepare(0.6)
	b.wander(b.IntN(3), 2, slices.Concat(changing, handling, looking))
	kinds := []func() []program.Step{b.contending, b.alike, b.watched, b.growing, b.interleaved, b.watched, b.contending, b.alike}
	b.tryRace(kinds[b.number%len(kinds)])
	if b.Chance(0.3) {
		b.wander(1, 2, []kind{writing, appending})
	}
	b.inspect()
}

// inTurn is the kind of change for the nth race of its form. Writes and appends, which programs make most, come round most often.
func inTurn(n int) kind {
	if n%3 == 2 {
		return changing[n/3%len(changing)]
	}
	return []kind{writing, appending}[n%3]
}

// alike has the ranks make one kind of change at once, as the ranks of a job do.
func (b *builder) alike() []program.Step {
	k := inTurn(b.number / 4)
	steps := []program.Step{b.racing(b.ranks[0], k)}
	for _, rank := range b.ranks[1:min(len(b.ranks), random.Pick(b, 2, 2, 3))] {
		steps = append(steps, b.aimed(b.racing(rank, k), steps[0]))
	}
	return steps
}

// watched has the other ranks look at one rank's change, each in another way, which tries three pairs of calls for the price of one.
func (b *builder) watched() []program.Step {
	steps := []program.Step{b.racing(b.ranks[0], inTurn(b.number/4))}
	return append(steps, b.watchers(steps[0])...)
}

// growing has one rank extend a file piece by piece, as a log or a checkpoint grows, while the others watch.
func (b *builder) growing() []program.Step {
	lead := b.racing(b.ranks[0], random.Pick(b, writing, writing, appending))
	d := b.descriptorOf(lead)
	lead.Offset, lead.Length, lead.Count = d.File.Size, min(lead.Length, 4*b.Page), random.Pick[int64](b, 4, 16, 48)
	lead.Stride = lead.Length
	lead = b.fitted(lead, d)
	return append([]program.Step{lead}, b.watchers(lead)...)
}

// watchers look in different ways. With three, one always reads.
func (b *builder) watchers(lead program.Step) (steps []program.Step) {
	observations := []kind{sizing, listing, seeking}
	b.Shuffle(len(observations), reflect.Swapper(observations))
	observations = slices.Insert(observations, b.IntN(len(observations)), reading)
	for i, rank := range b.ranks[1:] {
		steps = append(steps, b.mostlyAimed(b.watching(rank, b.way(observations[i])), lead))
	}
	return steps
}

func (b *builder) mostlyAimed(s, at program.Step) program.Step {
	if at.Call.Uses(program.HasLength) && b.Chance(0.85) {
		return b.aimed(s, at)
	}
	return s
}

// contending mixes any changes, flushes and observations.
func (b *builder) contending() []program.Step {
	changes := slices.Concat([]kind{writing, writing, writing, writing, writing, appending, appending, appending, truncating, truncating}, changing)
	flushes := []kind{syncing, syncing, closing, closing, advising}
	first := random.Pick(b, changes...)
	if b.Chance(0.25) {
		b.do(b.ranks[0], b.way(writing))
		first = random.Pick(b, flushes...)
	}
	lead := b.racing(b.ranks[0], first)
	steps := []program.Step{lead}
	if b.Chance(0.35) {
		steps = append(steps, b.racing(b.ranks[0], random.Pick(b, slices.Concat(flushes, []kind{first, first, first, sizing, reading})...)))
	}
	if b.Chance(0.3) {
		return append(steps, b.watchers(lead)...)
	}
	rivals := slices.Clone(b.ranks[1:])
	if b.Chance(0.25) {
		slices.Reverse(rivals)
	}
	for _, rank := range rivals[:min(len(rivals), random.Pick(b, 1, 1, 2))] {
		var s program.Step
		switch draw := b.IntN(20); {
		case draw < 5:
			s = b.watching(rank, b.way(random.Pick(b, reading, reading, reading, sizing, sizing, seeking, seeking, listing, directReading, mappedReading)))
		case draw < 7:
			s = b.racing(rank, first)
		case draw < 15:
			s = b.racing(rank, random.Pick(b, changes...))
		default:
			s = b.racing(rank, random.Pick(b, slices.Concat(flushes, naming, setting, []kind{opening})...))
		}
		steps = append(steps, b.mostlyAimed(s, lead))
	}
	return steps
}

// interleaved deals a range out to the ranks in turn, as a collective write does.
func (b *builder) interleaved() (steps []program.Step) {
	ranks := b.ranks[:min(len(b.ranks), 2+b.IntN(3))]
	m, length, count := b.way(random.Pick(b, writing, writing, writing, directWriting)), b.length(), b.UpTo(24)
	if !b.usable(m) {
		m = writing[0]
	}
	if m.flags.Has(program.Direct) || b.Chance(0.3) {
		length = b.pageAbove(length)
	}
	count = min(count, 4*b.longest/length+1)
	start := b.point(b.model.Named("a"))
	for i, rank := range ranks {
		d := b.descriptor(rank, m, false)
		s := program.Step{Rank: rank, Call: m.call, FD: d.FD, Offset: start + int64(i)*length, Length: length, Count: count, Stride: int64(len(ranks)) * length}
		steps = append(steps, b.fitted(s, d))
	}
	return steps
}

// nameRace has ranks create, rename and remove the same few names, while others look them up or list them.
func (b *builder) nameRace() {
	changes := []kind{creating, flagged(program.Create, program.Open), renaming, renaming, unlinking, linking, plain(program.Mkdir)}
	if b.useFolders() {
		changes = append(changes, foldering)
	}
	if b.Chance(0.04) {
		b.Rounds = 2
		b.do(b.ranks[0], move{call: program.Populate})
	} else {
		b.repeat()
	}
	for _, name := range b.names {
		if b.Chance(0.55) {
			d := b.open(b.actor(2), name, 0)
			b.add(program.Step{Rank: d.Rank, Call: program.Pwrite, FD: d.FD, Length: b.length()})
			b.close(d)
		}
	}
	b.tryRace(func() (steps []program.Step) {
		lead := b.racing(b.ranks[0], random.Pick(b, changes...))
		for i, rank := range b.ranks[:min(len(b.ranks), random.Pick(b, 2, 2, 3))] {
			s := lead
			switch draw := b.IntN(10); {
			case i == 0:
			case draw < 4 && lead.Call == program.Open:
				s = b.opening(rank, lead.Name, lead.Flags)
			case draw < 3:
				s.Rank = rank
			case draw < 7:
				s = b.watching(rank, move{call: random.Pick(b, program.Stat, program.Stat, program.List)})
				if s.Call == program.Stat && lead.To != "" {
					s.Name = lead.To
				}
			default:
				s = b.racing(rank, random.Pick(b, append(changes, opening)...))
			}
			if steps = append(steps, s); s.Call == program.Open && i < 2 && b.Chance(0.7) {
				// What each then writes or reads shows whether they opened the same file.
				steps = append(steps, program.Step{Rank: rank, Call: random.Pick(b, program.Pwrite, program.Pwrite, program.Pread), FD: s.FD, Offset: int64(i) * b.Page, Length: b.length()})
			}
		}
		return steps
	})
	b.add(program.Step{Rank: b.actor(4), Call: program.List, Name: "."})
	b.inspect()
}
