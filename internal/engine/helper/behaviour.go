package helper

import "slices"

// Behaviour lists the variables, the user's and ours, that choose how the library does I/O.
func (p *Program) Behaviour() []string {
	env := slices.Concat(p.environment(nil), p.Env) // of two with one name, the first counts
	return slices.DeleteFunc(env, func(entry string) bool {
		return !p.OpenMPI && hasPrefix(entry, "OMPI_") || !hasPrefix(entry, "OMPI_MCA_io", "OMPI_MCA_fs", "OMPI_MCA_fcoll", "OMPI_MCA_fbtl", "OMPI_MCA_sharedfp", "ROMIO_", "HDF5_", "PNETCDF_")
	})
}
