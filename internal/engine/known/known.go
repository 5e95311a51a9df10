// Package known lists the engines.
package known

import (
	"errors"
	"slices"

	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/engine/hdf5"
	"github.com/pfstest/pfstest/internal/engine/mpiio"
	"github.com/pfstest/pfstest/internal/engine/pnetcdf"
)

// kind is an engine, by its name for --engine.
type kind struct {
	name string
	new  func(engine.Options) (engine.Engine, error)
}

var kinds = []kind{{engine.OwnName, engine.NewOwn}, {engine.MPIName, mpiio.New}, {engine.HDF5Name, hdf5.New}, {engine.PnetCDFName, pnetcdf.New}}

// Names lists the choices of --engine.
func Names() (names []string) {
	for _, k := range kinds {
		names = append(names, k.name)
	}
	return names
}

// New returns the engine that the options choose. It refuses options that belong to another.
func New(o engine.Options) (engine.Engine, error) {
	if o.EngineName != engine.HDF5Name && (o.H5CC != "" || o.MPI.Component == engine.NoMPIIO && o.EngineName != engine.PnetCDFName) {
		return nil, errors.New("--h5cc and --mpi-io none need --engine hdf5, though pnetcdf takes the second too")
	}
	return kinds[max(slices.Index(Names(), o.EngineName), 0)].new(o)
}
