package journal

import (
	"cmp"
	"math"
	"slices"

	"github.com/pfstest/pfstest/internal/history/program"
)

const (
	// mostEntries bounds what one rank tells of its calls, and mostSteps a program that is made of them.
	mostEntries, mostSteps = 24, 200
	// Writes count if they come this near to the wrong byte.
	near = 8 << 10
)

// Entry is a recorded call that may bear on a query, without its rank and descriptor.
type Entry struct {
	Epoch uint64
	Step  program.Step
}

var callSteps = map[Call]program.Step{
	Flushed: {Call: program.Fsync}, ClosedAfterWriting: {Call: program.Close}, DroppedCache: {Call: program.DropCache},
	OpenedToRead: {Call: program.Open, Name: "a", Flags: program.ReadOnly | program.Create}, OpenedToWrite: {Call: program.Open, Name: "a", Flags: program.Create},
}

// recent keeps the last entries that bear on the query. One about a size has no range, so all writes do.
func recent(entries []Entry, e entry, q Query) []Entry {
	step, isCall := callSteps[Call(e.action)]
	switch {
	case isCall:
	case e.action != wrote:
		return entries
	case e.end == math.MaxInt64:
		step = program.Step{Call: program.Ftruncate, Offset: e.start}
	case q.Longest > 0 && (e.end < q.Offset-near || e.start > q.Offset+near):
		return entries
	default:
		step = program.Step{Call: program.Pwrite, Offset: e.start, Length: e.end - e.start, Zeros: e.pattern == 0}
	}
	return append(entries[max(len(entries)-mostEntries+1, 0):], Entry{e.epoch, step})
}

// Programs puts the ranks' recorded calls in the order of their epochs, and ends
// with the observation. Reads are not recorded, so in a second program the reader also reads after each epoch.
func Programs(q Query, answers []Answer) []program.Program {
	var entries []Entry
	for _, a := range answers {
		for _, e := range a.Entries {
			e.Step.Rank = a.Rank
			entries = append(entries, e)
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Epoch, b.Epoch) })
	entries = entries[max(len(entries)-mostSteps, 0):]
	var programs []program.Program
	for _, warm := range []bool{false, true} {
		r := replayer{open: map[int][]program.Step{}}
		for i, e := range entries {
			if warm && i > 0 && e.Epoch != entries[i-1].Epoch && r.open[q.Reader] != nil {
				r.observe(q)
			}
			r.add(e.Step)
		}
		r.observe(q)
		programs = append(programs, program.Program{Steps: r.steps})
	}
	return programs
}

// replayer gives each step the newest descriptor of its rank that suits it.
type replayer struct {
	steps []program.Step
	open  map[int][]program.Step
}

func (r *replayer) observe(q Query) {
	r.add(program.Step{Rank: q.Reader, Call: program.Pread, Offset: max(q.Offset-near, 0), Length: 2 * near})
	r.add(program.Step{Rank: q.Reader, Call: program.Fstat})
}

func (r *replayer) add(s program.Step) {
	if s.Call == program.Open {
		s.FD = len(r.steps) + 1
		r.steps, r.open[s.Rank] = append(r.steps, s), slices.Insert(r.open[s.Rank], 0, s)
		return
	}
	writes := !s.Call.Observes() && s.Call.Class() != program.Syncs
	i := slices.IndexFunc(r.open[s.Rank], func(open program.Step) bool { return !writes || !open.Flags.Has(program.ReadOnly) })
	if i < 0 {
		r.add(program.Step{Rank: s.Rank, Call: program.Open, Name: "a", Flags: program.Create})
		i = 0
	}
	if s.FD = r.open[s.Rank][i].FD; s.Call == program.Close {
		r.open[s.Rank] = slices.Delete(r.open[s.Rank], i, i+1)
	}
	r.steps = append(r.steps, s)
}
