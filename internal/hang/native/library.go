package native

import (
	"path"
	"regexp"
)

var (
	mpiFile     = regexp.MustCompile(`^lib(mpi|mpich|mpi_ibm|mpi_(cray|gnu|intel|nvidia|amd|aocc)(_\d+)?|mpich_\w+)\.so`)
	ioLayerFile = regexp.MustCompile(`^lib(hdf5(_(serial|parallel|mpich|openmpi)\w*?)?|p?netcdf(_mpi|_parallel\w*)?|lustreapi|gpfs)(-[0-9a-f]+)?\.so`)
	bindingFile = regexp.MustCompile(`_(hl|fortran|cpp|f90)`)
)

// IsMPILibrary recognises the file that holds an MPI library.
func IsMPILibrary(file string) bool { return mpiFile.MatchString(path.Base(file)) }

// IsIOLibrary recognises the files whose versions belong in a report of an I/O fault.
func IsIOLibrary(file string) bool {
	return IsMPILibrary(file) || ioLayerFile.MatchString(path.Base(file)) && !bindingFile.MatchString(path.Base(file))
}
