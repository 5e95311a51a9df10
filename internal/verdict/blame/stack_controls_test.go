package blame

import (
	"testing"

	"github.com/pfstest/pfstest/internal/stats"
)

func TestALayerIsNamedOnlyOnEvidence(t *testing.T) {
	steady, wrong, right := stats.Tally{Wrong: 10, Runs: 10}, stats.Tally{Wrong: 1, Runs: 1}, stats.Tally{Runs: 20}
	for name, c := range map[string]struct {
		StackControls
		want Layer
	}{
		"wrong alone":                {StackControls{Here: steady, AloneElsewhere: wrong, Messages: right}, HDF5},
		"wrong in a message":         {StackControls{Here: steady, AloneElsewhere: wrong, Messages: wrong}, Library},
		"messages not checked":       {StackControls{Here: steady, AloneElsewhere: wrong}, Undecided},
		"a crash inside MPI":         {StackControls{Here: steady, AloneElsewhere: wrong, Messages: right, DiedInMPI: true}, Undecided},
		"wrong inside MPI-IO":        {StackControls{Here: wrong, AloneElsewhere: right, Elsewhere: wrong, CaughtInMPIIO: true}, Library},
		"only beside MPI-IO":         {StackControls{Here: steady, AloneElsewhere: right, Elsewhere: wrong}, Undecided},
		"no run alone":               {StackControls{Here: steady, Elsewhere: wrong, CaughtInMPIIO: true}, Undecided},
		"no local folder":            {StackControls{Here: steady, AloneHere: wrong, Coherent: true}, Undecided},
		"wrong only here":            {StackControls{Here: steady, AloneElsewhere: right, Elsewhere: right, AloneHere: wrong, Coherent: true}, Filesystem},
		"on a mount that may be":     {StackControls{Here: steady, AloneElsewhere: right, Elsewhere: right, AloneHere: wrong}, Undecided},
		"too rare for its controls":  {StackControls{Here: stats.Tally{Wrong: 1, Runs: 50}, AloneElsewhere: right, Elsewhere: right, AloneHere: wrong, Coherent: true}, Undecided},
		"wrong only once":            {StackControls{Here: wrong, AloneElsewhere: right, Elsewhere: right, AloneHere: right, Coherent: true}, Undecided},
		"only here, and with MPI-IO": {StackControls{Here: steady, AloneElsewhere: right, Elsewhere: right, AloneHere: right, Coherent: true}, Together},
	} {
		if got, why := c.weigh(HDF5); got != c.want {
			t.Errorf("%s: got %s: %s", name, got, why)
		}
	}
}

func TestOneWrongRunDoesNotAccuseTheLibrary(t *testing.T) {
	right := stats.Tally{Runs: 20}
	for runs, want := range map[int]Layer{1: Undecided, 2: Together} {
		if got, why := (LibraryControls{Here: stats.Tally{Wrong: runs, Runs: runs}, Own: right, Elsewhere: right}).weigh(); got != want {
			t.Errorf("wrong in %d of %[1]d runs: got %s: %s", runs, got, why)
		}
	}
}
