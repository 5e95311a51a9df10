package generate_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	"github.com/pfstest/pfstest/internal/explore/dataset/generate"
	"github.com/pfstest/pfstest/internal/explore/random"
	"github.com/pfstest/pfstest/internal/history/dataset"
)

var libraries = []dataset.Library{dataset.HDF5, dataset.PnetCDF}

func generator(library dataset.Library, seed uint64) *generate.Generator {
	return &generate.Generator{Abilities: dataset.Abilities{Library: library, Version: []int{2, 0, 0}}, Dice: random.New(seed), Disk: 1 << 28}
}

func TestProgramsUseEveryOptionAndStepAndComeBackWholeFromAFile(t *testing.T) {
	for _, library := range libraries {
		g, used := generator(library, 1), map[string]bool{}
		for n := range 2500 {
			theme := generate.Theme(n % 2)
			if n%250 == 0 {
				theme = generate.Large
			}
			plan := g.Program(theme, 1+n%5)
			for _, s := range plan.Steps {
				used[string(s.Op)] = true
				for option := range s.Options {
					used[string(option)] = true
				}
			}
			var saved dataset.Program
			text, _ := json.Marshal(plan.Program)
			if err := json.Unmarshal(text, &saved); err != nil {
				t.Fatal(err)
			}
			if again, err := saved.Plan(library); err != nil || !slices.Equal(again.Text(), plan.Text()) || len(again.Calls) != len(plan.Calls) {
				t.Fatalf("%s does not come back: %v", text, err)
			}
		}
		wanted := map[dataset.Library][]dataset.Op{dataset.HDF5: {dataset.SetExtent, dataset.Delete, dataset.Release}, dataset.PnetCDF: {dataset.FillRecord}}[library]
		for _, op := range append(wanted, dataset.Read, dataset.Attribute, dataset.Populate, dataset.Rename, dataset.Inspect, dataset.Flush, dataset.Sync) {
			if !used[string(op)] {
				t.Errorf("no program of %s has the step %s", library, op)
			}
		}
		for _, s := range dataset.Settings {
			if s.In(library) != used[string(s.Option)] {
				t.Errorf("%s: the option %s is used: %t", library, s.Option, !s.In(library))
			}
		}
	}
}

func TestAnOlderReleaseGetsNoNewerOption(t *testing.T) {
	g := generator(dataset.HDF5, 1)
	g.Version, g.Density = []int{1, 10, 8}, 0.5
	for range 200 {
		if plan := g.Program(generate.Transfers, 2); slices.Contains(plan.Traits, string(dataset.Multi)) || g.Allow(plan) != nil {
			t.Fatalf("got %q", plan.Text())
		}
	}
}

// Whatever change is taken, shrinking must end, keep the parent as it was, and give programs that a replay accepts.
func TestShrinkingEndsInTheEmptyFile(t *testing.T) {
	for _, library := range libraries {
		g := generator(library, 2)
		for n := range 60 {
			plan := g.Program(generate.Theme(n%2), 1+n%4)
			for moved := true; moved; {
				before, changes := plan.Clone(), plan.Changes()
				g.Shuffle(len(changes), func(i, j int) { changes[i], changes[j] = changes[j], changes[i] })
				moved = slices.ContainsFunc(changes, func(change dataset.Change) bool {
					changed := plan.Clone()
					change(&changed)
					next := changed.Repaired(library)
					if next == nil || !next.Simplifies(plan) {
						return false
					}
					if _, err := next.Plan(library); err != nil || !reflect.DeepEqual(before, plan.Program) {
						t.Fatalf("%q from %q: %v", next.Text(), plan.Text(), err)
					}
					plan = next
					return true
				})
			}
			if len(plan.Steps) != 1 || len(plan.Traits) != 0 {
				t.Fatalf("it stops at %q", plan.Text())
			}
		}
	}
}
