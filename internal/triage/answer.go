package triage

import (
	"fmt"
	"math"
	"slices"

	"github.com/pfstest/pfstest/internal/stats"
	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// circumstances are facts about the two folders that limit what the runs can show.
type circumstances struct {
	oneFilesystem bool // holds both folders
	folderUnused  bool // by every run
}

// answer is the blame for a user's command.
type answer struct {
	blame           blame.Layer
	suspect, reason string
	// restsOn is the clean trials that are the evidence for it.
	restsOn []*trial
	// doubt, if set, is why the answer is only likely, however many runs there were.
	doubt     string
	certainty string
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

func (e *experiment) answer(c circumstances) answer {
	if e.given.wrong == 0 {
		_, high := stats.Interval(0, e.given.runs)
		return answer{
			blame: blame.Nobody, reason: "it did not go wrong in " + words.Count(e.given.runs, "run"),
			certainty: fmt.Sprintf("a fault that comes in less than %.2g%% of runs may have been missed; raise --repeat", 100*high),
		}
	}
	a, chance := e.attribute(c), 0.0
	for _, t := range a.restsOn {
		chance = max(chance, e.chance(t))
	}
	odds := fmt.Sprintf("the chance of such clean runs by luck is 1 in %.0f", math.Floor(1/chance))
	switch {
	case a.blame == blame.Undecided:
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

func (e *experiment) attribute(c circumstances) answer {
	control, inFilesystem := e.control(), slices.Contains(e.given.symptoms, filesystemHang)
	var workaround *trial
	if workarounds := e.workarounds(); len(workarounds) > 0 {
		workaround = workarounds[0]
	}
	switch {
	case e.vanished:
		return undecided("the fault stopped coming with nothing changed, so the clean runs prove nothing")
	case !slices.ContainsFunc(e.given.symptoms, func(s symptom) bool { return s != noResult }):
		return undecided("the runs gave no result")
	case c.folderUnused && (inFilesystem || control.clean() || workaround == nil && slices.Contains(e.given.symptoms, failure)):
		return undecided("the command made no file in the folder that it was given, so no filesystem was compared: pass it {dir}")
	case control.clean() && c.oneFilesystem:
		return undecided("it is right in the control folder, though that is on the same filesystem: compare the two folders' layouts and quotas")
	case control.clean():
		return e.onlyOnDir(workaround, inFilesystem)
	case e.persists(control) && control.symptoms[0] == filesystemHang:
		return undecided("it hangs in a filesystem call on the control folder too: name another with --control, and check which file the call is on")
	case e.persists(control):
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
	return undecided("no setting avoids it, and %s", missing)
}

func avoidedBy(workaround *trial) answer {
	a := answer{blame: blame.Library, suspect: workaround.suspect, reason: "it is right with " + workaround.name, restsOn: []*trial{workaround}}
	if workaround.part == fileLocking {
		a.blame = blame.HDF5
	}
	return a
}

// onlyOnDir is for a command that is right on the control folder.
func (e *experiment) onlyOnDir(workaround *trial, inFilesystem bool) answer {
	control := e.control()
	pinned := e.find(component, func(t *trial) bool { return t.place == OnControl })
	switch {
	case inFilesystem:
		return answer{blame: blame.Filesystem, reason: "it hangs in a call that the filesystem does not answer, and is right on the control folder", restsOn: []*trial{control}}
	case workaround == nil:
		return answer{
			blame: blame.Filesystem, reason: "it goes wrong here with every setting, and is right on the control folder", restsOn: []*trial{control},
			doubt: "a race in the program may also show on one filesystem only",
		}
	case workaround.part == fileLocking:
		return answer{blame: blame.Filesystem, suspect: "its file locks", reason: "it is right on the control folder, and here without HDF5's locks", restsOn: []*trial{control, workaround}}
	}
	a := avoidedBy(workaround)
	if e.persists(pinned) {
		a.reason += ", and goes wrong with " + pinned.name + " on both folders; left to choose, the library takes " + pinned.name + " only here"
		return a
	}
	a.blame, a.reason, a.restsOn = blame.Together, a.reason+", and as given on the control folder", append(a.restsOn, control)
	return a
}

// onBoth is for a command that goes wrong on the control folder too.
func (e *experiment) onBoth(workaround *trial, c circumstances) answer {
	const shared = "both folders are on one filesystem, which may have a part in it: name another with --control"
	if workaround != nil {
		a := avoidedBy(workaround)
		if a.reason += ", and as given goes wrong on the control folder too"; c.oneFilesystem {
			a.doubt = shared
		}
		return a
	}
	a := answer{
		blame: blame.Program, reason: "it goes wrong on the control folder too, and with every setting: neither the filesystem nor a part of MPI-IO makes a difference",
		doubt: "a fault of HDF5, or of a part of the MPI library that no setting replaces, would look alike",
	}
	if c.oneFilesystem && slices.Contains(e.given.symptoms, failure) {
		return undecided("no setting avoids it, and %s", shared)
	} else if c.oneFilesystem {
		a.doubt += "; also, " + shared
	}
	return a
}
