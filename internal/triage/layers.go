package triage

import (
	"fmt"

	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/report"
)

// lowestFirst orders the layers. A spec that goes wrong under several is blamed on the first.
var lowestFirst = []blame.Layer{blame.Filesystem, blame.Library, blame.Together, blame.HDF5, blame.Undecided, blame.Nobody}

// Attribution is what one stack's cells show, beside those of its baseline.
type Attribution struct {
	Engine string      `json:"engine"`
	Blame  blame.Layer `json:"blame"`
	Reason string      `json:"reason"`
	// Shown is the place whose cell is the evidence.
	Shown Place `json:"shown"`
}

func found(atFault blame.Layer, shown Place, format string, args ...any) Attribution {
	return Attribution{Blame: atFault, Shown: shown, Reason: fmt.Sprintf(format, args...)}
}

// missing reports a cell that should hold a result, and holds none.
func (c Cell) missing() bool { return c.Verdict == report.Error || c.Verdict == report.NotRun }

func judgeOurs(ours map[Place]Cell) Attribution {
	dir, control := ours[OnDir], ours[OnControl]
	switch {
	case control.bad():
		return found(blame.Undecided, OnControl, "it goes wrong on the control folder with no MPI library, so that is no control: name another with --control")
	case dir.bad() && control.good():
		return found(blame.Filesystem, OnDir, "it goes wrong with no MPI library, and not on the control folder")
	case dir.bad():
		return found(blame.Filesystem, OnDir, "it goes wrong with no MPI library; the control folder has no result for it")
	case dir.missing():
		return found(blame.Undecided, OnDir, "there is no result without an MPI library")
	}
	return Attribution{Blame: blame.Nobody}
}

// judgeHDF5 is for HDF5 with plain system calls in place of MPI-IO. soundControl
// says that pfstest's own engine found nothing wrong on the control folder, in any spec.
func judgeHDF5(ours, theirs map[Place]Cell, soundControl bool) Attribution {
	dir, control := theirs[OnDir], theirs[OnControl]
	switch {
	case control.bad() && !soundControl:
		return found(blame.Undecided, OnControl, "it goes wrong on the control folder, but so does pfstest's own engine: name another with --control")
	case control.bad():
		return found(blame.HDF5, OnControl, "it goes wrong on the control folder, with plain system calls in place of MPI-IO")
	case ours[OnDir].bad():
	case dir.bad() && !control.good():
		return found(blame.Undecided, OnDir, "the control folder has no result for it")
	case dir.bad() && dir.Wrong < dir.Runs:
		return byChance(dir)
	case dir.bad():
		return found(blame.Filesystem, OnDir, "it goes wrong with plain system calls in place of MPI-IO, and not on the control folder")
	case dir.missing():
		return found(blame.Undecided, OnDir, "there is no result without MPI-IO")
	}
	return Attribution{Blame: blame.Nobody}
}

func byChance(dir Cell) Attribution {
	return found(blame.Undecided, OnDir, "it went wrong in %d of %d runs, so the others may have passed by chance", dir.Wrong, dir.Runs)
}

// judgeLibrary compares an engine that uses MPI-IO with its baseline, which does the same
// without. It blames nobody where the baseline goes wrong too, since the baseline's own finding says why.
func judgeLibrary(baseline string, ours, theirs map[Place]Cell) Attribution {
	dir, control := theirs[OnDir], theirs[OnControl]
	switch {
	case ours[OnControl].bad():
	case control.bad() && ours[OnControl].missing():
		return found(blame.Undecided, OnControl, "it goes wrong on the control folder, where %s has no result", baseline)
	case control.bad():
		return found(blame.Library, OnControl, "it goes wrong on the control folder, where %s finds nothing wrong", baseline)
	case ours[OnDir].bad() || ours[OnDir].missing():
	case dir.bad():
		return judgeOnlyOnDir(baseline, ours[OnDir], theirs)
	case dir.missing():
		return found(blame.Undecided, OnDir, "the library has no result")
	case theirs[Generic].bad():
		return found(blame.Undecided, Generic, "it goes wrong only when ROMIO's generic driver is forced")
	}
	return Attribution{Blame: blame.Nobody}
}

// judgeOnlyOnDir is for a spec that goes wrong with the library on the folder under test, and with neither alone.
func judgeOnlyOnDir(baseline string, ours Cell, theirs map[Place]Cell) Attribution {
	dir, control, generic := theirs[OnDir], theirs[OnControl], theirs[Generic]
	reason := "the library is right on the control folder, and " + baseline + " is right here"
	switch {
	case !ours.good():
		return found(blame.Undecided, OnDir, "%s does not check it here", baseline)
	case !control.good() && dir.layoutNotAsked:
		return found(blame.Library, OnDir, "ROMIO uses its generic driver here, which never asks for a layout; the filesystem gives pfstest the one that it asks for")
	case !control.good():
		return found(blame.Undecided, OnDir, "the control folder cannot run it; %s is right here", baseline)
	case dir.Wrong < dir.Runs:
		return byChance(dir)
	case generic.good():
		return found(blame.Together, OnDir, "%s; so is ROMIO's generic driver, which points at its driver for this filesystem", reason)
	case generic.bad():
		return found(blame.Together, OnDir, "%s; ROMIO's generic driver goes wrong here too", reason)
	}
	return found(blame.Together, OnDir, "%s", reason)
}
