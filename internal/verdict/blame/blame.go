// Package blame names whose fault a result is.
package blame

import "github.com/pfstest/pfstest/report"

// Layer is an answer to that. The names are stored in results.
type Layer string

// The answers.
const (
	Filesystem  Layer = "filesystem"  // a plain system call gave a wrong answer, or a process is stuck in a filesystem call
	Library     Layer = "library"     // controls put the fault in the MPI library, or it took a liberty that MPI gives it
	HDF5        Layer = "hdf5"        // controls put the fault in HDF5
	PnetCDF     Layer = "pnetcdf"     // controls put the fault in PnetCDF
	Together    Layer = "together"    // the fault needs both the library and this filesystem
	Program     Layer = "program"     // the user's program
	Environment Layer = "environment" // a node or a link was lost, a rank was stopped, or the run met a limit
	Pfstest     Layer = "pfstest"     // pfstest or the spec went wrong
	Undecided   Layer = "undecided"   // the evidence does not say
	Nobody      Layer = "none"        // no run of a triage went wrong
)

// OfTheStack are the layers that controls tell apart.
var OfTheStack = []Layer{Filesystem, Library, HDF5, PnetCDF, Together}

// Contradicts reports that one answer is the filesystem alone, and the other a library alone.
func (l Layer) Contradicts(other Layer) bool {
	return l == Filesystem && other.IsLibrary() || other == Filesystem && l.IsLibrary()
}

// IsLibrary reports one of the libraries alone.
func (l Layer) IsLibrary() bool { return l == Library || l == HDF5 || l == PnetCDF }

// Text words the layer for a sentence.
func (l Layer) Text() string {
	return map[Layer]string{
		Filesystem: "the filesystem", Library: "the MPI library", Together: "the two together", HDF5: "HDF5", PnetCDF: "PnetCDF", Undecided: "not decidable",
		Program: "the program", Environment: "the environment", Pfstest: "pfstest", Nobody: "nothing",
	}[l]
}

// Of is whose fault a result is, or "" if nothing is wrong with it.
func Of(result *report.Spec) Layer { return Layer(result.AtFault) }

// Assign records whose fault a result is. The reason is "" where the finding shows that by itself.
func Assign(result *report.Spec, layer Layer, reason string) {
	if result.AtFault = string(layer); reason != "" {
		result.Add("at fault", "%s", reason)
	}
}
