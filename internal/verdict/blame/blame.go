// Package blame names whose fault a result is.
package blame

// Layer is an answer to that. The names are stored in results.
type Layer string

// The answers.
const (
	Filesystem Layer = "filesystem"
	Library    Layer = "library"
	HDF5       Layer = "hdf5"
	Together   Layer = "together"
	Program    Layer = "program"
	Undecided  Layer = "undecided"
	Nobody     Layer = "none"
)

// Text words the layer for a sentence.
func (l Layer) Text() string {
	return map[Layer]string{
		Filesystem: "the filesystem", Library: "the MPI library", Together: "the two together", HDF5: "HDF5", Undecided: "not decidable",
		Program: "the program", Nobody: "nothing",
	}[l]
}
