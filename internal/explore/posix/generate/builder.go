package generate

import (
	"cmp"
	"errors"
	"slices"

	"github.com/pfstest/pfstest/internal/explore/random"
	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
)

const (
	usualSteps, usualRanks = 300, 4
	// usualOpen bounds the descriptors of one copy, in all but the programs that are about many.
	usualOpen = 10
)

// A move is a call, and the flags of the descriptor that it goes through.
type move struct {
	call  program.Call
	flags program.Flags
}

// builder makes one program. Every step goes through the model, which refuses those whose result is not defined.
type builder struct {
	*Generator
	draft
	geometry
	// number counts the programs of this workload.
	number int
	ranks  []int // of which the first two are on different clients if any are
	// names are those of files, folders those of folders, and links those that are meant for symbolic links.
	names, folders, links []string
	mostSteps, mostOpen   int
	// child, if above 0, is the child of its rank that makes the steps.
	child int
	// alone says that the program cannot run in several folders at once.
	alone bool
	// reuse is the chance that a step takes a descriptor that is open already.
	reuse float64
}

// draft is what a step that is refused must leave as it was.
type draft struct {
	program.Program
	model     model.Model
	fds, race int
	disk      int64
	// waits is how many more pauses the program may make to outlast staleness.
	waits int
	// touched lists the ranges that steps have changed, in any file.
	touched []span
	// trail is the last two moves, for coverage.
	trail [2]mark
}

type span struct{ from, to int64 }

func (g *Generator) newBuilder(number int) *builder {
	b := &builder{Generator: g, draft: draft{model: model.New(g.Rules), waits: g.waitsForNext()}, number: number, names: []string{"a"}, mostSteps: usualSteps, mostOpen: usualOpen}
	b.reuse = random.Pick(b, 0.5, 0.9, 0.9, 1)
	b.chooseRanks()
	b.chooseGeometry()
	return b
}

func (b *builder) chooseRanks() {
	ranks := b.casting.Perm(min(cmp.Or(b.Few, len(b.ClientOf)), len(b.ClientOf)))
	elsewhere := func(rank int) bool { return b.ClientOf[rank] != b.ClientOf[ranks[0]] }
	if i := slices.IndexFunc(ranks, elsewhere); b.Chance(0.2) {
		ranks = slices.DeleteFunc(slices.Clone(ranks), elsewhere)
	} else if i > 0 {
		ranks[1], ranks[i] = ranks[i], ranks[1]
	}
	b.ranks = ranks[:min(len(ranks), usualRanks)]
}

// actor is one of the first n of the ranks, and other is the nth, as far as there are so many.
func (b *builder) actor(n int) int { return b.other(b.IntN(n)) }
func (b *builder) other(n int) int { return b.ranks[n%len(b.ranks)] }

func (b *builder) usable(m move) bool {
	return b.Unusable(m.call) == "" && (!m.flags.Has(program.Direct) || b.has("direct-io"))
}

// attempt keeps the steps that build adds only if it succeeds.
func (b *builder) attempt(build func() bool) bool {
	before := b.draft
	if build() {
		return true
	}
	b.draft = before
	return false
}

// add appends one step, or one race.
func (b *builder) add(steps ...program.Step) bool {
	disk, touched := b.disk, b.touched
	for i := range steps {
		s := &steps[i]
		if s.Validate() != nil || b.Unusable(s.Call) != "" {
			return false
		}
		from, to := s.Span()
		if s.Call.ChangesData() && s.Call != program.Fill {
			size := b.fileOf(*s).Size
			if !s.Call.Uses(program.HasOffset) {
				from, to = size, size+s.Bytes()
			}
			disk, touched = disk+b.footprint(s, from, to, size), append(touched, span{from, to})
			if s.Call.Class() == program.Truncates && to < size { // What it removed must stay away.
				touched[len(touched)-1].to = min(size, to+b.longest)
			}
		} else if s.Call == program.Populate {
			disk += s.Value * kiB
		}
		if to > b.reach && s.Call != program.Fill {
			return false
		}
	}
	if len(b.Steps)+len(steps) > b.mostSteps || disk*int64(max(b.Copies, 1)) > b.Disk || !b.admit(steps) {
		return false
	}
	b.Steps, b.disk, b.touched = append(b.Steps, steps...), disk, touched
	return true
}

// admit has the model follow steps, after a pause if only that is lacking and the program may still wait.
func (b *builder) admit(steps []program.Step) bool {
	err := b.model.Add(steps...)
	if !errors.Is(err, model.ErrMayBeStale) || b.waits == 0 {
		return err == nil
	}
	paused, pause := b.model, b.Pausing(steps[0])
	if paused.Add(pause) != nil || paused.Add(steps...) != nil {
		return false
	}
	b.model, b.Steps, b.waits = paused, append(b.Steps, pause), b.waits-1
	return true
}

// footprint counts every write anew, as a filesystem that copies on write does for a time.
func (b *builder) footprint(s *program.Step, from, to, size int64) int64 {
	bytes := min(s.Pieces()*(s.Length+2*b.block), max(to-from, s.Bytes())+2*b.block)
	if !b.has("sparse-files") {
		bytes += max(to-size, 0)
	}
	return bytes
}

// do adds a move, with any open that it needs. If its result would not be
// defined, it tries a new descriptor, and then closes those of other clients too.
func (b *builder) do(rank int, m move) bool {
	if !b.usable(m) {
		return false
	}
	for try := range 3 {
		if b.attempt(func() bool {
			if try == 2 && b.Consistency != model.POSIX {
				b.closeAll()
			}
			return b.add(b.step(rank, m, try > 0))
		}) {
			b.count(rank, m)
			return true
		}
	}
	return false
}

// trial makes one call that the mount may refuse.
func (b *builder) trial() {
	m := b.trials[0]
	b.trials = b.trials[1:]
	b.names, b.folders, b.links = []string{"a", "b"}, []string{"."}, []string{"l"}
	b.geometry = geometry{unit: b.Page, longest: b.Page, block: b.Page}
	for _, name := range b.names {
		d := b.open(b.ranks[0], name, 0)
		b.add(program.Step{Rank: d.Rank, Call: program.Pwrite, FD: d.FD, Length: 8 * b.Page})
	}
	for try := 0; try < 8 && !b.do(b.ranks[0], m); try++ {
	}
	b.closeAll()
	b.examineNames(b.actor(2))
}
