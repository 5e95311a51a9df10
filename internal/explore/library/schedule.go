package library

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/explore"
)

// Class is programs that cost about the same, and so can share a job and a part of the time.
type Class[P any] struct {
	// New returns a program for so many ranks, or false if the limits leave room for none.
	New          func(ranks int) (P, bool)
	Fewest, Most int // ranks
	Share        float64
	// Late waits for the others to have a start. Slow programs come one at a time. Repeats is for races, whose calls meet only at times.
	Late, Slow bool
	Repeats    int
	// used is its time so far, divided by its share. The class with the least is next.
	used time.Duration
}

// timeSlice is long enough to pay for a launch.
const timeSlice = 3 * time.Second

// batchSize is small, so that steering away from a cause soon takes effect.
const batchSize = 8

// avoided is a cause that has been reported.
type avoided struct {
	symptom string
	traits  []string
	// odds against a program that may meet it. They grow with the time that it has cost.
	odds float64
}

// Schedule decides which programs come next.
type Schedule[P any] struct {
	// Seen counts the programs that have run, by trait.
	Seen map[string]int

	random  *rand.Rand
	classes []*Class[P]
	current *Class[P]
	began   time.Time
	// inSlice is the time that the current class has had. Where the load must not change the programs, it is what they usually take.
	inSlice time.Duration
	fixed   bool
	avoided []*avoided
}

// NewSchedule leaves out the classes that need more ranks than there are.
func NewSchedule[P any](classes []Class[P], ranks int, fixed bool) *Schedule[P] {
	s := &Schedule[P]{random: rand.New(rand.NewPCG(1, 1)), Seen: map[string]int{}, began: time.Now(), fixed: fixed}
	for _, c := range classes {
		if c.used = time.Duration(float64(timeSlice) / c.Share / 2); !c.Late { // Small programs go first. They find most faults, and shrink fastest.
			c.used = 0
		}
		if c.Most = min(c.Most, ranks); c.Fewest <= c.Most {
			s.classes = append(s.classes, &c)
		}
	}
	return s
}

// next returns a batch, and whether it begins another time slice.
func (s *Schedule[P]) next(traits func(P) []string) (programs []P, changed bool) {
	if changed = s.current == nil || s.inSlice >= timeSlice; changed {
		if s.current != nil {
			s.current.used += time.Duration(float64(s.inSlice) / s.current.Share)
		}
		s.current, s.inSlice = slices.MinFunc(s.classes, func(a, b *Class[P]) int { return cmp.Compare(a.used, b.used) }), 0
	}
	c, size := s.current, map[bool]int{true: 1, false: batchSize}[s.current.Slow]
	if s.fixed {
		s.inSlice += map[bool]time.Duration{true: timeSlice, false: time.Duration(c.Most) * timeSlice / 40}[c.Slow]
	}
	const mostTries = 200 // a cause with no traits would turn every program away
	for tries := 0; len(programs) < size; tries++ {
		// One rank alone comes up half as often as the other numbers.
		p, made := c.New(max(c.Fewest+s.random.IntN(c.Most-c.Fewest+1), min(c.Most, 1+s.random.IntN(2))))
		switch {
		case !made && len(s.classes) > 1:
			s.classes, s.current = slices.DeleteFunc(s.classes, func(other *Class[P]) bool { return other == c }), nil
			return s.next(traits)
		case made && (tries > mostTries || c.Slow && tries > 3 || s.admits(traits(p))):
			programs = append(programs, slices.Repeat([]P{p}, 1+c.Repeats)...)
		}
	}
	return programs, changed
}

// spend charges the current class for a batch of its programs.
func (s *Schedule[P]) spend(d time.Duration) {
	if !s.fixed {
		s.inSlice += d
	}
}

func (a *avoided) mayMeet(traits []string) bool {
	return !slices.ContainsFunc(a.traits, func(trait string) bool { return !slices.Contains(traits, trait) })
}

func (s *Schedule[P]) admits(traits []string) bool {
	return !slices.ContainsFunc(s.avoided, func(a *avoided) bool { return a.mayMeet(traits) && s.random.Float64()*(1+a.odds) > 1 })
}

func (s *Schedule[P]) mayHang(traits []string) bool {
	return slices.ContainsFunc(s.avoided, func(a *avoided) bool { return a.symptom == explore.Hang && a.mayMeet(traits) })
}

// Avoid steers away from a cause that has been reported.
func (s *Schedule[P]) Avoid(f *explore.Failure, traits []string) {
	s.avoided = append(s.avoided, &avoided{symptom: f.Symptom, traits: traits})
	s.avoided[len(s.avoided)-1].meet(f)
}

// meet raises the odds. A fault that ends the job costs a launch, and any other only the rest of its program. They stay low for a cause that is seldom met.
func (a *avoided) meet(f *explore.Failure) {
	if f.Stuck() || f.EndsJob {
		a.odds = min(4*a.odds+5, 2000)
	} else {
		a.odds = min(1.5*a.odds+0.5, 50)
	}
}

// ran counts a new program.
func (s *Schedule[P]) ran(traits []string, f *explore.Failure) {
	for _, trait := range traits {
		s.Seen[trait]++
	}
	for _, a := range s.avoided {
		if f == nil || !a.mayMeet(traits) {
			continue
		} else if f.Symptom == a.symptom {
			a.meet(f)
		} else if f.Stuck() { // What misplaces data often breaks the heap too.
			a.odds++
		}
	}
}
