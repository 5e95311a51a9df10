package engine

// Options is the settings that choose an engine.
type Options struct {
	EngineName string // "" is OwnName
	MPI        MPI
	H5CC       string
}

// The engines.
const (
	OwnName     = "pfstest"
	MPIName     = "mpi"
	HDF5Name    = "hdf5"
	PnetCDFName = "pnetcdf"
)

// The choices of --mpi-io.
const (
	AnyComponent = "auto"
	OMPIO        = "ompio"
	ROMIO        = "romio"
	ROMIOGeneric = "romio-ufs" // with its generic driver, whatever the filesystem is
	NoMPIIO      = "none"      // HDF5 or PnetCDF with plain system calls in place of MPI-IO
)

// MPI is the settings that choose the site's MPI-IO library.
type MPI struct {
	Compiler, Launcher, Component string
}
