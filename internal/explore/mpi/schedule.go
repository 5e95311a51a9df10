package mpi

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/explore"
	"github.com/pfstest/pfstest/internal/explore/mpi/generate"
	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
	"github.com/pfstest/pfstest/report"
)

// class is programs that cost about the same, and so can share a job and a part of the time.
type class struct {
	theme        generate.Theme
	fewest, most int // ranks
	share        float64
	// used is its time so far, with that of shrinking its findings, divided by its share. The class with the least is next.
	used time.Duration
}

// timeSlice is long enough to pay for a launch.
const timeSlice = 5 * time.Second

// batchSize is small, so that steering away from a cause soon takes effect.
const batchSize = 8

// raceRuns is how often a program about a race is run, since its calls meet only at times.
const raceRuns = 4

// avoided is a cause that has been reported.
type avoided struct {
	symptom string
	traits  []string
	// odds against a program that may meet it. They grow with the time that it has cost.
	odds float64
}

// schedule decides which programs come next, and counts those that have run.
type schedule struct {
	generator *generate.Generator
	random    *rand.Rand
	classes   []*class
	current   *class
	// now is the time by which classes take turns.
	now        func() time.Duration
	sliceBegan time.Duration
	// charged is what the programs so far usually take. It stands for the clock where the load must not change them.
	charged time.Duration
	avoided []*avoided

	seen             map[string]int // programs, by trait and by function
	calls, mostRanks int
}

func newSchedule(g *generate.Generator, ranks int, budget time.Duration, fixed bool) *schedule {
	// Small programs go first. They find most faults, and shrink fastest.
	later := min(budget/4, time.Minute)
	s, began := &schedule{generator: g, random: rand.New(rand.NewPCG(1, 1)), seen: map[string]int{}}, time.Now()
	if s.now = func() time.Duration { return time.Since(began) }; fixed {
		s.now = func() time.Duration { return s.charged }
	}
	for _, c := range []*class{
		{generate.Types, 1, 4, 0.22, 0}, {generate.Calls, 1, 4, 0.27, 0}, {generate.Racing, 2, 4, 0.09, 0}, {generate.Mixed, 1, 7, 0.09, later}, {generate.Types, 5, 9, 0.06, later},
		{generate.Types, max(10, ranks-4), ranks, 0.09, later}, {generate.Failing, 1, 4, 0.08, later}, {generate.Huge, 1, 2, 0.1, later},
	} {
		if c.most = min(c.most, ranks, mpiprog.MaxRanks); c.fewest <= c.most {
			s.classes = append(s.classes, c)
		}
	}
	return s
}

// next returns a batch, and whether it begins another time slice.
func (s *schedule) next() (plans []*mpiprog.Plan, changed bool) {
	if changed = s.current == nil || s.now()-s.sliceBegan >= timeSlice; changed {
		if s.current != nil {
			s.current.used += time.Duration(float64(s.now()-s.sliceBegan) / s.current.share)
		}
		s.current, s.sliceBegan = slices.MinFunc(s.classes, func(a, b *class) int { return cmp.Compare(a.used, b.used) }), s.now()
	}
	c, size := s.current, batchSize
	if s.charged += time.Duration(c.most) * timeSlice / 40; c.theme == generate.Huge {
		size, s.charged = 1, s.charged+timeSlice
	}
	const mostTries = 200 // a cause with no traits would turn every program away
	for tries := 0; len(plans) < size; tries++ {
		// One rank alone comes up half as often as the other numbers.
		plan := s.generator.Program(c.theme, max(c.fewest+s.random.IntN(c.most-c.fewest+1), min(c.most, 1+s.random.IntN(2))))
		switch {
		case plan == nil && len(s.classes) > 1: // the limits leave no room for this class
			s.classes, s.current = slices.DeleteFunc(s.classes, func(other *class) bool { return other == c }), nil
			return s.next()
		case plan != nil && (tries > mostTries || s.admits(plan)):
			if plans = append(plans, plan); c.theme == generate.Racing {
				plans = append(plans, slices.Repeat([]*mpiprog.Plan{plan}, raceRuns-1)...)
			}
		}
	}
	return plans, changed
}

func (a *avoided) mayMeet(plan *mpiprog.Plan) bool {
	return !slices.ContainsFunc(a.traits, func(trait string) bool { return !slices.Contains(plan.Traits, trait) })
}

func (s *schedule) admits(plan *mpiprog.Plan) bool {
	return !slices.ContainsFunc(s.avoided, func(a *avoided) bool { return a.mayMeet(plan) && s.random.Float64()*(1+a.odds) > 1 })
}

func (s *schedule) mayHang(plan *mpiprog.Plan) bool {
	return slices.ContainsFunc(s.avoided, func(a *avoided) bool { return a.symptom == explore.Hang && a.mayMeet(plan) })
}

func (s *schedule) avoid(f *explore.Failure, traits []string) {
	s.avoided = append(s.avoided, &avoided{symptom: f.Symptom, traits: traits})
	s.avoided[len(s.avoided)-1].meet(f)
}

// meet raises the odds. A hang or a crash costs a launch, and any other fault only the rest of its program.
func (a *avoided) meet(f *explore.Failure) {
	if stuck(f) {
		a.odds = min(4*a.odds+20, 2000)
	} else {
		a.odds = min(a.odds+0.1, 5)
	}
}

// ran counts a new program.
func (s *schedule) ran(plan *mpiprog.Plan, f *explore.Failure) {
	for _, name := range slices.Concat(plan.Traits, plan.Functions()) {
		s.seen[name]++
	}
	for _, l := range plan.Lines {
		if slices.Contains(mpiprog.Functions(), l.Function(l.Calls[0])) {
			s.calls += len(l.Calls)
		}
	}
	s.mostRanks = max(s.mostRanks, plan.Ranks)
	for _, a := range s.avoided {
		if f != nil && f.Symptom == a.symptom && a.mayMeet(plan) {
			a.meet(f)
		}
	}
}

func (s *schedule) covered() []report.Fact {
	return []report.Fact{
		{Label: "covered", Text: fmt.Sprintf("%d calls of MPI-IO, by up to %d ranks", s.calls, s.mostRanks)},
		{Label: "programs", Text: fmt.Sprintf("%d with nested types, %d with a race, %d with an I/O error, %d with a call of 1 GiB or more",
			s.seen["nested"], s.seen["race"], s.seen["io-error"], s.seen["huge"])},
	}
}
