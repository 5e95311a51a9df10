package task

import (
	"cmp"
	"slices"
	"time"

	"github.com/pfstest/pfstest/internal/history"
	"github.com/pfstest/pfstest/internal/history/model"
	"github.com/pfstest/pfstest/internal/history/program"
)

// Record is the start of a step in one copy or, with results, its end.
type Record struct {
	Run, Copy, Step int
	At              time.Duration
	Results         []program.Result
}

// WholeRun stands for a step in the records of a run's own start and end.
const WholeRun = -1

func dataOf(key uint64, run, nthCopy int) program.Data {
	return program.Data{Key: key + uint64(run)<<13 + uint64(nthCopy)}
}

// Outcome is what became of one round of a program.
type Outcome struct {
	Finding *model.Violation
	// Cut says that steps were left out, so that only those before them could be judged.
	Cut bool
	// Ended says that it ran to its end. Otherwise Stuck lists the steps that began and did not return.
	Ended bool
	Stuck []int
	// Filled says that a Fill was refused.
	Filled bool
	Took   time.Duration
	// Slowest is the call that took longest, of those that do not wait on purpose.
	Slowest history.Event
}

// Judge checks the records of one run. It makes no call, and so can be far from the ranks.
func Judge(p program.Program, rules model.Rules, key uint64, run int, records []Record) (o Outcome) {
	plan := history.Plan(p.Steps, 0, rules.ClientOf)
	eventOf := make([]int, len(p.Steps))
	for i := range plan {
		if e := &plan[i]; e.IsCall() {
			eventOf[e.Number-1], e.Unreturned = i, true
		}
	}
	histories := []history.History{plan}
	for len(histories) < p.Copies {
		histories = append(histories, slices.Clone(plan))
	}
	for _, r := range records {
		switch {
		case r.Step == WholeRun:
			o.Took, o.Ended = r.At-o.Took, r.Results != nil
		case r.Results == nil:
			histories[r.Copy][eventOf[r.Step]].Began = r.At
		default:
			o.ended(&histories[r.Copy][eventOf[r.Step]], r)
		}
	}
	for _, h := range histories {
		if o.Finding = cmp.Or(o.Finding, model.FirstExcuse(h)); !o.Ended { // An excuse in one copy has ended them all.
			o.noteStuck(h)
		}
	}
	whole := beforeFirstCut(histories)
	for i := 0; i < len(histories) && o.Finding == nil && o.Ended; i++ {
		o.Finding = model.Check(histories[i][:whole], rules, dataOf(key, run, i))
	}
	return o
}

// beforeFirstCut counts the events that had ended before any step was left out. A rank closes its files then, which can change any result.
func beforeFirstCut(histories []history.History) int {
	plan := histories[0]
	whole := len(plan)
	for _, h := range histories {
		if i := slices.IndexFunc(h[:whole], isCut); i >= 0 {
			for whole = i; whole > 0 && plan[i].Race > 0 && plan[whole-1].IsCall() && plan[whole-1].Race == plan[i].Race; {
				whole--
			}
		}
	}
	return whole
}

func isCut(e history.Event) bool {
	return slices.ContainsFunc(e.Results, func(result program.Result) bool { return result.Cut })
}

func (o *Outcome) ended(e *history.Event, r Record) {
	e.Results, e.Ended, e.Unreturned = r.Results, r.At, false
	o.Cut = o.Cut || isCut(*e)
	o.Filled = o.Filled || e.Call == program.Fill && r.Results[0].Value == 1
	waits := e.Call == program.Pause || e.Call.WaitsForLock() || e.Watch || e.Count > 1 || e.Call.Class() == program.Renames && e.Value > 0
	if !waits && !o.Cut && e.Took() > o.Slowest.Took() {
		o.Slowest = *e
	}
}

func (o *Outcome) noteStuck(h history.History) {
	for _, e := range h {
		if e.Unreturned && e.Began != 0 && !slices.Contains(o.Stuck, e.Number-1) {
			o.Stuck = append(o.Stuck, e.Number-1)
		}
	}
}
