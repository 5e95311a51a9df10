package model

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/history"
	"github.com/pfstest/pfstest/internal/history/program"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// describe makes the finding for a result that none of the alternatives allows.
func (c *checker) describe(r *race, i int, alternatives []Allowed, seen program.Result) *Violation {
	call := r.call(r.orders[0].met[i], i)
	if d, _, _ := call.description(call.FD); call.Call.Uses(program.AtPosition) {
		_ = call.atPosition(d) // it is defined, and only the offset is wanted
	}
	step := call.Step
	f := &Violation{Step: call.number - 1, Follows: -1, Given: maps.Clone(c.given), Seen: wordResult(step, seen)}
	var expected []string
	nearest := -1 // of those with the right length, the one that is right for longest
	for _, a := range alternatives {
		if slices.ContainsFunc(f.Allowed, func(b Allowed) bool { return reflect.DeepEqual(a, b) }) {
			continue
		}
		_, wrongAt, right := a.Content.explain(c.data, seen.Runs)
		if right {
			wrongAt = -1
		} else if a.admitsValue(seen.Value) && (nearest < 0 || wrongAt > f.WrongAt[nearest]) {
			nearest = len(f.Allowed)
		}
		f.Allowed, f.WrongAt, expected = append(f.Allowed, a), append(f.WrongAt, wrongAt), append(expected, a.word(step)...)
	}
	slices.Sort(expected)
	f.Expected = strings.Join(slices.Compact(expected), ", or ")
	if f.Offset = -1; nearest >= 0 {
		f.Offset = c.describeData(f, step, f.Allowed[nearest].Content.at(f.WrongAt[nearest]), seen)
	} else {
		f.classify(step, seen)
	}
	if c.raced && f.Kind == report.OtherData {
		f.Kind = report.NotAtomic
	}
	f.relate(call)
	return f
}

// classify names a finding that is not about wrong bytes.
func (f *Violation) classify(step program.Step, seen program.Result) {
	class := step.Call.Class()
	f.SeenErrno = seen.Errno
	failed := func(errnos ...unix.Errno) bool { return seen.Errno == 0 || slices.Contains(errnos, seen.Errno) }
	succeeds := slices.IndexFunc(f.Allowed, func(a Allowed) bool { return a.Values != nil })
	switch {
	case isCount(seen.Errno):
		f.Kind, f.Symptom, seen.Errno = report.Refusal, "bad-count", unix.EIO // which nothing tolerates
	case class == program.Locks && seen.Errno == 0:
		f.Kind, f.Symptom = report.LockNotHeld, "wrong-lock"
	case class == program.Locks && failed(unix.EAGAIN, unix.EACCES):
		f.Kind, f.Symptom = report.Refusal, "wrong-lock"
	case class == program.Seeks && failed(unix.ENXIO) && f.skipsData(step, seen):
		f.Kind, f.Symptom = report.SkippedData, "wrong-seek"
	case class == program.Seeks && failed(unix.ENXIO):
		f.Kind, f.Symptom, f.Subject = report.Unclassified, "seek-answer", "the answer of "+string(step.Call)+", which skips no data"
	case seen.Errno == unix.EINTR && step.Call.Way() == program.Async,
		seen.Errno == 0 && seen.More && succeeds >= 0 && seen.Value < f.Allowed[succeeds].Values[0].Least:
		f.Kind, f.Symptom = report.ShortTransfer, "short-transfer"
	case (class == program.GetsAttribute || class == program.SetsAttribute) && failed(unix.ENODATA, unix.ERANGE, unix.EEXIST):
		f.Kind, f.Symptom = report.StaleAttribute, "wrong-attribute"
	case (class == program.Reads || class == program.Sizes || class == program.Copies) && seen.Errno == 0 && succeeds >= 0:
		if f.Kind, f.Symptom = report.LongFile, "wrong-size"; seen.Value < f.Allowed[succeeds].Values[0].Least {
			f.Kind = report.ShortFile
		}
	case class == program.Positions && seen.Errno == 0:
		f.Kind, f.Symptom, f.Subject = report.Unclassified, "wrong-position", "the position of a descriptor"
	case (step.Name != "" || class == program.Lists) && failed(unix.ENOENT, unix.EEXIST, unix.ENOTEMPTY, unix.ENOTDIR, unix.EISDIR, unix.ELOOP):
		f.Kind, f.Symptom = report.StaleName, "wrong-name"
	default:
		f.Kind, f.Symptom = report.Refusal, strings.ToLower(errnoName(seen.Errno))
	}
	if f.Kind == report.Refusal {
		f.Call, f.Errno = string(step.Call), seen.Errno
	}
}

// describeData words the first wrong bytes, and returns their offset in the file.
func (c *checker) describeData(f *Violation, step program.Step, want Extent, seen program.Result) (offset int64) {
	run := seen.Runs[slices.IndexFunc(seen.Runs, func(run program.Run) bool { return run.To > want.From })]
	end := want.From + 1
	wrong := func(x int64) bool {
		return !slices.ContainsFunc(want.Sources, func(s program.Source) bool { return c.data.At(s, x) == run.Seen(c.data, x) })
	}
	if run.Bytes == nil {
		end = min(run.To, want.To)
	}
	for end < min(run.To, want.To) && wrong(end) {
		end++
	}
	offset = step.OffsetOf(want.From)
	var sources []string
	for _, source := range want.Sources {
		sources = append(sources, wordSource(source, want.From))
	}
	f.Expected = fmt.Sprintf("at offset %s, %s", program.Number(offset), strings.Join(sources, " or "))
	source, known := c.heldBefore(run, want.From, end, offset)
	switch f.Symptom = "wrong-data"; {
	case step.Call == program.GetXattr:
		f.Kind, f.Symptom, f.Seen = report.StaleAttribute, "wrong-attribute", "another value"
	case known && source.Step == 0:
		f.Kind, f.Seen = report.ZerosForData, "zeros"
	case known && c.raced:
		f.Kind, f.Seen = report.OtherData, wordSource(source, offset)
	case known:
		f.Kind, f.Seen = report.OlderData, "older "+wordSource(source, offset)
	case run.Bytes == nil:
		f.Kind, f.Seen = report.Junk, "misplaced "+wordSource(run.Source, want.From)
	default:
		f.Kind, f.Seen = report.Junk, fmt.Sprintf("junk (first byte %#02x)", run.Seen(c.data, want.From))
	}
	f.Seen = fmt.Sprintf("%s, for %s", f.Seen, words.Bytes(end-want.From))
	return offset
}

// heldBefore finds wrong bytes among those that a file has had at their offset, or as zeros.
func (c *checker) heldBefore(run program.Run, from, to, offset int64) (program.Source, bool) {
	const enough = 16
	candidates := []program.Source{{}}
	for _, s := range c.past {
		for _, inode := range slices.Sorted(maps.Keys(s.files)) {
			candidates = append(candidates, s.files[inode].content.at(offset).Sources...)
		}
	}
	for _, source := range candidates {
		same := true
		for x := from; x < min(to, from+enough); x++ {
			same = same && c.data.At(source, offset+x-from) == run.Seen(c.data, x)
		}
		if same {
			return source, true
		}
	}
	return program.Source{}, false
}

// relate says who made the last change that bears on the finding, and what synchronisation came between.
// Another client's change that no close and open followed goes before the reader's own, which may have been
// made without knowing of it: an NFS client appends at the size that it has cached.
func (f *Violation) relate(c *call) {
	d, _, _ := c.description(c.FD)
	if class := c.Call.Class(); class == program.Copies && (f.Kind == report.ShortFile || f.Kind == report.LongFile) {
		d, _, _ = c.description(c.FromFD) // Its count shows the size of the source.
	} else if class != program.Reads && class != program.Sizes && class != program.Seeks {
		return
	}
	for _, ch := range slices.Backward(c.file(d.inode).changes) {
		own, reopened := ch.client == c.client, ch.closed != 0 && ch.closed < d.opened
		if f.Offset >= 0 && (f.Offset < ch.from || f.Offset >= ch.to) || f.Clients == judge.SameClient && (own || reopened) {
			continue
		}
		f.Follows = max(f.Follows, ch.step-1)
		f.Crossed = history.Between{Flushed: reopened || ch.synced != 0, FlushedBeforeOpen: reopened || ch.synced != 0 && ch.synced < d.opened, Closed: reopened}.Sync()
		if f.Clients = judge.SameClient; !own {
			f.Clients = judge.OtherClient
			break
		}
	}
	if c.racing() {
		f.Crossed = judge.DuringWrite
	}
}

// skipsData reports a wrong seek that takes data for a hole, as against one that is only wrong about where the file ends.
func (f *Violation) skipsData(step program.Step, seen program.Result) bool {
	return !slices.ContainsFunc(f.Allowed, func(a Allowed) bool {
		switch {
		case a.Values == nil: // there is nothing to skip
			return true
		case seen.Errno != 0:
			return false
		case step.Call == program.SeekData:
			return seen.Value <= a.Values[len(a.Values)-1].Most
		}
		return seen.Value > a.Values[len(a.Values)-1].Most
	})
}
