/* Gives a sound PnetCDF a fault, to test the PnetCDF engine: a collective write of a subarray stores its first byte inverted.
 *
 *   mpicc -shared -fPIC -o pnetcdf_shim.so pnetcdf_shim.c
 *   LD_PRELOAD=$PWD/pnetcdf_shim.so pfstest run DIR --engine pnetcdf
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pnetcdf.h>

int ncmpi_put_vara_all(int ncid, int varid, const MPI_Offset *start, const MPI_Offset *count, const void *data, MPI_Offset bufcount, MPI_Datatype buftype)
{
    int err;
    *(char *) data ^= 0xff;
    err = ((__typeof__(ncmpi_put_vara_all) *) dlsym(RTLD_NEXT, "ncmpi_put_vara_all"))(ncid, varid, start, count, data, bufcount, buftype);
    *(char *) data ^= 0xff;
    return err;
}
