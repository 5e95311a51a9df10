package generate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/explore/random"
	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
)

// largeCounts builds many of one thing, to just past a power of two, and then goes through the calls that bear on it.
func (b *builder) largeCounts() {
	builds := []func(int64){b.manyNames, b.manyLocks, b.manyExtents, b.manyLinks, b.manyNames, b.manyFiles}
	ladder := []int64{1024, 256, 4096, 128, 2048, 512, 64, 1024, 256, 8192}
	b.anchor, b.unit, b.longest = 0, b.Page, 3*b.Page
	builds[b.number%len(builds)](ladder[b.number/len(builds)%len(ladder)] + random.Pick(b, 1, 1, b.UpTo(40)))
}

// throughAll makes each of the steps in some order, each by some rank and with a check after it.
func (b *builder) throughAll(steps []func(rank int), check func(rank int)) {
	for _, i := range b.Perm(len(steps)) {
		if steps[i](b.actor(2)); b.Chance(0.5) {
			check(b.actor(2))
		}
	}
	check(b.actor(2))
}

// throughFolder goes through the calls on a folder that has many names.
func (b *builder) throughFolder(check func(rank int)) {
	folder, other := "d", "e"
	named := func(call program.Call, name, to string) func(int) {
		return func(rank int) {
			b.add(program.Step{Rank: rank, Call: call, Name: strings.Replace(name, "*", folder, 1), To: strings.Replace(to, "*", folder, 1)})
		}
	}
	moved := func(call program.Call) func(int) {
		return func(rank int) {
			if b.add(program.Step{Rank: rank, Call: call, Name: folder, To: other}) && b.model.Exists(other) {
				folder, other = other, folder
			}
		}
	}
	b.throughAll([]func(int){
		moved(program.Rename), named(program.Rmdir, "*", ""), named(program.SyncFolder, "*", ""), named(program.Mkdir, "*/d", ""),
		named(program.Link, "a", "*/b"), named(program.Rename, "c", "*/a"), named(program.ListAndStat, "*", ""),
		func(rank int) {
			b.add(program.Step{Rank: rank, Call: program.Mkdir, Name: other})
			moved(random.Pick(b, program.Rename, program.Exchange))(rank)
		},
		func(rank int) { b.close(b.open(rank, folder+"/c", 0)) },
		func(rank int) {
			b.folders = []string{folder}
			b.wander(2, 1, []kind{plain(program.Relist)})
		},
	}, func(rank int) {
		named(program.List, "*", "")(rank)
		check(rank)
	})
	b.names, b.folders = []string{"a", folder + "/a", folder + "/b"}, nil
	for _, call := range []program.Call{program.Depopulate, program.List} {
		named(call, "*", "")(b.actor(2))
	}
	check(b.actor(2))
	b.inspect()
}

func (b *builder) startFolder() {
	b.add(program.Step{Rank: b.ranks[0], Call: program.Mkdir, Name: "d"})
	for _, name := range []string{"a", "c"} {
		d := b.open(b.ranks[0], name, 0)
		b.add(program.Step{Rank: d.Rank, Call: program.Pwrite, FD: d.FD, Length: b.length()})
		b.close(d)
	}
}

func (b *builder) manyNames(n int64) {
	b.startFolder()
	b.add(program.Step{Rank: b.ranks[0], Call: program.Populate, Name: "d", Value: min(n, b.Disk/kiB/2), Length: min(random.Pick[int64](b, 1, 1, 30, 100), int64(b.longestName))})
	b.throughFolder(func(int) {})
}

func (b *builder) manyLinks(n int64) {
	b.startFolder()
	b.add(program.Step{Rank: b.ranks[0], Call: program.LinkMany, Name: "d", To: "a", Value: min(n, b.mostLinks), Length: 1})
	b.throughFolder(func(rank int) { b.add(program.Step{Rank: rank, Call: program.Links, Name: "a"}) })
}

// manyExtents leaves a hole after each block, by writing the blocks or by punching the holes.
func (b *builder) manyExtents(n int64) {
	n = min(n, b.Disk/(8*b.block), b.reach/(8*b.Page))
	d := b.open(b.ranks[0], "a", 0)
	s := program.Step{Rank: d.Rank, Call: program.Pwrite, FD: d.FD, Length: random.Pick(b, b.Page, b.Page, 100), Count: n, Stride: 2 * b.Page}
	switch b.IntN(4) {
	case 0:
		s.Offset, s.Stride = (n-1)*s.Stride, -s.Stride
	case 1:
		b.add(program.Step{Rank: d.Rank, Call: program.Pwrite, FD: d.FD, Length: n * s.Stride})
		s.Call = program.PunchHole
	}
	b.add(s)
	b.limit, b.longest, b.names = 2*n*b.Page, random.Pick(b, b.longest, 2*n*b.Page/4), []string{"a", "a", "b"}
	kinds := slices.Concat(changing, handling, []kind{seeking, directReading})
	for _, i := range b.Perm(len(kinds)) {
		b.do(b.actor(2), b.way(kinds[i]))
		if b.model.Named("a").Size < b.limit/2 {
			break
		}
	}
	b.inspect()
}

// manyFiles makes each step on so many files, which are all open and dirty at once.
func (b *builder) manyFiles(n int64) {
	b.longest, b.reuse = b.Page, 1
	b.Copies = int(min(n, 2100, int64(b.Files/2), b.Disk/(16*b.block)))
	b.mostOpen = 2
	b.do(b.ranks[0], b.way(random.Pick(b, writing, writing, appending, mappedWriting)))
	b.wander(2, 1, slices.Concat([]kind{writing, reading, plain(program.Setlk)}, naming, handling, []kind{truncating}))
	if b.Chance(0.7) {
		b.closeAll()
	}
	for _, name := range b.allNames() {
		if f := b.model.Named(name); f.Inode != 0 {
			d := b.open(b.actor(2), name, program.ReadOnly)
			b.add(program.Step{Rank: d.Rank, Call: program.Pread, FD: d.FD, Length: f.Size + 1})
		}
	}
}

// manyLocks holds every other range, in one call each or by unlocking the rest, and has others test, take and drop ranges among them.
func (b *builder) manyLocks(n int64) {
	b.reuse = 1
	d, locks := b.open(b.ranks[0], "a", 0), plain(program.Setlk, program.Getlk)
	s := locking(d, program.Setlk, random.Pick(b, program.WriteLock, program.ReadLock), span{0, random.Pick[int64](b, 1, 8)})
	if s.Count, s.Stride = min(n, b.mostLocks, 4200), 2*s.Length; b.Chance(0.3) {
		b.add(locking(d, program.Setlk, s.Lock, span{}))
		s.Lock = program.Unlock
	}
	b.add(s)
	for _, piece := range []int64{0, s.Count - 1, s.Count - 2, s.Count / 2, b.Int64N(s.Count + 1)} {
		other := b.descriptor(b.other(1), locks[0], false)
		for _, from := range []int64{piece * s.Stride, piece*s.Stride + s.Length} {
			b.add(locking(other, b.way(locks).call, program.WriteLock, span{from, from + s.Length}))
		}
	}
	b.limit, b.longest = max(s.Count*s.Stride, 1), 64
	b.wander(12, 3, []kind{locks})
	b.lockAfterAll(locks)
}

// crowd has up to 64 ranks at one file. Where there are too few, threads make up the number.
func (b *builder) crowd() {
	b.mostSteps, b.mostOpen, b.reuse, b.alone = program.MaxSteps, 2*program.MaxRanks, 1, true
	b.longest = min(b.longest, 32*kiB)
	callers := make([]program.Caller, min([]int{17, 64, 9, 33, 6}[b.number%5], len(b.ClientOf)*max(b.Threads, 1), b.Files/2))
	for i := range callers {
		callers[i] = program.Caller{Process: program.Process{Rank: i % len(b.ClientOf)}, Thread: i / len(b.ClientOf)}
	}
	atOnce := func(step func(i int) []program.Step) bool {
		return b.tryRace(func() (steps []program.Step) {
			for i, caller := range callers {
				for _, s := range step(i) {
					s.Rank, s.Thread = caller.Rank, caller.Thread
					steps = append(steps, s)
				}
			}
			return steps
		})
	}
	form, flags := b.number%7, program.Flags(0)
	switch form {
	case 1:
		flags = program.Appending
	case 3:
		b.createAtOnce(atOnce, len(callers))
		return
	}
	b.prepare(0.3)
	b.close(b.open(b.ranks[0], "a", 0))
	atOnce(func(int) []program.Step { return []program.Step{b.opening(0, "a", flags)} })
	open := b.files()
	if open = open[max(len(open)-len(callers), 0):]; len(open) < len(callers) {
		return
	}
	if form == 5 {
		b.waitInCrowd(open[:min(len(open), len(b.ClientOf))])
		return
	}
	for round := range b.UpTo(3) {
		length, count, start := random.Pick(b, b.Page, b.length(), b.UpTo(200)), random.Pick[int64](b, 0, 0, 3), b.point(b.model.Named("a"))
		if round > 0 {
			b.wander(b.IntN(3), 2, slices.Concat(changing, looking, naming))
		}
		atOnce(func(i int) []program.Step {
			write := program.Step{Call: program.Pwrite, FD: open[i].FD, Offset: start + int64(i)*length, Length: length, Count: count, Stride: int64(len(open)) * length}
			if flags != 0 {
				return []program.Step{{Call: program.Append, FD: open[i].FD, Length: min(length, b.Page)}}
			}
			return []program.Step{b.fitted(write, open[i]), {Call: program.Fsync, FD: open[i].FD}}[:1+form/6]
		})
	}
	if b.Chance(0.7) {
		atOnce(func(i int) []program.Step { return []program.Step{{Call: program.Close, FD: open[i].FD}} })
	}
	b.inspect()
}

// createAtOnce has a crowd make a name each, or all the same one.
func (b *builder) createAtOnce(atOnce func(func(i int) []program.Step) bool, callers int) {
	same := callers <= 33 && b.Chance(0.4)
	atOnce(func(i int) []program.Step {
		if same {
			return []program.Step{b.opening(0, "a", program.Create|program.Exclusive)}
		}
		return []program.Step{b.opening(0, fmt.Sprint("f", i), program.Create|program.Exclusive)}
	})
	b.listFolders()
}

// waitInCrowd has processes wait in one long chain, or all for a writer, which must wake every one.
func (b *builder) waitInCrowd(parties []model.Descriptor) {
	if b.Chance(0.5) {
		b.waitInChain(parties, false)
	} else if b.add(locking(parties[0], program.Setlk, program.WriteLock, span{})) {
		b.tryRace(func() []program.Step {
			steps := []program.Step{pausing(parties[0], 30), locking(parties[0], program.Setlk, program.Unlock, span{})}
			for _, d := range parties[1:] {
				steps = append(steps, locking(d, program.Setlkw, program.ReadLock, span{}))
			}
			return steps
		})
	}
	b.lockAfterAll(plain(program.Setlk))
}
