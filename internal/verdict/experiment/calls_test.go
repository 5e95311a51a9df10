package experiment

import (
	"testing"

	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/internal/verdict/contract"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

func TestWhatTracesAddToTheRuns(t *testing.T) {
	locks := report.Need{Guarantee: "range-locks", Pair: report.Pair{Crossed: true}}
	overlapped := locks
	overlapped.Broken = "two clients held it"
	trace := func(races []report.Race, needs ...report.Need) *report.Trace {
		return &report.Trace{Calls: 1, Races: races, Needs: needs}
	}
	won, lost := []report.Race{{}}, []report.Race{{Lost: true}}
	sound := &report.Run{Mount: &report.Mount{}, Specs: []report.Spec{{ID: "CONS-01", Verdict: report.Pass}}}
	local := &report.Run{Mount: &report.Mount{}, Specs: []report.Spec{judge.Result("LOCK-02", "", report.LockNotHeld, "")}}
	corrupting := &report.Run{Mount: &report.Mount{}, Specs: []report.Spec{judge.Result("COLL-01", "", report.Junk, "")}}
	for name, c := range map[string]struct {
		Calls
		mount *report.Run
		layer blame.Layer
		kind  string
	}{
		"a race that was lost":            {Calls{Wrong: trace(lost), Right: trace(won)}, corrupting, blame.Program, raceInProgram},
		"a race, and a corrupting mount":  {Calls{Wrong: trace(lost), Right: trace(lost)}, corrupting, blame.Undecided, ""},
		"a race, and a sound mount":       {Calls{Right: trace(won)}, sound, blame.Program, raceInProgram},
		"a lock that was seen to fail":    {Calls{Wrong: trace(won, overlapped), Right: trace(won)}, sound, blame.Filesystem, promiseBroken},
		"a lock that the specs find weak": {Calls{Wrong: trace(nil, locks), Promised: contract.Builtin("seaweedfs").On(contract.Mount{})}, local, blame.Filesystem, notPromised},
		"the same, and a race":            {Calls{Wrong: trace(won, locks)}, local, blame.Undecided, ""},
		"nothing to go by":                {Calls{Wrong: trace(nil, locks)}, sound, blame.Undecided, ""},
	} {
		onlyHere := func(t *Trial) (float64, symptom) { return map[bool]float64{true: 1}[t.Place == blame.OnDir], failure }
		if got, _ := simulate(onlyHere, 1, Circumstances{Calls: c.Calls, CheckMount: func(...string) *report.Run { return c.mount }}); got.blame != c.layer || got.kind != c.kind {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestADeadMountStillNamesWhatTheProgramWouldLack(t *testing.T) {
	calls := Calls{Right: &report.Trace{Needs: []report.Need{{Guarantee: "flock"}}}, Promised: contract.Builtin("seaweedfs").On(contract.Mount{}), Apart: true}
	if got := (&Experiment{}).OwnCallHung(&report.Spec{AtFault: string(blame.Filesystem)}, "", calls); got.Layer != string(blame.Filesystem) || len(got.Facts) != 3 {
		t.Errorf("got %+v", got)
	}
}
