package generate

import (
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/explore/random"
	"github.com/pfstest/pfstest/internal/history/program"
)

// prepare sometimes gives the first file a layout, and mostly some data.
func (b *builder) prepare(withData float64) {
	if stripe := max(b.unit/(64*kiB), 1) * 64 * kiB; b.Chance(0.3) && stripe*64 <= b.Disk {
		s := program.Step{Rank: b.ranks[0], Call: program.Layout, Name: "a", Length: stripe, Value: b.UpTo(4)}
		if b.Chance(0.5) && b.usable(move{call: program.Composite}) { // Its first component ends among the program's offsets.
			s.Call, s.Offset = program.Composite, max(b.anchor/stripe+b.Int64N(2), 1)*stripe
		}
		if b.add(s) {
			b.block = max(b.block, stripe)
		}
	}
	if !b.Chance(withData) {
		return
	}
	d := b.open(b.ranks[0], "a", 0)
	length := min(random.Pick(b, b.length(), 4*b.unit, 4*b.unit+b.skew()), 2*b.longest)
	b.add(program.Step{Rank: d.Rank, Call: program.Pwrite, FD: d.FD, Offset: max(b.anchor-length/2, 0), Length: length})
	if b.Chance(0.4) {
		b.on(d, random.Pick(b, program.Close, program.Fsync))
	}
}

// short goes through every sequence of two kinds of move, and of three, each by
// either of two clients. Most reported bugs need no more on a new file.
func (b *builder) short() {
	kinds := slices.DeleteFunc(slices.Concat(changing, handling, naming, []kind{reading, sizing}), func(k kind) bool { return !b.usable(k[0]) })
	if b.prepare(0.75); b.Chance(0.7) {
		b.open(b.other(0), "a", 0)
		if d := b.open(b.other(1), "a", 0); b.Chance(0.4) {
			b.examine(d)
		}
	}
	// The stride is a prime, so the walk meets every sequence before it meets one again.
	const stride = 7919
	index := (b.start + b.number/2) * stride
	for range 2 + b.number%2 {
		b.do(b.other(index%2), b.way(kinds[index/2%len(kinds)]))
		index /= 2 * len(kinds)
	}
	b.inspect()
}

// mixed is longer sequences of a few kinds of move.
func (b *builder) mixed() {
	b.names = []string{"a", "b", "c"}[:random.Pick(b, 1, 1, 1, 2, 3)]
	kinds := slices.Concat([]kind{random.Pick(b, writing, writing, writing, appending, directWriting)}, b.some(0.22, changing), b.some(0.3, looking, handling), b.some(0.08, naming, setting, []kind{storing, positioned, plain(program.Dup)}))
	b.prepare(0.4)
	b.wander(3+int(b.UpTo(60)), 1+b.IntN(4), kinds)
	b.inspect()
}

// dense is hundreds of calls all over one small file, so that their ranges meet in every way.
func (b *builder) dense() {
	b.limit = random.Pick(b, 4*b.Page, 8*b.Page, 64*kiB, 64*kiB, 256*kiB)
	b.anchor, b.unit, b.longest, b.block = 0, b.Page, b.limit/random.Pick[int64](b, 4, 4, 16), b.Page
	b.mostSteps, b.reuse = program.MaxSteps, random.Pick(b, 1, 1, 0.99)
	kinds := []kind{plain(program.MapDirty, program.MapDirty, program.MapDirty, program.MapWrite), truncating, allocating, punching, shifting, copying, sharing, mappedReading}
	if b.number%3 > 0 { // With fewer kinds, long sequences of them come up.
		kinds = slices.Concat(b.some(0.35, kinds), b.some(0.15, []kind{appending, seeking, advising, closing, emptying}, random.Pick(b, []kind{directWriting, directReading}, []kind{storing, loading})))
	}
	kinds = slices.DeleteFunc(append(kinds, writing, writing, reading, reading, sizing), func(k kind) bool { return !b.usable(k[0]) })
	actors, flushes := random.Pick(b, 1, 1, 1, 2), random.Pick(b, 0, 0, 0, 0.02)
	const forTheEnd = 60
	for rank, tries := b.ranks[0], 0; len(b.Steps) < program.MaxSteps-forTheEnd && tries < program.MaxSteps; tries++ {
		if b.Chance(0.1) {
			rank = b.actor(actors)
		}
		if b.do(rank, b.way(random.Pick(b, kinds...))); b.Chance(flushes) {
			b.do(rank, b.way(syncing))
		}
	}
	b.inspect()
}

// turns has ranks take turns with a file, each from an open to a close, which is how most programs share one.
func (b *builder) turns() {
	if b.Chance(0.6) {
		b.anchor, b.unit, b.longest = 0, 512, random.Pick(b, 200, b.Page)
	}
	b.reuse = 1
	b.prepare(0.3)
	kinds := slices.Concat([]kind{inTurn(b.number)}, b.some(0.1, changing, looking, naming))
	actors := random.Pick(b, 2, 2, 3)
	for turn := range 3 + b.IntN(4) {
		for range b.UpTo(2) {
			b.do(b.other(turn%actors), b.way(random.Pick(b, kinds[0], random.Pick(b, kinds...))))
		}
		if b.Chance(0.15) {
			b.settle(program.Fsync)
		}
		b.closeAll()
	}
	b.inspect()
}

// large is a few transfers that each span several stripes or requests.
func (b *builder) large() {
	b.unit = random.Pick(b, miB, miB, 2*miB, 4*miB, b.Stripe)
	b.longest = min(random.Pick[int64](b, 2, 2, 4, 4, 4, 8, 8, 16, 40)*b.unit, b.Disk/4, program.MaxLength/2)
	b.prepare(0.2)
	m := random.Pick(b, random.Pick(b, writing, writing, directWriting, directWriting, appending, syncedWriting)...)
	if !b.usable(m) {
		m = writing[0]
	}
	d := b.descriptor(b.ranks[0], m, false)
	s := program.Step{Rank: d.Rank, Call: m.call, FD: d.FD, Offset: random.Pick(b, b.anchor, b.point(d.File)), Length: b.longest + b.skew()}
	if b.add(b.fitted(s, d)) && b.Chance(0.4) {
		b.copyWhole(s)
	}
	b.wander(b.IntN(4), 2, slices.Concat([]kind{writing}, b.some(0.4, changing, looking, handling)))
	b.inspect()
}

// copyWhole copies what a step wrote to a second file, which has had a move or two of its own.
func (b *builder) copyWhole(written program.Step) {
	rank := b.actor(2)
	b.names, b.reuse = []string{"b"}, 0
	b.open(rank, "b", 0)
	b.wander(b.IntN(3), 2, []kind{writing, truncating, emptying, allocating})
	from, to := b.open(rank, "a", program.ReadOnly), b.open(rank, "b", 0)
	b.names = []string{"a", "b"}
	b.add(program.Step{Rank: rank, Call: b.way(copying).call, FD: to.FD, FromFD: from.FD, Offset: written.Offset, FromOffset: written.Offset, Length: written.Length})
}

// stream writes a file from its start to past a power of two, as a checkpoint does, and reads it back.
func (b *builder) stream() {
	ladder := []int64{4, 64, 16, 8, 128, 32, 2, 64, 16, 4, 256, 8, 64, 32}
	total := ladder[b.number%len(ladder)] * miB
	total = min(total+total/32+b.UpTo(4*miB), b.Disk*3/4, b.reach/2)
	b.anchor, b.unit = 0, miB
	b.prepare(0)
	m := b.way(random.Pick(b, writing, writing, writing, writing, appending, directWriting))
	if !b.usable(m) || m.call.Way() == program.Async {
		m = writing[0]
	}
	piece := random.Pick(b, 4*kiB, 32*kiB, 128*kiB, miB, miB, 4*miB, 8*miB, 47008, 100_000, 1_000_000, miB+1, 3*miB-1, b.UpTo(4*miB))
	for piece < total/4096 {
		piece *= 2
	}
	piece = min(piece, total/2)
	if m.flags.Has(program.Direct) {
		piece = b.pageAbove(piece)
	}
	d := b.descriptor(b.ranks[0], m, true)
	if !m.call.Appends() && b.Chance(0.2) {
		b.add(random.Pick(b, program.Step{Rank: d.Rank, Call: program.Ftruncate, FD: d.FD, Offset: total}, program.Step{Rank: d.Rank, Call: program.Allocate, FD: d.FD, Length: total}))
	}
	// Mostly nothing disturbs the stream. Otherwise another call, or another writer, comes between its parts.
	parts, offset := random.Pick[int64](b, 1, 1, 1, 2, 3), random.Pick(b, 0, 0, 0, b.UpTo(b.Page))
	for part := range parts {
		if part > 0 {
			b.wander(1, 2, slices.Concat(looking, handling))
			d = b.descriptor(b.actor(2), m, false)
		}
		s := b.fitted(program.Step{Rank: d.Rank, Call: m.call, FD: d.FD, Offset: offset, Length: piece, Count: total/parts/piece + 1, Stride: piece}, d)
		b.add(s)
		offset += s.Bytes()
	}
	if b.Chance(0.3) {
		b.wander(2, 2, changing)
	}
	if open := b.files(); len(open) > 0 && b.Chance(0.3) {
		b.examine(random.Pick(b, open...))
	}
	b.closeAll()
	b.examineNames(b.actor(2))
}

// ageing lets time pass over dirty data and idle descriptors, while ranks watch
// or do nothing: write-back, leases and cache lifetimes go by timers.
func (b *builder) ageing() {
	ladder := []int64{20, 100, 5, 300, 50, 1200, 10, 100, 30, 600, 20, 200, 2500, 50, 10, 100, 20, 300, 5500, 50, 1200, 35_000}
	pause := ladder[b.number%len(ladder)]
	if longest := int64(b.LongestPause / time.Millisecond); pause > longest {
		pause = min(longest, 50)
	}
	b.names = []string{"a", "b", "c"}[:random.Pick(b, 1, 1, 3)]
	b.longest = min(b.longest, 160*kiB)
	kinds := slices.Concat([]kind{writing, writing}, b.some(0.2, changing, handling, looking, naming))
	b.prepare(0.7)
	b.wander(int(b.UpTo(4))*len(b.names), 2, kinds)
	b.do(b.ranks[0], b.way(writing))
	waiting := program.Step{Rank: b.ranks[0], Call: program.Pause, Value: pause}
	watched := len(b.ranks) > 1 && b.Chance(0.75) && b.tryRace(func() []program.Step {
		steps, observations := []program.Step{waiting}, []kind{seeking, reading, random.Pick(b, sizing, seeking)}
		for i, rank := range b.ranks[1:] {
			steps = append(steps, b.watching(rank, b.way(observations[(i+b.number)%len(observations)])))
		}
		return steps
	})
	if !watched {
		b.add(waiting)
	}
	b.wander(b.IntN(6), 2, kinds)
	b.inspect()
}
