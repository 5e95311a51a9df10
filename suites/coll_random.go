package suites

import (
	"fmt"
	"maps"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/comm"
	"github.com/pfstest/pfstest/internal/engine/datatype"
	"github.com/pfstest/pfstest/internal/explore/mpi/generate"
	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
	"github.com/pfstest/pfstest/internal/explore/shrink"
	. "github.com/pfstest/pfstest/spec"
)

var smallPrograms = generate.Limits{Disk: 256 * KiB, FileSize: 256 * KiB, Memory: 4 * MiB}

var _ = Describe("random collective I/O", func() {
	Spec("COLL-24", "seeded random views, hints and operations agree with a model",
		Must(mpiDataAccess+`, and "Consistency and Semantics"`), BeyondCloseToOpen(),
		staleData,
		Means("Some mix of selections, hints and calls loses data. The step that is shown is the shortest one found."),
		func(r *Rank) {
			const programs, mostRanks, shrinkingRuns = 12, 32, 80
			generator := generate.New(r.Rand(0).Int64(), smallPrograms)
			for range programs {
				plan := generator.Program(generate.Mixed, min(r.Size(), mostRanks))
				t := &programTester{Rank: r, start: max(0, r.Stripe()-plan.FileSize/2), runsLeft: shrinkingRuns}
				if t.fails(plan) {
					shrink.Shrink(plan.Program, t)
					r.Step("shrunk to: %s", t.calls)
					t.failure()
					r.Barrier() // a rank with a failure ends the spec
				}
			}
		})
})

// programTester runs MPI-IO programs, and is the shrink.Tester for one that fails. All ranks call each method together.
type programTester struct {
	*Rank
	start    int64 // moves each program, so that it crosses a stripe boundary
	runsLeft int
	// These are of the last program that failed: its calls, and the assertion that failed on this rank, if one did.
	calls   string
	failure func()
}

func (t *programTester) Measure(mpiprog.Program) shrink.Rate { return shrink.Rate{Shown: 1, Runs: 1} }

func (t *programTester) Smaller(p mpiprog.Program) []mpiprog.Program { return must(p.Plan()).Smaller() }

func (t *programTester) First(candidates []mpiprog.Program, _ int) (mpiprog.Program, int) {
	for i := 0; i < len(candidates) && t.runsLeft > 0; i++ {
		if plan, err := candidates[i].Plan(); err == nil && smallPrograms.Allow(plan) == nil {
			if t.runsLeft--; t.fails(plan) {
				return candidates[i], i
			}
		}
	}
	return mpiprog.Program{}, -1
}

// fails runs a program on a new file. A file that failed is kept, and with it the record of what was written to it.
func (t *programTester) fails(plan *mpiprog.Plan) (failed bool) {
	p := &programRun{Rank: t.Rank, plan: plan, name: freshName(), contents: newContents(t.start, 1, plan.FileSize)}
	for i := 0; i < len(plan.Lines) && !failed; i++ {
		failed = p.make(plan.Lines[i]) && t.Reduce(comm.Sum, oneIf(p.failure != nil)) > 0
	}
	Expect(p.file.Close()).To(Succeed())
	if !failed {
		t.Remove(p.name)
	} else if t.calls, t.failure = strings.Join(p.calls, "; "), p.failure; t.failure == nil {
		t.failure = func() {}
	}
	return failed
}

// programRun makes a program's changes and reads as blocking calls of the run's engine, and syncs and checks the file after each change.
// It writes the spec's own patterns, so that the judge can tell stale data from lost data.
type programRun struct {
	*Rank
	plan     *mpiprog.Plan
	name     string
	file     *CollectiveFile
	size     int64
	contents *contents
	calls    []string
	failure  func() // deferred, since a failed assertion ends the spec
}

// make reports whether the line is one that can change or read the file.
func (p *programRun) make(l mpiprog.Line) bool {
	switch l.Op {
	case mpiprog.Open:
		p.reopen(l.Hints)
	case mpiprog.Create:
		p.reopen(nil)
		p.write(false, mpiprog.Call{InFile: []datatype.Piece{l.Calls[0].Buffer.Piece}})
	case mpiprog.Write:
		p.write(l.Collective, l.Calls...)
	case mpiprog.SetSize:
		p.size = l.Value
		p.begin("set the size to %d", p.contents.origin+p.size)
		Expect(p.file.Truncate(p.contents.origin + p.size)).To(Succeed())
		p.contents.forget(p.contents.between(p.size, p.plan.FileSize))
	case mpiprog.Read:
		fetch, name := p.file.Fetch, "read"
		if l.Collective {
			fetch, name = p.file.FetchAll, "read-all"
		}
		view := p.transfer(name, l.Calls, p.size)
		p.compare(view, must(fetch(view)))
		return true
	default:
		return false
	}
	syncBarrierSync(p.Rank, p.file)
	p.checkFile()
	return true
}

// reopen leaves out the hints that change a file's layout or who opens it, and data sieving of writes, which needs locks.
func (p *programRun) reopen(generated map[string]string) {
	if p.file != nil {
		Expect(p.file.Close()).To(Succeed())
		p.Barrier()
	}
	hints := collective.Hints{}
	maps.Copy(hints, generated)
	maps.DeleteFunc(hints, func(key, _ string) bool { return strings.HasPrefix(key, "striping_") || key == "romio_no_indep_rw" })
	hints["romio_ds_write"] = "disable"
	p.begin("open with %s", strings.TrimPrefix(fmt.Sprint(map[string]string(hints)), "map"))
	p.file = p.OpenCollective(p.name, hints)
}

func (p *programRun) write(together bool, calls ...mpiprog.Call) {
	fill, name, pattern := p.file.Fill, "write", p.FreshPattern()
	if together {
		fill, name = p.file.FillAll, "write-all"
	}
	Expect(fill(p.transfer(name, calls, p.plan.FileSize), pattern)).To(Succeed())
	var views []collective.View
	for _, c := range calls {
		views, p.size = append(views, p.viewOf(c, p.plan.FileSize)), max(p.size, datatype.Span(c.InFile).End())
	}
	p.contents.write(pattern, views...)
}

// begin names the next call, after those before it.
func (p *programRun) begin(format string, args ...any) {
	p.calls = append(p.calls, fmt.Sprintf(format, args...))
	p.Step("%s", strings.Join(p.calls, "; "))
}

// transfer begins a read or write, and returns this rank's part. The program's ranks are spread over the spec's, so that they use many clients.
func (p *programRun) transfer(name string, calls []mpiprog.Call, end int64) collective.View {
	const mostShown = 4
	mine, parts := nothing(p.ID()), []string{}
	for _, c := range calls {
		rank, view := c.Rank*p.Size()/p.plan.Ranks, p.viewOf(c, end)
		if rank == p.ID() {
			mine = view
		}
		if from, to := view.Extent(); view.Size() > 0 {
			parts = append(parts, fmt.Sprintf("rank %d: %d B between %d and %d", rank, view.Size(), from, to))
		}
	}
	if len(parts) > mostShown {
		parts = append(parts[:mostShown], "…")
	}
	p.begin("%s (%s)", name, strings.Join(parts, ", "))
	return mine
}

// viewOf is the bytes of a call that lie before an end, each of them once.
func (p *programRun) viewOf(c mpiprog.Call, end int64) collective.View {
	var pieces []collective.Piece
	var at int64
	for _, piece := range c.InFile {
		if from, to := max(at, piece.Offset), min(end, piece.End()); from < to {
			pieces, at = append(pieces, collective.Piece{Offset: p.contents.origin + from, Length: to - from}), to
		}
	}
	return collective.Indexed(pieces...)
}

// checkFile compares the size and this rank's share of the file, by plain pread.
func (p *programRun) checkFile() {
	f := p.Open(p.name, os.O_RDONLY)
	if p.size > 0 {
		f.ExpectSize(p.contents.origin + p.size)
	}
	share, ranks := int64(p.Neighbour()), int64(p.Size())
	view := p.contents.between(p.size*share/ranks, p.size*(share+1)/ranks)
	p.compare(view, must(f.Pread(view)))
	Expect(f.Close()).To(Succeed())
}

// compare reports a wrong hole at once, since an MPI library may fill holes and the program can then go on.
func (p *programRun) compare(view collective.View, data Data) {
	for pattern, part := range p.contents.split(view, data) {
		switch {
		case pattern == Zeros:
			Expect(part).To(Hold(Zeros))
		case !part.Holds(pattern):
			p.failure = func() { Expect(part).To(Hold(pattern)) }
			return
		}
	}
}
