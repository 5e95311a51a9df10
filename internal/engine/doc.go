// Package engine holds collective I/O. Each way of doing it is an Engine:
// pfstest's own two-phase layer, a site's MPI library, or its HDF5.
package engine
