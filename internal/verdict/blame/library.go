package blame

import (
	"fmt"

	"github.com/pfstest/pfstest/internal/stats"
	"github.com/pfstest/pfstest/report"
)

// luck bounds the chance that controls which make no difference stay clean.
const luck = 0.051

// differs reports that a control is too clean for luck. One wrong run shows nothing, since the controls were run because of it.
func differs(here, control stats.Tally) bool {
	return here.Wrong > 1 && stats.Fisher(here, control) <= luck
}

// LibraryControls are the runs that tell a library's fault from the mount's. A control that could not run has no runs.
type LibraryControls struct {
	// Here is the library on the mount, and Elsewhere on a local folder of another filesystem. Only the fault in question counts as wrong there.
	Here, Elsewhere stats.Tally
	// Own is pfstest's own layer on the mount. OwnSeen is what it got wrong, and OwnAlike says that this is the same fault.
	Own      stats.Tally
	OwnSeen  string
	OwnAlike bool
}

// Settled reports that further runs could not change the answer.
func (c LibraryControls) Settled() bool { return c.OwnAlike || c.Elsewhere.Wrong > 0 }

// OnlyHere reports that no control has gone wrong, so that the answer rests on how steadily the fault shows.
func (c LibraryControls) OnlyHere() bool { return c.Own.Wrong+c.Elsewhere.Wrong == 0 }

// Steady reports that the fault shows too often for clean controls to be luck.
func (c LibraryControls) Steady() bool {
	return c.Own.Wrong == 0 && differs(c.Here, c.Own)
}

// Assign says whose fault a result under a library is.
func (c LibraryControls) Assign(result *report.Spec, library report.Library) {
	layer, reason := c.weigh()
	text := layer.Text()
	switch top := Top(library); {
	case layer == Library && top != "" && library.Component == "none":
		layer, text = top, top.Text()
	case layer == Library && top != "":
		text = top.Text() + ", or the MPI library under it"
	}
	Assign(result, layer, text+": "+reason)
}

func (c LibraryControls) weigh() (Layer, string) {
	own := "pfstest's own layer gets the same right here"
	switch {
	case c.Own.Runs == 0:
		own = "pfstest's own layer cannot do the same here"
	case c.Own.Wrong > 0:
		own = fmt.Sprintf("pfstest's own layer goes wrong here too (%s)", c.OwnSeen)
	}
	switch {
	case c.OwnAlike:
		return Filesystem, own
	case c.Elsewhere.Wrong > 0:
		return Library, "it goes wrong on a local folder too, and " + own
	case c.Elsewhere.Runs == 0:
		return Undecided, own + ", and the library could not be tried on a local folder; pfstest triage can do that"
	case c.Own.Wrong > 0:
		return Filesystem, own + ", and the library does not go wrong in this way on a local folder"
	case c.Own.Runs == 0:
		return Undecided, "it did not go wrong in this way on a local folder, but " + own
	case !c.Steady() || !differs(c.Here, c.Elsewhere):
		return Undecided, fmt.Sprintf("it went wrong in %d of %d runs here, so the controls may have been right by chance", c.Here.Wrong, c.Here.Runs)
	}
	return Together, "it did not go wrong in this way on a local folder, and " + own
}
