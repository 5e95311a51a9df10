package experiment

import (
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/pfstest/pfstest/internal/stats"
	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/internal/verdict/reliance"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// Circumstances are facts about the two folders that limit what the runs can show.
type Circumstances struct {
	OneFilesystem bool // holds both folders
	FolderUnused  bool // by every run
	// DirFull says that the folder had no room after a run went wrong. A folder is too small if a run may have filled it.
	DirFull, DirTooSmall, ControlTooSmall bool
	// CheckMount runs pfstest's own specs on the folder under test: those of some guarantees, or of all.
	CheckMount func(guarantees ...string) *report.Run
	Calls      Calls
}

// answer is the blame for a user's command.
type answer struct {
	blame           blame.Layer
	suspect, reason string
	// restsOn is the clean trials that are the evidence for it.
	restsOn []*Trial
	// doubt, if set, is why the answer is only likely, however many runs there were.
	doubt     string
	certainty string
	// These are set if a trace has named two calls.
	kind, guarantee string
	facts           []report.Fact
}

func undecided(format string, args ...any) answer {
	return answer{blame: blame.Undecided, reason: fmt.Sprintf(format, args...)}
}

func (a answer) text() string {
	text := a.blame.Text()
	if a.blame == blame.Together {
		text = "the MPI library and the filesystem together"
	}
	if a.suspect != "" {
		text += ": " + a.suspect
	}
	return text
}

func (a answer) stored() report.Blame {
	return report.Blame{Layer: string(a.blame), Text: a.text(), Reason: a.reason, Certainty: a.certainty, Kind: a.kind, Guarantee: a.guarantee, Facts: a.facts}
}

// OwnCallHung is the answer if pfstest's own work on the folder has stopped moving.
func (e *Experiment) OwnCallHung(result *report.Spec, reason string, calls Calls) report.Blame {
	if a, caught := e.caught(calls); caught {
		a.facts, a.certainty = append(a.facts, report.Fact{Label: "also", Text: reason}), string(report.Sure)+": the trace shows it"
		return a.stored()
	} else if blame.Of(result) != blame.Filesystem {
		return undecided("%s", reason).stored()
	}
	return answer{blame: blame.Filesystem, reason: reason, facts: calls.unpromised(), certainty: string(report.Sure) + ": pfstest's own call did not return, with no MPI library"}.stored()
}

// Answer says whose fault the runs show.
func (e *Experiment) Answer(c Circumstances) report.Blame { return e.answer(c).stored() }

func (e *Experiment) answer(c Circumstances) answer {
	if e.Given.Wrong == 0 {
		_, high := stats.Interval(0, e.Given.Runs)
		return answer{
			blame: blame.Nobody, reason: "it did not go wrong in " + words.Count(e.Given.Runs, "run"),
			certainty: fmt.Sprintf("a fault that comes in less than %.2g%% of runs may have been missed; raise --repeat", 100*high),
		}
	}
	a, chance := e.attribute(c), 0.0
	for _, t := range a.restsOn {
		chance = max(chance, e.chance(t))
	}
	odds := fmt.Sprintf("the chance of such clean runs by luck is 1 in %.0f", math.Floor(1/chance))
	switch {
	case a.blame == blame.Undecided || a.certainty != "":
	case chance > likelyChance:
		a = undecided("the runs point at %s, but the fault is too rare to tell that from luck: raise --repeat", a.text())
	case len(a.restsOn) == 0:
		a.certainty = fmt.Sprintf("%s: %s", report.Likely, a.doubt)
	case a.doubt != "":
		a.certainty = fmt.Sprintf("%s: %s, but %s", report.Likely, odds, a.doubt)
	case chance > sureChance:
		a.certainty = fmt.Sprintf("%s: %s; raise --repeat to be sure", report.Likely, odds)
	default:
		a.certainty = fmt.Sprintf("%s: %s", report.Sure, odds)
	}
	return a
}

func (e *Experiment) attribute(c Circumstances) answer {
	control, inFilesystem := e.control(), slices.Contains(e.Given.symptoms, filesystemHang)
	var workaround *Trial
	if workarounds := e.workarounds(); len(workarounds) > 0 {
		workaround = workarounds[0]
	}
	if inFilesystem {
		if a, caught := e.caught(c.Calls); caught {
			a.facts = append(a.facts, report.Fact{Label: "also", Text: "some runs hang in a call that the filesystem does not answer"})
			return a
		}
	}
	switch {
	case e.vanished:
		return undecided("the fault stopped coming with nothing changed, so the clean runs prove nothing")
	case !slices.ContainsFunc(e.Given.symptoms, func(s symptom) bool { return s != noResult }):
		return undecided("the runs gave no result")
	case c.DirFull:
		return answer{blame: blame.Environment, reason: "the folder's disk or quota was full after a run went wrong", doubt: "there may be another fault behind that"}
	case c.DirTooSmall && !inFilesystem:
		return undecided("a run wrote about as much as the folder has room for, so it may only have filled the disk")
	case c.ControlTooSmall && control.Wrong > 0 && !inFilesystem:
		return undecided("the control folder is too small for what the command writes: name a larger one with --control")
	case c.FolderUnused && (inFilesystem || control.clean() || workaround == nil && slices.Contains(e.Given.symptoms, failure)):
		return undecided("the command made no file in the folder that it was given, so no filesystem was compared: pass it {dir}")
	case control.clean() && c.OneFilesystem:
		return undecided("it is right in the control folder, though that is on the same filesystem: compare the two folders' layouts and quotas")
	case control.clean():
		return e.onlyOnDir(workaround, inFilesystem, c)
	case e.Persists(control) && control.symptoms[0] == filesystemHang:
		return undecided("it hangs in a filesystem call on the control folder too: name another with --control, and check which file the call is on")
	case e.Persists(control):
		return e.onBoth(workaround, c)
	}
	missing := "there is no control folder"
	if control != nil {
		missing = "it goes wrong in another way on the control folder"
	}
	switch {
	case inFilesystem:
		return answer{blame: blame.Filesystem, reason: "it hangs in a call that the filesystem does not answer", doubt: missing}
	case workaround != nil:
		a := avoidedBy(workaround)
		a.doubt = missing + ", so the filesystem may have a part in it"
		return a
	}
	if a, decided := e.byCalls(c); decided {
		return a
	}
	return undecided("no setting avoids it, and %s", missing)
}

func avoidedBy(workaround *Trial) answer {
	a := answer{blame: blame.Library, suspect: workaround.Suspect, reason: "it is right with " + workaround.Name, restsOn: []*Trial{workaround}}
	if workaround.Part == FileLocking {
		a.blame = blame.HDF5
	}
	return a
}

var eio = regexp.MustCompile(`(?i)input/output error|\bEIO\b`)

// onlyOnDir is for a command that is right on the control folder.
func (e *Experiment) onlyOnDir(workaround *Trial, inFilesystem bool, c Circumstances) answer {
	control := e.control()
	pinned := e.find(Component, func(t *Trial) bool { return t.Place == blame.OnControl })
	switch {
	case inFilesystem:
		return answer{blame: blame.Filesystem, reason: "it hangs in a call that the filesystem does not answer, and is right on the control folder", restsOn: []*Trial{control}}
	case workaround == nil && slices.ContainsFunc(e.Given.Shown.Result.Output, func(o report.Output) bool { return eio.MatchString(o.Text) }):
		return answer{
			blame: blame.Filesystem, reason: "it prints an I/O error here, which no race of its own could cause, and is right on the control folder",
			restsOn: []*Trial{control}, doubt: "that error is known only from what it printed",
		}
	case workaround == nil:
		if a, decided := e.byCalls(c); decided {
			return a
		}
		return onlyHere(c.CheckMount(), control, c.Calls)
	case workaround.Part == FileLocking:
		return answer{blame: blame.Filesystem, suspect: "its file locks", reason: "it is right on the control folder, and here without HDF5's locks", restsOn: []*Trial{control, workaround}}
	}
	a := avoidedBy(workaround)
	if e.Persists(pinned) {
		a.reason += ", and goes wrong with " + pinned.Name + " on both folders; left to choose, the library takes " + pinned.Name + " only here"
		return a
	}
	a.blame, a.reason, a.restsOn = blame.Together, a.reason+", and as given on the control folder", append(a.restsOn, control)
	return a
}

// onlyHere needs a fault that pfstest has seen itself. Without one, a race in the program that only a slower mount loses would look the same.
func onlyHere(own *report.Run, control *Trial, calls Calls) answer {
	const reason = "it goes wrong here with every setting, and is right on the control folder"
	wrong := slices.DeleteFunc(slices.Concat(own.Specs, own.Problems), func(s report.Spec) bool { return blame.Of(&s) != blame.Filesystem })
	doubt, risk := "the program's calls were not all seen, so it may have a race of its own", "a race in the program may show on one filesystem only"
	if race, _ := calls.race(); race != nil {
		return undecidedBy(race, "%s; but the program may race: %s", reason, race.Doubt)
	} else if calls.Whole() {
		doubt, risk = "its calls, which have no race, do not show which fault it met", "its calls have no race either, so it may depend on time or on something outside the folder"
	}
	if causes := judge.Causes(wrong); len(causes) > 0 {
		return answer{
			blame: blame.Filesystem, reason: fmt.Sprintf("%s; pfstest's own specs find a fault here too: %s (%s)", reason, causes[0].Text, causes[0].IDs[0]),
			restsOn: []*Trial{control}, doubt: doubt,
		}
	}
	seen := "pfstest's own specs find nothing wrong here"
	if own.Count(report.Pass)+own.Count(report.Slow) == 0 {
		seen = "pfstest's own specs could not run here"
	} else if own.Clients < 2 {
		seen += " on one client (--peer-dir gives them a second)"
	}
	return undecided("%s; but %s, and %s", reason, seen, risk)
}

// onBoth is for a command that goes wrong on the control folder too.
func (e *Experiment) onBoth(workaround *Trial, c Circumstances) answer {
	const shared = "both folders are on one filesystem, which may have a part in it: name another with --control"
	if workaround != nil {
		a := avoidedBy(workaround)
		if a.reason += ", and as given goes wrong on the control folder too"; c.OneFilesystem {
			a.doubt = shared
		}
		return a
	}
	race, decisive := c.Calls.race()
	if race != nil && race.Lost {
		a := c.Calls.raced(race, "it goes wrong on the control folder too, and nothing orders these two calls")
		if decisive {
			a.certainty = string(report.Sure) + ": in a run that went wrong the look came before the change, and in one that went right it did not"
		}
		return a
	}
	a := answer{
		blame: blame.Program, reason: "it goes wrong on the control folder too, and with every setting: neither the filesystem nor a part of MPI-IO makes a difference",
		doubt: "a fault of HDF5, or of a part of the MPI library that no setting replaces, would look alike",
	}
	if race != nil && race.Doubt == "" {
		a.facts = append([]report.Fact{{Label: "also", Text: "it has a race, though no trace shows that this is what went wrong"}}, reliance.Facts(race.Pair)...)
	}
	if c.OneFilesystem && slices.Contains(e.Given.symptoms, failure) {
		return undecided("no setting avoids it, and %s", shared)
	} else if c.OneFilesystem {
		a.doubt += "; also, " + shared
	}
	return a
}
