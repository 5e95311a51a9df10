package generate

import (
	"reflect"
	"slices"

	"github.com/pfstest/pfstest/internal/explore/random"
	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
)

// lockKind is one family of locks, since filesystems differ in how families meet.
func (b *builder) lockKind() kind {
	return random.Pick(b, plain(program.Setlk, program.Getlk, program.Setlkw), plain(program.Setlk, program.Getlk),
		plain(program.OFDSetlk, program.Setlk, program.Setlkw, program.Getlk), plain(program.Flock, program.FlockWait))
}

// waitFor is the call that waits for a lock of the same family.
func waitFor(call program.Call) program.Call {
	if call.IsFlock() {
		return program.FlockWait
	} else if call == program.OFDSetlk {
		return program.OFDSetlkw
	}
	return program.Setlkw
}

// locking takes, tests, splits and drops locks, and closes their descriptors.
func (b *builder) locking() {
	locks := b.lockKind()
	b.longest, b.reuse = min(b.longest, 32*kiB), 0.9
	kinds := slices.Concat([]kind{locks, locks, locks, locks}, b.some(0.5, []kind{closing}), b.some(0.15, naming, []kind{opening, writing, reading, truncating, syncing, plain(program.Dup)}))
	b.wander(4+int(b.UpTo(40)), 2+b.IntN(3), kinds)
	b.lockAfterAll(locks)
}

// lockAfterAll closes everything, after which a lock on the whole file must be free, at once or at least in the end.
func (b *builder) lockAfterAll(locks kind) {
	b.closeAll()
	d := b.open(b.actor(4), "a", 0)
	if b.Chance(0.5) || !b.add(locking(d, locks[0].call, program.WriteLock, span{})) {
		b.add(locking(d, waitFor(locks[0].call), program.WriteLock, span{}))
	}
}

// locking is a step on a range, or with an empty one on the whole file.
func locking(d model.Descriptor, call program.Call, lock program.Lock, r span) program.Step {
	s := through(d, call)
	if s.Lock = lock; !call.IsFlock() {
		s.Offset, s.Length = r.from, r.to-r.from
	}
	return s
}

func pausing(d model.Descriptor, milliseconds int64) program.Step {
	return program.Step{Rank: d.Rank, Child: d.Child, Call: program.Pause, Value: milliseconds}
}

// lockWaits has processes wait for each other, each while it holds a range, or give up their waits at a signal.
func (b *builder) lockWaits() {
	b.anchor, b.unit, b.longest, b.reuse = 0, b.Page, b.Page, 1
	b.prepare(0.3)
	if b.number%2 == 0 {
		b.signalledWait()
		return
	}
	parties := b.parties(random.Pick(b, 3, 3, 3, 4, 4, 6))
	for range b.UpTo(3) { // A wait that is over must leave no trace in the next.
		b.Shuffle(len(parties), reflect.Swapper(parties))
		b.waitInChain(parties[:max(len(parties)-b.IntN(2), min(len(parties), 2))], b.Chance(0.25))
	}
	b.lockAfterAll(plain(program.Setlk))
}

// parties opens the file in so many processes: the ranks, and then children of theirs.
func (b *builder) parties(n int) (parties []model.Descriptor) {
	b.mostOpen = 4 * n
	for i := range n {
		if rank, child := b.other(i), i/len(b.ranks); child == 0 || b.fork(rank, child) {
			b.child = child
			parties, b.child = append(parties, b.open(rank, "a", 0)), 0
		}
	}
	return parties
}

// waitInChain has each party hold a range and wait for that of a later one. With a cycle, the last waits for the first's, until a signal.
func (b *builder) waitInChain(parties []model.Descriptor, cycle bool) {
	const longestWait = 20
	length, gap := random.Pick(b, 1, 100, b.Page), b.Int64N(2)
	ranges := make([]span, len(parties))
	for i, slot := range b.Perm(len(parties)) {
		ranges[i] = span{int64(slot) * (length + gap), int64(slot)*(length+gap) + length}
		b.add(locking(parties[i], program.Setlk, random.Pick(b, program.WriteLock, program.WriteLock, program.WriteLock, program.ReadLock), ranges[i]))
	}
	waited := b.tryRace(func() (steps []program.Step) {
		for i, d := range parties {
			wait := locking(d, program.Setlkw, program.WriteLock, ranges[(i+1)%len(parties)])
			if last := len(parties) - 1; i < last && len(parties) <= usualRanks && !cycle {
				wait = locking(d, program.Setlkw, random.Pick(b, program.WriteLock, program.WriteLock, program.ReadLock), ranges[i+int(b.UpTo(int64(last-i)))])
			} else if i == last && cycle {
				wait.Call, wait.Value = program.SetlkwSignalled, longestWait
			} else if i == last {
				wait = pausing(d, longestWait/2)
			}
			if len(parties) <= 2*usualRanks && b.Chance(0.5) { // so that the waits begin in every order
				steps = append(steps, pausing(d, b.UpTo(longestWait/4)))
			}
			steps = append(steps, wait, locking(d, program.Setlk, program.Unlock, span{}))
		}
		return steps
	})
	for i := 0; i < len(parties) && !waited; i++ {
		b.add(locking(parties[i], program.Setlk, program.Unlock, span{}))
	}
}

// signalledWait has waits for a held lock end at a signal. They must leave nothing behind when the holder lets go.
func (b *builder) signalledWait() {
	locks, signalled := plain(program.Setlk, program.Getlk), program.SetlkwSignalled
	if b.Chance(0.3) {
		locks, signalled = plain(program.Flock), program.FlockSignalled
	}
	parties := b.parties(random.Pick(b, 2, 2, 3))
	r := random.Pick(b, span{}, span{0, b.length()}, span{b.Page, b.Page + b.length()})
	take, release := locking(parties[0], locks[0].call, program.WriteLock, r), locking(parties[0], locks[0].call, program.Unlock, r)
	b.add(take)
	for _, d := range parties[1:] {
		wait := locking(d, signalled, random.Pick(b, program.WriteLock, program.WriteLock, program.ReadLock), r)
		if wait.Value = random.Pick[int64](b, 2, 5, 10, 30); b.Chance(0.8) {
			b.add(wait)
		} else if b.tryRace(func() []program.Step { return []program.Step{wait, pausing(parties[0], wait.Value), release} }) {
			b.add(locking(d, locks[0].call, program.Unlock, r))
		}
	}
	if b.add(release); b.Chance(0.5) { // A server that still has the wait queued grants it now.
		b.add(pausing(parties[0], 3))
	}
	b.add(take)
	b.wander(b.IntN(4), len(parties), []kind{locks})
	b.lockAfterAll(locks)
}

// lockRace has ranks ask for one lock at once, or wait for it and use the range while they hold it.
func (b *builder) lockRace() {
	b.longest, b.reuse = min(b.longest, 32*kiB), 1
	b.repeat()
	b.prepare(0.5)
	locks := b.lockKind()
	waits := b.Chance(0.5)
	b.tryRace(func() (steps []program.Step) {
		lock := b.racing(b.ranks[0], locks[:1])
		offset, length := lock.Offset, max(lock.Length, 1)
		if waits {
			lock.Call = waitFor(lock.Call)
		}
		for i, rank := range b.ranks[:min(len(b.ranks), 2)] {
			lock.Rank, lock.FD, lock.Lock = rank, b.descriptor(rank, locks[0], false).FD, program.WriteLock
			use := program.Step{Rank: rank, Call: program.Pwrite, FD: lock.FD, Offset: offset, Length: length}
			if i > 0 && b.Chance(0.5) {
				lock.Lock, use.Call = program.ReadLock, program.Pread
			}
			unlock := lock
			unlock.Lock = program.Unlock
			if steps = append(steps, lock); waits {
				steps = append(steps, use, random.Pick(b, unlock, unlock, program.Step{Rank: rank, Call: program.Close, FD: lock.FD}))
			}
		}
		return steps
	})
	if waits {
		b.inspect()
	} else {
		b.wander(2, 3, []kind{locks})
	}
}
