package generate

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/pfstest/pfstest/internal/history"
	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
	"github.com/pfstest/pfstest/internal/verdict/contract"
)

func target(consistency model.Consistency, clientOf ...int) Target {
	rules := model.Rules{Consistency: consistency, ClientOf: clientOf, Page: 4096}
	if consistency == model.CloseToOpen {
		rules.Contract = rules.With(contract.Allowance{Departure: contract.CloseToOpen, Why: "nfs(5)", Everywhere: true})
	}
	return Target{Rules: rules, Block: 4096, Stripe: miB, Disk: 512 * miB, LongestPause: time.Second, Files: 5000, Threads: 64}
}

func TestProgramsAreValidAndCanBeSaved(t *testing.T) {
	cramped := target(model.POSIX, 0)
	cramped.Disk, cramped.Page, cramped.Lacks = miB, 64*kiB, map[string]string{"sparse-files": "no", "direct-io": "no", "mmap": "no"}
	for _, target := range []Target{target(model.POSIX, 0, 1, 0, 1), target(model.CloseToOpen, 0, 1, 0, 2), cramped} {
		g, twin := New(target, 1), New(target, 1)
		for range 300 {
			p, _ := g.Next()
			if _, err := model.Validate(p, target.Rules); err != nil || g.Suits(p) != nil {
				t.Fatalf("%v, %v: %q", err, g.Suits(p), p.Lines())
			}
			var again program.Program
			same, _ := twin.Next()
			text, _ := json.Marshal(same)
			if err := json.Unmarshal(text, &again); err != nil || !reflect.DeepEqual(p, again) {
				t.Fatalf("the same seed, saved and read, gives %q (%v), want %q", again.Lines(), err, p.Lines())
			}
		}
	}
}

func TestAMinuteReachesEveryCallAndSize(t *testing.T) {
	filled := target(model.POSIX, 0, 1, 0, 1)
	filled.MayFill, filled.Fill = 64*miB, 64*miB
	g := New(filled, 2)
	var tally Tally
	for total := time.Duration(0); total < time.Minute; {
		p, cost := g.Next()
		total += cost.Estimate
		tally.Add(p, g.ClientOf)
	}
	if missing := slices.DeleteFunc(program.Calls(), func(c program.Call) bool { return tally.calls[c] }); len(missing) > 0 {
		t.Errorf("no program has %v", missing)
	}
	if tally.longest <= 128*miB || tally.largest < 8*miB || tally.farthest < 1<<33 || tally.Races < 800 {
		t.Errorf("the programs reach too little: %v", tally.Facts(g, history.Event{}))
	}
}

func TestASlowWorkloadKeepsToItsShare(t *testing.T) {
	g := New(target(model.POSIX, 0, 1), 1, Short, Names)
	spent := map[Workload]time.Duration{}
	for range 2000 {
		_, cost := g.Next()
		took := cost.Estimate
		if cost.workload.name == Names {
			took = 100 * time.Millisecond
		}
		g.Took(cost, took)
		spent[cost.workload.name] += took
	}
	if share := float64(spent[Names]) / float64(spent[Names]+spent[Short]); share < 0.25 || share > 0.4 {
		t.Errorf("names took %.2f of the time, want 6 parts in 20", share)
	}
}

// Shrinking would never end if a chain of candidates could.
func TestEveryChainOfSmallerProgramsEnds(t *testing.T) {
	g := New(target(model.POSIX, 0, 1, 0, 1), 3, Large, DataRaces, Trees, Children, Mappings, LockWaits)
	for range 12 {
		p, _ := g.Next()
		for chain := 0; ; chain++ {
			smaller := slices.DeleteFunc(p.Smaller(-1, -1), func(p program.Program) bool { return p.Validate(4) != nil })
			if len(smaller) == 0 {
				break
			}
			if p = smaller[g.IntN(len(smaller))]; chain > 2000 {
				t.Fatalf("no end at %q", p.Lines())
			}
		}
	}
}
