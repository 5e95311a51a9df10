package generate

import (
	"slices"

	"github.com/pfstest/pfstest/internal/explore/random"
	"github.com/pfstest/pfstest/internal/history/program"
)

// mappings keeps mappings across other calls, and faults their pages in while another thread or process of the client writes them.
func (b *builder) mappings() {
	b.unit, b.longest, b.reuse = b.Page, random.Pick(b, b.Page, 3*b.Page, 64*kiB), 0.95
	if b.Chance(0.7) {
		b.ranks = slices.DeleteFunc(b.ranks, func(rank int) bool { return b.ClientOf[rank] != b.ClientOf[b.ranks[0]] })
	}
	races := b.number%2 == 1
	if b.alone = true; races {
		b.repeat()
	}
	b.prepare(0.6)
	kinds := slices.Concat([]kind{storing, loading, loading, writing}, b.some(0.25, changing, handling, []kind{reading, reading, sizing, plain(program.Munmap)}), b.some(0.1, naming))
	if races {
		b.wander(b.IntN(3), 2, kinds)
		b.faultDuringWrite()
	} else {
		b.wander(4+int(b.UpTo(30)), 1+b.IntN(3), kinds)
	}
	for _, d := range b.model.Descriptors() {
		if isMapping(d) {
			b.examine(d)
		}
	}
	b.inspect()
}

// faultDuringWrite has a new mapping's pages loaded one by one, while they are written one by one.
func (b *builder) faultDuringWrite() {
	pages, writer := random.Pick[int64](b, 1, 4, 4, 16), b.descriptor(b.other(b.IntN(2)), writing[0], false)
	if size := b.pageBelow(b.anchor) + pages*b.Page; writer.File.Size < size {
		b.add(program.Step{Rank: writer.Rank, Call: program.Ftruncate, FD: writer.FD, Offset: size})
	}
	b.longest = max(b.longest, pages*b.Page)
	mapping := b.descriptor(b.ranks[0], loading[0], true)
	b.tryRace(func() []program.Step {
		load, write := through(mapping, program.Load), through(writer, random.Pick(b, program.Pwrite, program.Pwrite, program.Write))
		load.Offset, load.Length, load.Count, load.Stride = b.pageBelow(b.anchor), b.UpTo(b.Page), pages, b.Page
		write.Offset, write.Length, write.Count, write.Stride = load.Offset, random.Pick(b, b.Page, b.UpTo(b.Page)), pages, b.Page
		if write.Rank == load.Rank {
			write.Thread = 1
		}
		return []program.Step{b.fitted(load, mapping), b.fitted(write, writer)}
	})
}

func (b *builder) fork(rank, child int) bool {
	b.alone = true
	return b.Threads >= threadsPerProcess*child && b.add(program.Step{Rank: rank, Call: program.Fork, Value: int64(child)})
}

// threadsPerProcess is what Go's runtime takes of the account's limit.
const threadsPerProcess = 8

// children has a rank and its child use descriptors that they share, with locks and a position, until the child exits or is killed.
func (b *builder) children() {
	b.longest, b.reuse = min(b.longest, 160*kiB), 0.9
	b.mostOpen *= 2
	locks, parent := b.lockKind(), b.ranks[0]
	kinds := slices.Concat([]kind{writing, plain(program.Dup)}, b.some(0.4, []kind{positioned, positioned, appending, closing, reading, syncing}), b.some(0.1, changing, naming))
	if b.number%2 == 0 {
		kinds = append(kinds[1:], locks, locks, locks, closing)
	}
	b.prepare(0.5)
	b.open(parent, "a", 0)
	b.wander(b.IntN(4), 1, kinds)
	for child := 1; child <= random.Pick(b, 1, 1, 2) && b.fork(parent, child); child++ {
		for range 1 + b.UpTo(12) {
			if b.Chance(0.6) {
				b.child = child
			}
			b.wander(1, 1+2*(1-min(b.child, 1)), kinds)
			b.child = 0
		}
		if b.child = child; b.number%2 == 0 && b.Chance(0.7) { // Its end must free that.
			b.add(locking(b.descriptor(parent, locks[0], b.Chance(0.5)), locks[0].call, program.WriteLock, span{b.anchor, b.anchor + b.length()}))
		}
		if b.child = 0; b.Chance(0.5) || !b.killInCall(parent, child, locks) {
			b.add(program.Step{Rank: parent, Call: random.Pick(b, program.Kill, program.Kill, program.Exit), Value: int64(child)})
		}
		b.wander(b.IntN(4), 3, kinds)
	}
	if b.inspect(); b.number%2 == 0 {
		b.lockAfterAll(locks)
	}
}

// killInCall kills a child while it writes, changes a name, or waits for a lock that another rank holds.
func (b *builder) killInCall(parent, child int, locks kind) bool {
	return b.tryRace(func() []program.Step {
		kill := program.Step{Rank: parent, Call: program.Kill, Value: int64(child)}
		waits := b.number%2 == 0 && b.add(locking(b.descriptor(b.other(1), locks[0], false), locks[0].call, program.WriteLock, span{}))
		b.child = child
		defer func() { b.child = 0 }()
		if waits {
			wait := locking(b.descriptor(parent, locks[0], true), waitFor(locks[0].call), program.WriteLock, span{})
			return []program.Step{wait, {Rank: parent, Call: program.Pause, Value: 5}, kill}
		}
		s := b.racing(parent, random.Pick(b, writing, writing, appending, appending, directWriting, syncedWriting, mappedWriting, truncating, renaming, syncing))
		if s.Call.Class() == program.Writes && s.Call.Way() == program.Plain && s.Call != program.WriteAtomic {
			s.Count, s.Stride = min(64, 4*miB/s.Length), s.Length
			s = b.fitted(s, b.descriptorOf(s))
		}
		return []program.Step{s, kill}
	})
}

// threads has those of one rank make calls at once on the descriptors that they share.
func (b *builder) threads() {
	b.longest, b.reuse, b.alone = random.Pick(b, 200, b.Page, 3*b.Page, 160*kiB), 1, true
	b.repeat()
	b.prepare(0.6)
	rank := b.ranks[0]
	b.wander(b.IntN(3), 1, []kind{writing, plain(program.Dup), plain(program.SeekSet), reading})
	alike := []kind{plain(program.WriteNext), writing, appending, plain(program.ReadNext), inTurn(b.number / 5)}[b.number%5]
	b.tryRace(func() (steps []program.Step) {
		for thread := range min(random.Pick(b, 2, 2, 3, 4), 1+b.Threads) {
			s := b.racing(rank, alike)
			if thread > 0 && b.Chance(0.4) {
				s = b.racing(rank, random.Pick(b, syncing, syncing, reading, sizing, truncating, closing, opening, writing))
			}
			if thread > 0 && s.Call.Uses(program.HasOffset) {
				s = b.mostlyAimed(s, steps[0])
			}
			s.Thread = thread
			steps = append(steps, s)
		}
		return steps
	})
	b.do(rank, move{call: program.Tell})
	b.inspect()
}

// parallelStreams has threads, or ranks, write hundreds of pieces each at once, and sometimes read them so. Some faults come once in thousands of racing calls.
func (b *builder) parallelStreams() {
	const writers = 4
	piece := []int64{128 * kiB, 4 * kiB, 64 * kiB, 128 * kiB, miB, 47008}[b.number%6]
	count := max(min(256, 16*miB/piece, b.Disk/(2*writers*(piece+2*b.block)), b.reach/(2*writers*piece)), 2)
	threads, shared, interleaved := b.Threads >= writers && b.Chance(0.6), b.Chance(0.6), b.Chance(0.4)
	b.alone, b.anchor, b.names = true, 0, []string{"a", "b", "c", "f"}
	steps := make([]program.Step, writers)
	for i := range steps {
		rank, name := b.other(i), b.names[i]
		if threads {
			rank = b.ranks[0]
		}
		if shared {
			name = "a"
		}
		s := program.Step{Rank: rank, Call: program.Pwrite, FD: b.open(rank, name, 0).FD, Offset: int64(i) * count * piece, Length: piece, Count: count, Stride: piece}
		if interleaved && shared {
			s.Offset, s.Stride = int64(i)*piece, writers*piece
		}
		if threads {
			s.Thread = i
		}
		steps[i] = s
	}
	b.tryRace(func() []program.Step { return slices.Clone(steps) })
	for i := range steps {
		steps[i].Call = program.Pread
	}
	if b.Chance(0.5) || !b.tryRace(func() []program.Step { return slices.Clone(steps) }) {
		b.closeAll()
		b.examineNames(b.actor(2))
	}
}
