package explore

import "slices"

// Twinned is a Language in which one fault has several shapes, as when a read and a write share the code that is wrong.
type Twinned[P any] interface {
	// Twins lists the other shapes of a shrunk program.
	Twins(p P) []P
	// Alike reports whether two symptoms are those that one fault would give a program and its twin.
	Alike(a, b string) bool
}

// twins runs the other shapes of a finding, and returns the signs of those that go wrong too, after those of the other symptoms that it has had.
func (t *tester[P]) twins(a attempt[P]) (signs []sign) {
	for _, symptom := range t.symptoms {
		if symptom != a.Symptom {
			signs = append(signs, sign{symptom, t.language().Traits(a.program, a.Failure)})
		}
	}
	language, twinned := t.language().(Twinned[P])
	if !twinned || a.Slow {
		return signs
	}
	t.fresh = false
	for _, twin := range language.Twins(a.program) {
		if t.err != nil || !t.mayRun(t.end) {
			break
		}
		met := slices.Clone(t.met) // A twin is not shrunk, so it is no news.
		for _, f := range t.try([]P{twin}, true, leastMeasureTime) {
			if f != nil && f != NotJudged && language.Alike(a.Symptom, f.Symptom) {
				signs = append(signs, sign{f.Symptom, t.language().Traits(twin, f)})
			}
		}
		t.met = met
	}
	return signs
}
