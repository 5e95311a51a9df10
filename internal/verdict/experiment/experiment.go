// Package experiment decides which runs of a user's command to make, each with one change, and whose fault they show.
package experiment

import (
	"slices"

	"github.com/pfstest/pfstest/internal/stats"
	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/report"
)

const (
	// DefaultRepeat is how many runs the fault gets to show in, without --repeat.
	DefaultRepeat = 10
	// No trial takes more than this many times that number.
	repeatFactor = 10
	// wantedFaults is how often the fault is to be seen as given. With fewer, a clean trial needs far more runs.
	wantedFaults = 5

	// These bound the chance that a change which makes no difference would look like a workaround.
	sureChance, likelyChance = 0.01, 0.10
)

// Part is the part of the I/O stack that a change affects.
type Part int

const (
	AsGiven Part = iota
	Folder
	Component
	ROMIODriver
	Algorithm // collective buffering or data sieving
	FileLocking
	Placement // of the ranks on clients
	Tracing
)

// Change is one thing that is different in the runs of a user's command.
type Change struct {
	Name string
	Part Part
	// Suspect is what is at fault if the change avoids the fault.
	Suspect string
	Env     map[string]string
	Hints   map[string]string // for ROMIO's file of hints
}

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

// Trial is the runs of the command with one change, in one place.
type Trial struct {
	Change
	Place       blame.Place
	Runs, Wrong int
	symptoms    []symptom
	signatures  []string
	Seconds     float64 // of all the runs
	Shown       Evidence
}

// Evidence is the run of a trial that reports show: the first that went wrong, or else the first.
type Evidence struct {
	Run    *report.Run
	Result report.Spec
	Number int
}

// Record adds a run, and reports whether it went wrong.
func (t *Trial) Record(run *report.Run, result report.Spec) bool {
	s := symptomOf(&result)
	if t.Runs == 0 || t.Wrong == 0 && s != "" {
		t.Shown = Evidence{run, result, t.Runs + 1}
	}
	t.Seconds += run.Seconds
	t.add(s, result.Signature)
	return s != ""
}

func (t *Trial) add(s symptom, signature string) {
	if t.Runs++; s != "" {
		t.Wrong, t.symptoms, t.signatures = t.Wrong+1, append(t.symptoms, s), append(t.signatures, signature)
	}
}

func (t *Trial) clean() bool { return t != nil && t.Runs > 0 && t.Wrong == 0 }

// Experiment decides which runs to make. One wrong run shows that a change is no workaround. To show
// that it is one takes as many clean runs as the fault's rate calls for.
type Experiment struct {
	Repeat int // the value of --repeat
	// Run adds one run to a trial. It returns false if no more can be made.
	Run func(*Trial) bool

	Given  *Trial
	Others []*Trial
	// vanished says that the fault did not come back as given, after the clean runs.
	vanished bool
	stopped  bool
}

func (e *Experiment) once(t *Trial) { e.stopped = e.stopped || !e.Run(t) }

// Reproduce runs the command as given until it goes wrong once more, up to this many times.
func (e *Experiment) Reproduce(runs int) (wentWrong bool) {
	for before := e.Given.Wrong; runs > 0 && !e.stopped; runs-- {
		if e.once(e.Given); e.Given.Wrong > before {
			return true
		}
	}
	return false
}

// Compare makes the runs for a fault that has shown.
func (e *Experiment) Compare(others []*Trial) {
	e.Others = others
	e.runInTurn()
	// A library may choose a different component on each folder. So the suspect one is forced on the control folder too.
	if workaround := e.find(Component, (*Trial).clean); workaround != nil && e.control().clean() {
		if suspect := e.find(Component, e.Persists); suspect != nil {
			e.Others = append(e.Others, &Trial{Change: suspect.Change, Place: blame.OnControl})
			e.runInTurn()
		}
	}
	longest := 0
	for _, t := range e.Others {
		if t.clean() {
			longest = max(longest, t.Runs)
		}
	}
	if e.vanished = longest > 0 && !e.Reproduce(longest); !e.vanished {
		e.runInTurn()
	}
}

// runInTurn runs the trials in turn, so that a temporary problem on the machine affects them all alike.
func (e *Experiment) runInTurn() {
	for ran, limit := true, repeatFactor*e.Repeat; ran && !e.stopped; {
		ran = false
		for _, t := range e.Others {
			if t.Wrong == 0 && t.Runs < limit && e.chance(t) > sureChance {
				e.once(t)
				ran = true
			}
		}
		if ran && e.Given.Wrong < wantedFaults && e.Given.Runs < limit && slices.ContainsFunc(e.Others, (*Trial).clean) {
			e.once(e.Given)
		}
	}
}

// chance is the probability that a trial stayed clean by luck, by Fisher's exact test against the runs as given.
// It is multiplied by the number of trials, since any of them might be so lucky.
func (e *Experiment) chance(t *Trial) float64 {
	chance := stats.Fisher(stats.Tally{Wrong: e.Given.Wrong, Runs: e.Given.Runs}, stats.Tally{Runs: t.Runs})
	return min(float64(len(e.Others))*chance, 1)
}

// Persists reports a trial that went wrong in a way that the command as given does.
func (e *Experiment) Persists(t *Trial) bool {
	if t == nil || t.Wrong == 0 || t.symptoms[0] == noResult || !slices.Contains(e.Given.symptoms, t.symptoms[0]) {
		return false
	}
	// A control that merely cannot run the command would clear the filesystem, so there the exit status must match too.
	return t.Part != Folder || t.symptoms[0] != failure || slices.Contains(e.Given.signatures, t.signatures[0])
}

func (e *Experiment) find(p Part, is func(*Trial) bool) *Trial {
	if i := slices.IndexFunc(e.Others, func(t *Trial) bool { return t.Part == p && is(t) }); i >= 0 {
		return e.Others[i]
	}
	return nil
}

// control is nil if there is no control folder.
func (e *Experiment) control() *Trial { return e.find(Folder, func(*Trial) bool { return true }) }

// workarounds lists the clean trials whose change a user can make.
func (e *Experiment) workarounds() []*Trial {
	return slices.DeleteFunc(slices.Clone(e.Others), func(t *Trial) bool { return !t.clean() || t.Place != blame.OnDir || t.Part == Placement })
}

// Remedies lists the workarounds that are unlikely to be luck.
func (e *Experiment) Remedies() (changes []Change) {
	for _, workaround := range e.workarounds() {
		if e.chance(workaround) <= likelyChance && !e.vanished {
			changes = append(changes, workaround.Change)
		}
	}
	return changes
}
