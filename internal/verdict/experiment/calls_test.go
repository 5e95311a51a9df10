package experiment

import (
	"strings"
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
	partly := func(t *report.Trace) *report.Trace { t.Unseen = []string{"a static program"}; return t }
	mapping := trace(won)
	mapping.Uses = []string{"mmap"}
	checked := &report.Checked{Times: 1, Clients: 2}
	locking := &report.Run{Clients: 2, Mount: &report.Mount{}, Specs: []report.Spec{{ID: "LOCK-02", Verdict: report.Pass, Checked: checked}, {ID: "LOCK-04", Verdict: report.Pass, Checked: checked}}}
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
		"a race, and locks that hold":     {Calls{Wrong: trace(won, locks)}, locking, blame.Program, raceInProgram},
		"a race, and unchecked locks":     {Calls{Wrong: trace(won, locks)}, sound, blame.Undecided, ""},
		"a race, and an unprobed call":    {Calls{Wrong: mapping}, sound, blame.Undecided, ""},
		"a lost race, partly seen":        {Calls{Wrong: partly(trace(lost)), Right: trace(won)}, corrupting, blame.Undecided, ""},
		"a won race, partly seen":         {Calls{Wrong: trace(lost), Right: partly(trace(nil))}, corrupting, blame.Undecided, ""},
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

func TestARaceIsNeverSureInAPartOfAProgram(t *testing.T) {
	calls := Calls{Wrong: &report.Trace{Calls: 1, Races: []report.Race{{Lost: true}}, Unseen: []string{"a static program"}}, Right: &report.Trace{Calls: 1}}
	sound := func(...string) *report.Run { return &report.Run{Specs: []report.Spec{{Verdict: report.Pass}}} }
	for _, onControl := range []float64{0, 1} {
		w := func(t *Trial) (float64, symptom) {
			if t.Place == blame.OnControl {
				return onControl, failure
			}
			return 1, failure
		}
		if got, _ := simulate(w, 1, Circumstances{Calls: calls, CheckMount: sound}); got.kind != raceInProgram || !strings.HasPrefix(got.certainty, "likely: part of the program was not seen") {
			t.Errorf("at a rate of %g on the control folder: got %+v", onControl, got)
		}
	}
}

func TestADeadMountIsBlamedForALockOnlyIfNothingElseExplainsTheRun(t *testing.T) {
	overlapped := []report.Need{{Guarantee: "range-locks", Pair: report.Pair{Crossed: true}, Broken: "two clients held it"}}
	for name, c := range map[string]struct {
		races            []report.Race
		wrongOnOneClient bool
		kind             string
	}{
		"the lock alone":          {kind: promiseBroken},
		"a race that was lost":    {races: []report.Race{{Lost: true}}},
		"wrong on one client too": {wrongOnOneClient: true},
	} {
		e := &Experiment{Given: &Trial{}, Others: []*Trial{{Change: Change{Part: Placement}}}}
		if e.Given.add(failure, ""); c.wrongOnOneClient {
			e.Others[0].add(failure, "")
		}
		calls := Calls{Wrong: &report.Trace{Calls: 1, Races: c.races, Needs: overlapped}, Right: &report.Trace{Calls: 1}}
		if got := e.OwnCallHung(&report.Spec{}, "mkdir did not return", calls); got.Kind != c.kind || (got.Layer == string(blame.Undecided)) != (c.kind == "") {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
