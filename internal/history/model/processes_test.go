package model

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/history"
	"github.com/pfstest/pfstest/internal/history/program"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

var (
	fork, kill = step{Call: program.Fork, Value: 1}, step{Call: program.Kill, Value: 1}
	ok         = value(0)
)

func inChild(s step) step  { s.Child = 1; return s }
func inThread(s step) step { s.Thread = 1; return s }

func through(fd int, s step) step { s.FD = fd; return s }

func whole(rank int, call program.Call, lock program.Lock) step {
	return locking(rank, call, lock, 0, 0)
}

func signalled(s step) step { s.Call, s.Value = program.SetlkwSignalled, 10; return s }

func TestProcessesShareDescriptionsButNotTheirLocks(t *testing.T) {
	setlk, flock, write := program.Setlk, program.Flock, program.WriteLock
	dup := step{Call: program.Dup, FD: 3, FromFD: 1}
	expectOutcomes(t, twoMounts, map[string]cases{
		"a child does not inherit a lock": {both(whole(0, setlk, write), fork, inChild(whole(0, setlk, write))), []outcome{right(errno(unix.EAGAIN)), wrong(report.LockNotHeld, ok)}},
		"a child's close leaves its parent's": {both(whole(0, setlk, write), fork, inChild(on(0, program.Close, 0, 0)), whole(1, setlk, write)), []outcome{
			right(errno(unix.EAGAIN)), wrong(report.LockNotHeld, ok),
		}},
		"closing a dup ends a range lock": {both(whole(0, setlk, write), dup, through(3, on(0, program.Close, 0, 0)), whole(1, setlk, write)), []outcome{
			right(ok), wrong(report.Refusal, errno(unix.EAGAIN)),
		}},
		"but not a flock":            {both(whole(0, flock, write), dup, on(0, program.Close, 0, 0), whole(1, flock, write)), []outcome{right(errno(unix.EAGAIN)), wrong(report.LockNotHeld, ok)}},
		"a child moves the position": {both(fork, inChild(on(0, program.WriteNext, 0, 30)), on(0, program.Tell, 0, 0)), []outcome{right(value(30)), wrong(report.Unclassified, ok)}},
		"threads write in turn at the position": {both(append(racing(on(0, program.WriteNext, 0, 30), inThread(on(0, program.WriteNext, 0, 40))), on(1, program.Pread, 0, 99))...), []outcome{
			right(read(piece{3, 0, 30}, piece{4, 0, 40})), right(read(piece{4, 0, 40}, piece{3, 0, 30})), wrong(report.ShortFile, read(piece{4, 0, 40})),
		}},
	})
}

func TestACallThatNeverReturnedMayHaveTakenEffect(t *testing.T) {
	killedIn := func(s step, then ...step) []step {
		return slices.Concat(both(on(0, program.Pwrite, 0, 20), fork), racing(inChild(s), kill), then)
	}
	look, stat := on(1, program.Pread, 0, 200), named(1, program.Stat, "a", "")
	expectOutcomes(t, twoMounts, map[string]cases{
		"a write": {killedIn(on(0, program.Pwrite, 0, 100), look), []outcome{
			right(unreturned, ok, read(piece{3, 0, 20})), right(unreturned, ok, read(piece{5, 0, 50})), right(unreturned, ok, read(piece{5, 0, 100})),
			wrong(report.ZerosForData, unreturned, ok, read(piece{5, 0, 50}, piece{0, 0, 50})), wrong(report.ShortFile, unreturned, ok, read()),
			wrong(report.ShortFile, ok, ok, read(piece{3, 0, 20})),
		}},
		"a rename, which may be late but is never undone": {killedIn(named(0, program.Rename, "a", "b"), stat, stat), []outcome{
			right(unreturned, ok, value(20), value(20)), right(unreturned, ok, value(20), errno(unix.ENOENT)),
			wrong(report.StaleName, unreturned, ok, errno(unix.ENOENT), value(20)),
		}},
	})
}

func TestWaitsForLocks(t *testing.T) {
	rules := Rules{Consistency: POSIX, ClientOf: []int{0, 1, 2}, Page: 4096}
	hold := func(rank int) step { return locking(rank, program.Setlk, program.WriteLock, int64(rank), 1) }
	wait := func(rank, holder int) step { return locking(rank, program.Setlkw, program.WriteLock, int64(holder), 1) }
	free := func(rank int) step { return whole(rank, program.Setlk, program.Unlock) }
	three := []step{open(0, 0), open(1, 0), open(2, 0), hold(0), hold(1), hold(2)}
	deadlock := errno(unix.EDEADLK)
	expectOutcomes(t, rules, map[string]cases{
		"a chain is no deadlock": {slices.Concat(three, racing(free(2), wait(0, 1), free(0), wait(1, 2), free(1))), []outcome{
			right(ok, ok), wrong(report.Refusal, deadlock, ok),
		}},
		"a cycle is": {slices.Concat(three, racing(wait(0, 1), free(0), wait(1, 2), free(1), signalled(wait(2, 0)), free(2))), []outcome{
			right(errno(unix.EINTR), ok), right(deadlock, ok), right(deadlock, ok, ok, ok), wrong(report.Refusal, deadlock, ok, deadlock, ok, ok, ok),
		}},
		"an interrupted wait holds nothing": {slices.Concat(three, []step{signalled(wait(1, 0)), free(0), hold(0)}), []outcome{
			right(errno(unix.EINTR), ok, ok), wrong(report.Refusal, errno(unix.EINTR), ok, errno(unix.EAGAIN)), wrong(report.LockNotHeld, ok, ok, ok),
		}},
		"many locks": {[]step{open(0, 0), open(1, 0), {Call: program.Setlk, FD: 1, Lock: program.WriteLock, Length: 1, Count: 2000, Stride: 2},
			locking(1, program.Getlk, program.ReadLock, 3997, 1), locking(1, program.Getlk, program.ReadLock, 3998, 1)}, []outcome{
			right(ok, value(1)), wrong(report.LockNotHeld, ok, ok), wrong(report.LockNotHeld, value(1), value(1)),
		}},
	})
}

func TestAMappingShowsAWriteThatHasReturned(t *testing.T) {
	mapped := []step{open(0, 0), open(2, 0), on(0, program.Pwrite, 0, 50), {Call: program.Mmap, FD: 5, FromFD: 1, Length: 4096}}
	load := through(5, on(0, program.Load, 0, 100))
	old, written := read(piece{3, 0, 50}, piece{0, 0, 50}), read(piece{6, 0, 100})
	expectOutcomes(t, twoMounts, map[string]cases{
		"after a race":   {slices.Concat(mapped, racing(load, on(2, program.Pwrite, 0, 100)), []step{load}), []outcome{right(old, ok, written), wrong(report.OlderData, old, ok, old)}},
		"past a new end": {slices.Concat(mapped, []step{on(2, program.Ftruncate, 20, 0), load}), []outcome{right(read(piece{3, 0, 20}, piece{0, 0, 80})), wrong(report.OlderData, old)}},
	})
}

func TestPaths(t *testing.T) {
	long := strings.Repeat("x", 255)
	tree := []step{named(0, program.Mkdir, "src", ""), named(0, program.Mkdir, "src/"+long, ""), named(0, program.Symlink, "l", "out/"+long),
		{Call: program.Open, FD: 1, Name: "src/" + long + "/é", Flags: program.Create}}
	expectOutcomes(t, twoMounts, map[string]cases{
		"a link leads into a folder that has moved": {append(slices.Clone(tree), named(1, program.Stat, "l/é", ""), named(0, program.Rename, "src", "out"), named(1, program.List, "l", "")), []outcome{
			right(errno(unix.ENOENT), ok, names("é")), wrong(report.StaleName, errno(unix.ENOENT), ok, names()), wrong(report.StaleName, ok, ok, names("é")),
		}},
		"a loop": {[]step{named(0, program.Symlink, "l", "l"), named(1, program.Readlink, "l", ""), named(1, program.Stat, "l", "")}, []outcome{
			right(names("l"), errno(unix.ELOOP)), wrong(report.StaleName, names("m"), errno(unix.ELOOP)),
		}},
	})
	for _, target := range []string{"/etc", "../a", "d/../..", `a"`} {
		if err := named(0, program.Symlink, "l", target).Validate(); err == nil {
			t.Errorf("a link may lead to %q", target)
		}
	}
}

func TestAFullVolumeMayRefuseButNotLose(t *testing.T) {
	full := func(steps ...step) []step {
		return slices.Concat([]step{open(0, 0), on(0, program.Pwrite, 0, 50), on(0, program.Fsync, 0, 0),
			{Call: program.Open, FD: 9, Name: "c", Flags: program.Create}, {Call: program.Fill, FD: 9, Length: 1 << 20}}, steps)
	}
	noRoom, old := errno(unix.ENOSPC), read(piece{2, 0, 50})
	expectOutcomes(t, twoMounts, map[string]cases{
		"a write": {full(on(0, program.Pwrite, 20, 80), on(0, program.Fsync, 0, 0), on(0, program.Pread, 0, 200)), []outcome{
			right(noRoom, ok, old), right(ok, noRoom, old), right(ok, ok, read(piece{2, 0, 20}, piece{6, 0, 80})),
			wrong(report.ShortFile, ok, ok, old), wrong(report.ZerosForData, noRoom, ok, read(piece{0, 0, 50})),
		}},
		"a rename": {full(named(0, program.Rename, "a", "b"), named(1, program.List, ".", "")), []outcome{
			right(ok, names("b", "c")), right(noRoom, names("a", "c")), wrong(report.StaleName, noRoom, names("c")), wrong(report.Refusal, errno(unix.ENOTCONN), ok),
		}},
		"no room before the fill is a limit": {full(), []outcome{wrong(judge.Environment, noRoom, ok, ok, ok)}},
	})
}

func TestACrowdIsCheckedWithoutTryingEveryOrder(t *testing.T) {
	const ranks, record = program.MaxRanks, 20
	rules := Rules{Consistency: POSIX, ClientOf: slices.Repeat([]int{0, 1}, ranks/2), Page: 4096}
	crowd := func(flags program.Flags, write func(rank int) step) (steps []step) {
		var writes []step
		for rank := range ranks {
			steps, writes = append(steps, open(rank, flags)), append(writes, write(rank))
		}
		return slices.Concat(steps, racing(writes...), []step{on(0, program.Pread, 0, 2*ranks*record)})
	}
	var records []piece
	for rank := range ranks {
		records = append(records, piece{ranks + rank + 1, 0, record})
	}
	swapped, lost := slices.Concat(records[1:], records[:1]), slices.Concat(records[:40], []piece{{0, 0, record}}, records[41:])
	expectOutcomes(t, rules, map[string]cases{
		"a range each": {crowd(0, func(rank int) step { return on(rank, program.Pwrite, int64(rank)*record, record) }), []outcome{
			right(read(records...)), wrong(report.ZerosForData, read(lost...)), wrong(report.Junk, read(swapped...)),
		}},
		"appends": {crowd(program.Appending, func(rank int) step { return on(rank, program.Append, 0, record) }), []outcome{
			right(read(swapped...)), wrong(report.ZerosForData, read(lost...)), wrong(report.ShortFile, read(records[1:]...)),
		}},
	})
}

// letters is data that is no pattern of ours: each call writes one letter over and over.
type letters struct{}

func (letters) At(source program.Source, _ int64) byte { return " abcdefgh"[source.Step] }

func TestAHistoryNeedsNoProgram(t *testing.T) {
	event := func(number int, s step, r result, after ...int) history.Event {
		return history.Event{Step: &s, Number: number, Client: s.Rank, Results: []result{r}, After: after}
	}
	opening := func(rank int) step {
		return step{Rank: rank, Call: program.Open, FD: rank + 1, Name: "0001.chk", Flags: program.Create}
	}
	stale := result{Value: 2, Runs: []program.Run{{To: 2, Bytes: []byte("bb")}}}
	for told, want := range map[int]report.Kind{1: "", 3: report.OlderData} { // after which call the writer tells the reader
		h := history.History{
			event(1, opening(0), ok), event(2, on(0, program.Pwrite, 0, 2), ok), event(3, opening(1), ok, 1),
			event(4, on(0, program.Pwrite, 0, 2), ok), event(5, on(1, program.Pread, 0, 2), stale, told),
		}
		if f := Check(h, Rules{Consistency: POSIX, Page: 4096}, letters{}); (f == nil) != (want == "") || f != nil && f.Kind != want {
			t.Errorf("told after event %d: found %+v, want %q", told, f, want)
		}
	}
}
