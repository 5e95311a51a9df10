package blame

import (
	"fmt"

	"github.com/pfstest/pfstest/internal/stats"
	"github.com/pfstest/pfstest/report"
)

// StackControls are the runs that tell a fault of HDF5 or PnetCDF from one of the MPI library or of the mount.
// "Alone" has plain system calls in place of MPI-IO, and "elsewhere" is a local folder. A control that could not run has no runs.
type StackControls struct {
	Here, AloneElsewhere, Elsewhere, AloneHere stats.Tally
	// CaughtInMPIIO says that the error, hang or crash was inside a routine of MPI-IO, or that one was seen to move wrong bytes.
	CaughtInMPIIO bool
	// Messages has the runs alone in which MPI's packing, collectives and messages were checked. Wrong counts those in which MPI was.
	Messages stats.Tally
	// DiedInMPI says that a run alone crashed inside a routine of MPI, which a bad argument can cause too.
	DiedInMPI bool
	// Coherent says that the mount promises what plain system calls need.
	Coherent bool
}

// Top is the layer above MPI, or "" if there is none.
func Top(library report.Library) Layer {
	switch {
	case library.HDF5 != "":
		return HDF5
	case library.PnetCDF != "":
		return PnetCDF
	}
	return ""
}

// Assign says whose fault a result is.
func (c StackControls) Assign(result *report.Spec, library report.Library) {
	layer, reason := c.weigh(Top(library))
	Assign(result, layer, layer.Text()+": "+reason)
}

func (c StackControls) weigh(top Layer) (Layer, string) {
	const alone = "with plain system calls in place of MPI-IO"
	clean := func(control stats.Tally) bool { return stats.Fisher(c.Here, control) <= luck }
	switch {
	case c.Messages.Wrong > 0:
		return Library, "it goes wrong on a local folder too, " + alone + ", and there one of MPI's other routines was seen to go wrong"
	case c.AloneElsewhere.Wrong > 0 && (c.Messages.Runs == 0 || c.DiedInMPI):
		return Undecided, fmt.Sprintf("it goes wrong on a local folder too, %s, so it is %s or the rest of MPI, which could not be cleared", alone, top.Text())
	case c.AloneElsewhere.Wrong > 0:
		return top, "it goes wrong on a local folder too, " + alone + ", while MPI's messages are right"
	case c.Elsewhere.Wrong > 0 && clean(c.AloneElsewhere) && c.CaughtInMPIIO:
		return Library, "it goes wrong inside MPI-IO, on a local folder too, and not " + alone
	case c.Elsewhere.Wrong > 0:
		return Undecided, fmt.Sprintf("it goes wrong on a local folder too, so it is %s or the MPI library, but the runs %s do not say which", top.Text(), alone)
	case c.Elsewhere.Runs == 0:
		return Undecided, "it could not be tried on a local folder"
	case !differs(c.Here, c.Elsewhere):
		return Undecided, fmt.Sprintf("it went wrong in %d of %d runs here, so the controls may have been right by chance", c.Here.Wrong, c.Here.Runs)
	case c.AloneHere.Wrong > 0 && c.Coherent:
		return Filesystem, "it does not go wrong on a local folder, and here it does " + alone + " too"
	case c.AloneHere.Wrong > 0 || !c.Coherent:
		return Undecided, "it does not go wrong on a local folder, and " + top.Text() + " may need more than this mount promises"
	case !clean(c.AloneHere):
		return Undecided, "it does not go wrong on a local folder, and the runs " + alone + " do not say whether the MPI library has a part"
	}
	return Together, "it goes wrong only on this mount, and only with the MPI library's I/O"
}
