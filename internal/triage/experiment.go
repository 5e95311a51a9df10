package triage

import (
	"slices"

	"github.com/pfstest/pfstest/internal/stats"
	"github.com/pfstest/pfstest/report"
)

const (
	// defaultRepeat is how many runs the fault gets to show in, without --repeat.
	defaultRepeat = 10
	// No trial takes more than this many times that number.
	repeatFactor = 10
	// wantedFaults is how often the fault is to be seen as given. With fewer, a clean trial needs far more runs.
	wantedFaults = 5

	// These bound the chance that a change which makes no difference would look like a workaround.
	sureChance, likelyChance = 0.01, 0.10
)

// symptom is how a run went wrong. The classes are broad, since one fault varies from run to run.
type symptom string

const (
	failure        symptom = "failure"
	stall          symptom = "hang"
	filesystemHang symptom = "hang in the filesystem"
	noResult       symptom = "no result"
)

func symptomOf(result *report.Spec) symptom {
	switch {
	case result.Verdict == report.Error || !result.Verdict.Checked():
		return noResult
	case result.Verdict.ExitCode(false) == report.ExitOK:
		return ""
	case result.Verdict.ExitCode(false) == report.ExitFailed:
		return failure
	case result.Diagnosis != nil && result.Diagnosis.Cause == report.CauseFilesystem:
		return filesystemHang
	}
	return stall
}

// trial is the runs of the command with one change, in one place.
type trial struct {
	change
	place       Place
	runs, wrong int
	symptoms    []symptom
	seconds     float64 // of all the runs
	shown       evidence
}

// evidence is the run of a trial that reports show: the first that went wrong, or else the first.
type evidence struct {
	run    *report.Run
	result report.Spec
	number int
}

func (t *trial) record(run *report.Run, result report.Spec) {
	s := symptomOf(&result)
	if t.runs == 0 || t.wrong == 0 && s != "" {
		t.shown = evidence{run, result, t.runs + 1}
	}
	t.seconds += run.Seconds
	t.add(s)
}

func (t *trial) add(s symptom) {
	if t.runs++; s != "" {
		t.wrong, t.symptoms = t.wrong+1, append(t.symptoms, s)
	}
}

func (t *trial) clean() bool { return t != nil && t.runs > 0 && t.wrong == 0 }

// experiment decides which runs to make. One wrong run shows that a change is no workaround. To show
// that it is one takes as many clean runs as the fault's rate calls for.
type experiment struct {
	repeat int // the value of --repeat
	// run adds one run to a trial. It returns false if no more can be made.
	run func(*trial) bool

	given  *trial
	others []*trial
	// vanished says that the fault did not come back as given, after the clean runs.
	vanished bool
	stopped  bool
}

func (e *experiment) once(t *trial) { e.stopped = e.stopped || !e.run(t) }

// reproduce runs the command as given until it goes wrong once more, up to this many times.
func (e *experiment) reproduce(runs int) (wentWrong bool) {
	for before := e.given.wrong; runs > 0 && !e.stopped; runs-- {
		if e.once(e.given); e.given.wrong > before {
			return true
		}
	}
	return false
}

// compare makes the runs for a fault that has shown.
func (e *experiment) compare(others []*trial) {
	e.others = others
	e.runInTurn()
	// A library may choose a different component on each folder. So the suspect one is forced on the control folder too.
	if workaround := e.find(component, (*trial).clean); workaround != nil && e.control().clean() {
		if suspect := e.find(component, e.persists); suspect != nil {
			e.others = append(e.others, &trial{change: suspect.change, place: OnControl})
			e.runInTurn()
		}
	}
	longest := 0
	for _, t := range e.others {
		if t.clean() {
			longest = max(longest, t.runs)
		}
	}
	if e.vanished = longest > 0 && !e.reproduce(longest); !e.vanished {
		e.runInTurn()
	}
}

// runInTurn runs the trials in turn, so that a temporary problem on the machine affects them all alike.
func (e *experiment) runInTurn() {
	for ran, limit := true, repeatFactor*e.repeat; ran && !e.stopped; {
		ran = false
		for _, t := range e.others {
			if t.wrong == 0 && t.runs < limit && e.chance(t) > sureChance {
				e.once(t)
				ran = true
			}
		}
		if ran && e.given.wrong < wantedFaults && e.given.runs < limit && slices.ContainsFunc(e.others, (*trial).clean) {
			e.once(e.given)
		}
	}
}

// chance is the probability that a trial stayed clean by luck, by Fisher's exact test against the runs as given.
// It is multiplied by the number of trials, since any of them might be so lucky.
func (e *experiment) chance(t *trial) float64 {
	chance := stats.Fisher(stats.Tally{Wrong: e.given.wrong, Runs: e.given.runs}, stats.Tally{Runs: t.runs})
	return min(float64(len(e.others))*chance, 1)
}

// persists reports a trial that went wrong in a way that the command as given does.
func (e *experiment) persists(t *trial) bool {
	return t != nil && t.wrong > 0 && t.symptoms[0] != noResult && slices.Contains(e.given.symptoms, t.symptoms[0])
}

func (e *experiment) find(p part, is func(*trial) bool) *trial {
	if i := slices.IndexFunc(e.others, func(t *trial) bool { return t.part == p && is(t) }); i >= 0 {
		return e.others[i]
	}
	return nil
}

// control is nil if there is no control folder.
func (e *experiment) control() *trial { return e.find(folder, func(*trial) bool { return true }) }

// workarounds lists the clean trials whose change a user can make.
func (e *experiment) workarounds() []*trial {
	return slices.DeleteFunc(slices.Clone(e.others), func(t *trial) bool { return !t.clean() || t.place != OnDir })
}
