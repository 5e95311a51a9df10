package generate

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
)

var roomy = Limits{Disk: 1 << 34, Memory: 1 << 34, FileSize: 1 << 40, LargeCounts: true, Atomic: true, External32: true}

func TestProgramsReachEveryCallAndTrait(t *testing.T) {
	g, seen := New(1, roomy), map[string]int{}
	for i := range 1500 {
		plan := g.Program(Theme(i%6), 1+i%3)
		for _, name := range slices.Concat(plan.Traits, plan.Functions()) {
			seen[name]++
		}
	}
	for _, name := range slices.Concat(mpiprog.Functions(), []string{
		"append", "atomic", "bottom", "darray", "delete-on-close", "dup", "empty-block", "empty-view", "external32", "far", "gaps-in-etype", "hindexed-block",
		"huge", "indexed", "indexed-block", "io-error", "lower-bound", "nested", "nothing", "outstanding", "overlapping", "pair", "past-end", "race",
		"refused-open", "resized", "sequential", "struct", "subarray", "vector",
	}) {
		if seen[name] == 0 {
			t.Errorf("no program has %s", name)
		}
	}
}

func TestProgramsKeepToTheLimits(t *testing.T) {
	g := New(2, Limits{Disk: 1 << 16, Memory: 1 << 20, FileSize: 1 << 16})
	for range 200 {
		if p := g.Program(Mixed, 3); p.FileSize > 1<<16 || p.LargeCalls || p.External32 || slices.Contains(p.Traits, "atomic") {
			t.Fatalf("outside the limits: %q", p.Text())
		}
	}
	if p := g.Program(Huge, 1); p != nil {
		t.Errorf("a huge program in 64 KiB: %q", p.Text())
	}
}

func TestASavedProgramHasTheSamePlan(t *testing.T) {
	g := New(3, roomy)
	for range 200 {
		plan := g.Program(Mixed, 3)
		saved, _ := json.Marshal(plan.Program)
		var loaded mpiprog.Program
		if err := json.Unmarshal(saved, &loaded); err != nil {
			t.Fatal(err)
		}
		again, err := loaded.Plan()
		if err != nil || !reflect.DeepEqual(again.Lines[len(again.Lines)-1].Calls[0].Contents, plan.Lines[len(plan.Lines)-1].Calls[0].Contents) || !slices.Equal(again.Traits, plan.Traits) {
			t.Fatalf("%s: %v", saved, err)
		}
	}
}

func TestShrinkingEnds(t *testing.T) {
	g := New(4, roomy)
	for range 30 {
		plan := g.Program(Mixed, 2)
		for steps := 0; plan != nil; steps++ {
			if steps > 2000 {
				t.Fatalf("still shrinking: %q", plan.Text())
			}
			smaller := append(plan.Smaller(), plan.Leaps()...)
			for plan = nil; plan == nil && len(smaller) > 0; {
				i := g.dice.IntN(len(smaller))
				plan, _ = smaller[i].Plan()
				smaller = slices.Delete(smaller, i, i+1)
			}
		}
	}
}
