package suites

import (
	"bytes"
	"cmp"
	"os"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/comm"
	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
	. "github.com/pfstest/pfstest/spec"
)

var _ = Describe("random collective I/O", func() {
	Spec("COLL-24", "seeded random views, hints and operations agree with a model",
		Must(mpiDataAccess+`, and "Consistency and Semantics"`), BeyondCloseToOpen(),
		staleData,
		Means("Some mix of selections, hints and calls loses data. The step that is shown is the shortest one found."),
		func(r *Rank) {
			const scripts = 6
			for i := range scripts {
				s := randomScript(r, r.Rand(i))
				r.Step("script %d: %v", i+1, s)
				if failed, failure := runScript(r, s); failed {
					s, failure = shrink(r, s, failure)
					r.Step("shrunk to: %v; +0 is offset %d", s, scriptStart(r))
					if failure != nil {
						failure()
					}
					r.Barrier() // a rank with a failure ends the spec
				}
			}
		})
})

// shrink is collective. It keeps any simpler script that fails too, for as long as its budget lasts.
func shrink(r *Rank, s script, failure func()) (script, func()) {
	budget := 80
	for shrunk := true; shrunk; {
		shrunk = false
		for _, simpler := range s.simpler() {
			if budget--; budget < 0 {
				break
			}
			r.Step("shrinking: %v", simpler)
			if failed, next := runScript(r, simpler); failed {
				s, failure, shrunk = simpler, next, true
				break
			}
		}
	}
	return s, failure
}

// A scriptRun runs a script on a file and on a model of it.
type scriptRun struct {
	*Rank
	name  string
	file  *CollectiveFile
	start int64 // the file is a hole up to here
	// size and content are those of the rest. Each source is the number of a move, and so of its pattern.
	size    int64
	content model.Content

	// failure makes the assertion that this rank saw fail. It is deferred, since
	// a failed assertion ends the spec.
	failure func()
}

// runScript is collective, and reports on all ranks whether the script failed on any.
// A file that failed is kept, and with it the record of what was written to it.
func runScript(r *Rank, s script) (failed bool, failure func()) {
	p := &scriptRun{Rank: r, name: freshName(), start: scriptStart(r)}
	p.file = r.OpenCollective(p.name, s.hints)
	for i := 0; i < len(s.moves) && !failed; i++ {
		p.make(s.moves[i], s.hints, i+1)
		failed = r.Reduce(comm.Sum, oneIf(p.failure != nil)) > 0
	}
	Expect(p.file.Close()).To(Succeed())
	if !failed {
		r.Remove(p.name)
	}
	return failed, p.failure
}

func (p *scriptRun) make(m move, hints collective.Hints, number int) {
	selected := m.selection(p.Rank)
	mine := selected(p.ID()).Shift(p.start)
	_, end := selected(p.ID()).Extent()
	end = p.Reduce(comm.Max, end)
	switch m.call {
	case callWriteAll, callWrite:
		fill := p.file.FillAll
		if m.call == callWrite {
			fill = p.file.Fill
		}
		Expect(fill(mine, p.Pattern(number))).To(Succeed())
		p.size = max(p.size, end)
		p.writeModel(selected, number)
	case callReadAll:
		if end > p.size {
			p.resize(end)
			syncBarrierSync(p.Rank, p.file)
		}
		data, err := p.file.FetchAll(mine)
		p.compare(mine, data, err)
		return
	case callResize:
		p.resize(m.offset + 1)
	case callReopen:
		Expect(p.file.Close()).To(Succeed())
		p.Barrier()
		p.file = p.OpenCollective(p.name, hints)
	}
	syncBarrierSync(p.Rank, p.file)
	p.checkFile()
}

func (p *scriptRun) resize(size int64) {
	Expect(p.file.Truncate(p.start + size)).To(Succeed())
	p.size, p.content = size, p.content.Truncated(size)
}

func (p *scriptRun) writeModel(selected Selection, number int) {
	var extents []model.Extent
	for rank := range p.Size() {
		for piece := range selected(rank).Pieces() {
			extents = append(extents, model.Extent{From: piece.Offset, To: piece.Offset + piece.Length, Sources: []program.Source{{Step: number}}})
		}
	}
	slices.SortFunc(extents, func(a, b model.Extent) int { return cmp.Compare(a.From, b.From) })
	p.content = p.content.With(extents...)
}

// numbered is the pattern of a move, and with 0 that of a hole.
func (p *scriptRun) numbered(number byte) Pattern {
	if number == 0 {
		return Zeros
	}
	return p.Pattern(int(number))
}

// checkFile compares the size and this rank's share of the file, by plain pread.
func (p *scriptRun) checkFile() {
	f, length := p.Open(p.name, os.O_RDONLY), p.size
	size := must(f.Size())
	if want := min(length, 1) * (p.start + length); size != want {
		p.failure = func() { p.ExpectSize(p.name, size, want) }
	}
	from, to := length*int64(p.Neighbour())/int64(p.Size()), length*int64(p.Neighbour()+1)/int64(p.Size())
	view := collective.Contiguous(p.start+from, to-from)
	data, err := f.Pread(view)
	p.compare(view, data, err)
	Expect(f.Close()).To(Succeed())
}

// compare notes a failure if the data differs from the model.
func (p *scriptRun) compare(view collective.View, data Data, err error) {
	Expect(err).To(Succeed())
	var want, wrote []byte
	for piece := range view.Pieces() {
		at := piece.Offset - p.start
		for _, e := range p.content.Between(at, at+piece.Length) {
			number := byte(e.Sources[0].Step)
			want = append(want, p.numbered(number).For(collective.Contiguous(p.start+e.From, e.To-e.From))...)
			wrote = append(wrote, bytes.Repeat([]byte{number}, int(e.To-e.From))...)
		}
	}
	if bytes.Equal(data.Bytes, want) {
		return
	}
	first := -1 // a byte that was written comes before a hole, which an MPI library may fill
	for i := range want {
		if data.Bytes[i] != want[i] && (first < 0 || wrote[first] == 0 && wrote[i] != 0) {
			first = i
		}
	}
	// Hold takes one pattern: that of the first wrong byte. Bytes of others are made to fit it.
	pattern := p.numbered(wrote[first])
	for i, b := range pattern.For(view) {
		if wrote[i] != wrote[first] {
			data.Bytes[i] = b
		}
	}
	if !data.Holds(pattern) {
		p.failure = func() { Expect(data).To(Hold(pattern)) }
	}
}
