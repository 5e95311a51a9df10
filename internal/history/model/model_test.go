package model

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/history"
	"github.com/pfstest/pfstest/internal/history/program"
	"github.com/pfstest/pfstest/internal/verdict/contract"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

type (
	step   = program.Step
	result = program.Result
)

var (
	data      = program.Data{Key: 7}
	twoMounts = Rules{Consistency: POSIX, ClientOf: []int{0, 1, 0, 1}, Page: 4096}
	likeNFS   = Rules{Consistency: CloseToOpen, ClientOf: []int{0, 1, 0, 1}, Page: 4096, Contract: contract.Contract{SeveralClients: true, Allowed: []contract.Allowance{{Departure: contract.CloseToOpen, Why: "nfs(5)"}}}}
)

// Rank r has the descriptor r+1.
func open(rank int, flags program.Flags) step {
	return step{Rank: rank, Call: program.Open, FD: rank + 1, Name: "a", Flags: flags | program.Create}
}

func on(rank int, call program.Call, offset, length int64) step {
	return step{Rank: rank, Call: call, FD: rank + 1, Offset: offset, Length: length}
}

func named(rank int, call program.Call, name, to string) step {
	return step{Rank: rank, Call: call, Name: name, To: to}
}

func locking(rank int, call program.Call, lock program.Lock, offset, length int64) step {
	s := on(rank, call, offset, length)
	s.Lock = lock
	return s
}

func racing(steps ...step) []step {
	for i := range steps {
		steps[i].Race = 1
	}
	return steps
}

// both begins a program with two ranks on two clients, so its own steps are numbered from 3.
func both(steps ...step) []step { return append([]step{open(0, 0), open(1, 0)}, steps...) }

// piece is bytes of a step's data, from a byte of it on. Step 0 is zeros, and -1 is junk.
type piece struct {
	step         int
	from, length int64
}

func read(pieces ...piece) (r result) {
	for _, p := range pieces {
		buf := slices.Repeat([]byte{0xa5}, int(p.length))
		if p.step >= 0 {
			data.Fill(buf, program.Source{Step: p.step}, p.from)
		}
		data.Record(&r, buf)
	}
	return r
}

func value(n int64) result          { return result{Value: n} }
func errno(errno unix.Errno) result { return result{Errno: errno} }

func names(all ...string) result { return result{Names: all} }

// unreturned stands for the result of a step that has none.
var unreturned = result{Cut: true}

// check gives a program's last steps these results, and the others 0.
func check(p program.Program, rules Rules, last ...result) *Violation {
	results, h := append(make([]result, len(p.Steps)-len(last)), last...), history.Plan(p.Steps, 0, rules.ClientOf)
	for i := range h {
		if e := &h[i]; e.IsCall() {
			if e.Unreturned = results[e.Number-1].Cut; !e.Unreturned {
				e.Results = results[e.Number-1:][:1]
			}
		}
	}
	return Check(h, rules, data)
}

// outcome is the results of a program's last steps, after others that gave 0, and the kind of finding in them.
type outcome struct {
	want report.Kind
	last []result
}

func right(last ...result) outcome                   { return outcome{"", last} }
func wrong(kind report.Kind, last ...result) outcome { return outcome{kind, last} }

func TestAllowsEveryLegalResultAndNoOther(t *testing.T) {
	const tib = 1 << 40
	write, truncate, pread := program.Pwrite, program.Ftruncate, program.Pread
	expectOutcomes(t, twoMounts, map[string]cases{
		"an overwrite, far away": {both(on(0, write, tib, 100), on(0, write, tib+50, 1), on(1, pread, tib-20, 200)), []outcome{
			right(read(piece{0, 0, 20}, piece{3, 0, 50}, piece{4, 0, 1}, piece{3, 51, 49})),
			wrong(report.OlderData, read(piece{0, 0, 20}, piece{3, 0, 100})),
			wrong(report.ZerosForData, read(piece{0, 0, 120})),
			wrong(report.Junk, read(piece{-1, 0, 20}, piece{3, 0, 100})),
			wrong(report.Junk, read(piece{0, 0, 20}, piece{3, 8, 100})),
			wrong(report.ShortFile, read(piece{0, 0, 20})),
			wrong(report.Refusal, errno(unix.EIO)),
			wrong(judge.Environment, errno(unix.ENOSPC)),
		}},
		"truncated data stays away": {both(on(0, write, 0, 100), on(1, truncate, 30, 0), on(0, program.Allocate, 0, 60), on(1, pread, 0, 100)), []outcome{
			right(read(piece{3, 0, 30}, piece{0, 0, 30})),
			wrong(report.OlderData, read(piece{3, 0, 60})),
			wrong(report.LongFile, read(piece{3, 0, 30}, piece{0, 0, 70})),
		}},
		"a collapsed range": {both(on(0, write, 0, 9000), on(0, program.CollapseRange, 4096, 4096), on(1, pread, 4000, 2000)), []outcome{
			right(read(piece{3, 4000, 96}, piece{3, 8192, 808})),
			wrong(report.OlderData, read(piece{3, 4000, 904})),
		}},
		"a mode that the filesystem lacks": {both(on(0, program.ZeroRange, 0, 10)), []outcome{
			wrong(judge.Unmet, errno(unix.EOPNOTSUPP)), wrong(report.Refusal, errno(unix.EIO)),
		}},
		"SEEK_DATA": {both(on(0, write, 8192, 10), on(1, program.SeekData, 100, 0)), []outcome{
			right(value(100)), right(value(8192)),
			wrong(report.SkippedData, value(8193)), wrong(report.Unclassified, value(0)), wrong(report.SkippedData, errno(unix.ENXIO)),
		}},
		"SEEK_HOLE": {both(on(0, write, 0, 10), on(0, write, 8192, 10), on(1, program.SeekHole, 0, 0)), []outcome{
			right(value(4096)), right(value(8202)), wrong(report.SkippedData, value(8192)), wrong(report.Unclassified, value(8203)),
		}},
		"SEEK_HOLE at the end": {both(on(0, write, 0, 10), on(1, program.SeekHole, 10, 0)), []outcome{
			right(errno(unix.ENXIO)), wrong(report.Unclassified, value(10)),
		}},
		"a read during a write that extends": {both(racing(on(0, write, 0, 9000), on(1, pread, 0, 9000))...), []outcome{
			right(read()), right(read(piece{3, 0, 4096})), wrong(report.ZerosForData, read(piece{3, 0, 4096}, piece{0, 0, 100})),
		}},
		"small writes at once are whole": {both(append(racing(on(0, write, 0, 100), on(1, write, 0, 100)), on(0, pread, 0, 100))...), []outcome{
			right(read(piece{3, 0, 100})), right(read(piece{4, 0, 100})), wrong(report.OlderData, read(piece{3, 0, 50}, piece{4, 50, 50})),
		}},
		"large ones may mix, but readers agree": {both(append(racing(on(0, write, 0, 8192), on(1, write, 0, 8192)), on(0, pread, 4000, 200), on(1, pread, 4000, 200))...), []outcome{
			right(read(piece{3, 4000, 96}, piece{4, 4096, 104}), read(piece{3, 4000, 96}, piece{4, 4096, 104})),
			wrong(report.NotAtomic, read(piece{3, 4000, 200}), read(piece{4, 4000, 200})),
		}},
		"appends at once": {slices.Concat([]step{open(0, program.Appending), open(1, program.Appending)},
			racing(on(0, program.Append, 0, 30), on(1, program.Append, 0, 40)), []step{on(0, pread, 0, 100)}), []outcome{
			right(read(piece{3, 0, 30}, piece{4, 0, 40})), right(read(piece{4, 0, 40}, piece{3, 0, 30})), wrong(report.ShortFile, read(piece{4, 0, 40})),
		}},
		"one of two wins O_EXCL": {racing(open(0, program.Exclusive), open(1, program.Exclusive)), []outcome{
			right(value(0), errno(unix.EEXIST)), right(errno(unix.EEXIST), value(0)),
			wrong(report.StaleName, value(0), value(0)), wrong(report.StaleName, errno(unix.EEXIST), errno(unix.EEXIST)),
		}},
		"a rename never leaves its target missing": {slices.Concat([]step{open(0, 0), named(0, program.Link, "a", "c"), {Call: program.Open, FD: 5, Name: "b", Flags: program.Create}},
			racing(named(0, program.Rename, "b", "a"), named(1, program.Stat, "a", ""))), []outcome{
			right(value(0)), wrong(report.StaleName, errno(unix.ENOENT)),
		}},
		"a listing during a rename": {slices.Concat([]step{open(0, 0), named(0, program.Mkdir, "d", "")}, racing(named(0, program.Rename, "a", "b"), named(1, program.List, ".", ""))), []outcome{
			right(names("d")), right(names("a", "b", "d")), wrong(report.StaleName, names("b")), wrong(report.StaleName, names("a", "d", "d")),
		}},
		"an unlinked file lives on": {both(named(0, program.Unlink, "a", ""), on(1, write, 0, 20), on(0, pread, 0, 20)), []outcome{
			right(read(piece{4, 0, 20})), wrong(report.Refusal, errno(unix.ESTALE)),
		}},
		"unlocking splits a lock": {both(locking(0, program.Setlk, program.WriteLock, 0, 30), locking(0, program.Setlk, program.Unlock, 10, 10),
			locking(1, program.Setlk, program.ReadLock, 10, 10), locking(1, program.Setlk, program.ReadLock, 20, 1)), []outcome{
			right(value(0), errno(unix.EAGAIN)), right(value(0), errno(unix.EACCES)),
			wrong(report.LockNotHeld, value(0), value(0)), wrong(report.Refusal, errno(unix.EAGAIN), errno(unix.EAGAIN)),
		}},
	})
}

// cases is a program and some of its outcomes.
type cases struct {
	steps    []step
	outcomes []outcome
}

func expectOutcomes(t *testing.T, rules Rules, all map[string]cases) {
	t.Helper()
	for name, c := range all {
		p := program.Program{Steps: c.steps}
		if _, err := Validate(p, rules); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		for i, o := range c.outcomes {
			got := new(Violation)
			if f := check(p, rules, o.last...); f != nil {
				got = f
			}
			if got.Kind != o.want {
				t.Errorf("%s, outcome %d: found %q (expected %s; saw %s), want %q", name, i, got.Kind, got.Expected, got.Seen, o.want)
			}
		}
	}
}

// NFS 3 gave these results, which its documents allow only between clients.
func TestAnAppendAtACachedSizeInvolvesTheOtherClient(t *testing.T) {
	for truncater, want := range map[int]judge.Clients{1: judge.OtherClient, 2: judge.SameClient} {
		p := program.Program{Steps: slices.Concat(
			[]step{open(0, program.Appending), open(truncater, 0), on(truncater, program.Pwrite, 0, 470)},
			racing(on(truncater, program.Ftruncate, 311, 0), on(0, program.Append, 0, 171)),
			[]step{on(0, program.Pread, 0, 4096)},
		)}
		if f := check(p, twoMounts, read(piece{3, 0, 470}, piece{5, 0, 171})); f == nil || f.Kind != report.LongFile || f.Clients != want {
			t.Errorf("with rank %d truncating, found %+v", truncater, f)
		}
	}
}

// CephFS returns the distance back to the end that it has cached, so the number must stay out of the name.
func TestANegativeCountIsOneSymptom(t *testing.T) {
	p := program.Program{Steps: both(on(0, program.Pwrite, 2048, 100), on(1, program.Pread, 2048, 100))}
	for _, count := range []unix.Errno{600, 2048, program.BadCount} {
		f := check(p, twoMounts, errno(count))
		if f == nil || f.Symptom != "bad-count" || !strings.Contains(f.Seen, "count") {
			t.Errorf("for -%d, found %+v", count, f)
		}
	}
}

func TestRefusesWhatTheRulesLeaveOpen(t *testing.T) {
	write, observe, closing := on(0, program.Pwrite, 0, 10), on(1, program.Pread, 0, 10), on(0, program.Close, 0, 0)
	takeTurns := []step{write, on(1, program.Pwrite, 4096, 10), closing, on(1, program.Close, 0, 0), {Rank: 1, Call: program.Open, FD: 5, Name: "a"}}
	reread := step{Rank: 1, Call: program.Pread, FD: 5, Length: 10}
	for name, c := range map[string]struct {
		rules Rules
		steps []step
		want  string // "" if it is defined
	}{
		"a read after close and open":        {likeNFS, []step{open(0, 0), write, closing, open(1, 0), observe}, ""},
		"a read before the close":            {likeNFS, []step{open(0, 0), write, open(1, 0), observe}, "need not have seen"},
		"a read through an older descriptor": {likeNFS, both(write, closing, observe), "need not have seen"},
		"writers of separate pages":          {likeNFS, both(write, on(1, program.Pwrite, 4096, 10)), ""},
		"a read after both have written":     {likeNFS, both(append(takeTurns, reread)...), "need not have seen"},
		"the same, with the cache dropped":   {likeNFS, both(append(takeTurns, step{Rank: 1, Call: program.DropCache, FD: 5}, reread)...), ""},
		"writers of one page":                {likeNFS, both(write, on(1, program.Pwrite, 100, 10)), "need not have seen"},
		"a name that was missing":            {likeNFS, []step{named(1, program.Stat, "a", ""), open(0, 0), open(1, 0)}, "may have cached"},
		"an older descriptor, under POSIX":   {twoMounts, both(write, observe), ""},
		"a mapping of an older descriptor":   {twoMounts, both(write, on(1, program.MapRead, 0, 10)), "need not have seen"},
		"direct beside buffered":             {twoMounts, append([]step{open(0, 0), open(1, program.Direct)}, racing(write, on(1, program.Pread, 0, 4096))...), "direct and buffered"},
		"one rename on two clients":          {twoMounts, both(racing(named(0, program.Rename, "a", "b"), named(1, program.Rename, "a", "b"))...), "both names"},
		"one rename on one client":           {twoMounts, both(racing(named(0, program.Rename, "a", "b"), named(2, program.Rename, "a", "b"))...), ""},
		"two renames of one file":            {twoMounts, both(racing(named(0, program.Rename, "a", "b"), named(1, program.Rename, "a", "c"))...), ""},
		"an append of many segments": {twoMounts, append([]step{open(0, 0), open(1, program.Appending)},
			racing(write, step{Rank: 1, Call: program.Appendv, FD: 2, Length: 300, Value: 300})...), "several pieces"},
		"a lock that is never let go": {twoMounts, both(locking(0, program.Setlk, program.WriteLock, 0, 0), locking(1, program.Setlkw, program.ReadLock, 5, 1)), "for ever"},
		"a name outside the folder":   {twoMounts, []step{named(0, program.Unlink, "../a", "")}, "is no name"},
	} {
		_, err := Validate(program.Program{Steps: c.steps}, c.rules)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestUnderNoctoAnOpenRefreshesNothing(t *testing.T) {
	p := program.Program{Steps: []program.Step{
		{Rank: 0, Call: program.Open, FD: 1, Name: "a", Flags: program.Create}, {Rank: 0, Call: program.Close, FD: 1},
		{Rank: 1, Call: program.Open, FD: 2, Name: "a"}, {Rank: 1, Call: program.Close, FD: 2},
		{Rank: 0, Call: program.Open, FD: 3, Name: "a"}, {Rank: 0, Call: program.Pwrite, FD: 3, Length: 1}, {Rank: 0, Call: program.Close, FD: 3},
		{Rank: 1, Call: program.Open, FD: 4, Name: "a"}, {Rank: 1, Call: program.Pread, FD: 4, Length: 1},
	}}
	nocto := likeNFS
	nocto.Contract = nocto.With(contract.Allowance{Departure: contract.NoCloseToOpen, Why: "nocto"})
	_, plain := Validate(p, likeNFS)
	if _, err := Validate(p, nocto); plain != nil || err == nil {
		t.Errorf("the read is undefined by %v, and under nocto by %v", plain, err)
	}
}

func TestABoundAllowsStalenessUntilAPauseOutlastsIt(t *testing.T) {
	rules := twoMounts
	rules.Contract = contract.Contract{SeveralClients: true}.WithBound(report.Data, time.Second)
	with := func(pause int64) program.Program {
		return program.Program{Steps: []step{
			open(0, program.Create), open(1, 0), {Call: program.Pwrite, FD: 1, Length: 10}, {Rank: 1, Call: program.Pause, Value: pause}, {Rank: 1, Call: program.Pread, FD: 2, Length: 10},
		}}
	}
	if _, err := Validate(with(999), rules); !errors.Is(err, ErrMayBeStale) {
		t.Errorf("a read within the bound is judged: %v", err)
	}
	if _, err := Validate(WithPauses(with(999), rules), rules); err != nil {
		t.Error(err)
	}
	if f := check(with(1000), rules); f == nil || f.Kind != report.ShortFile {
		t.Errorf("an empty read after the bound gives %+v", f)
	}
}
