/* Gives a sound HDF5 a fault, to test the HDF5 engine and triage. HDF5 must be a shared library.
 *
 *   h5pcc -shlib -shared -fPIC -o hdf5_shim.so hdf5_shim.c
 *   LD_PRELOAD=$PWD/hdf5_shim.so SHIM_FAULT=hdf5-corrupt pfstest triage DIR --h5cc 'h5pcc -shlib'
 *
 *   hdf5-corrupt        a write stores its first byte inverted
 *   hdf5-symmetric      the same, and a read inverts its first byte again
 *   hdf5-linked-chunk   as hdf5-corrupt, in linked-chunk I/O that was forced
 *   hdf5-multi-chunk    the same, in multi-chunk I/O
 *   hdf5-filtered       the same, for a dataset with filters
 *   hdf5-points         the same, for a selection of points
 *   hdf5-shrink         H5Dset_extent does not drop what it cuts off
 *   hdf5-metadata       an attribute is written wrongly if metadata writes are collective
 *   hdf5-flush          H5Fflush does nothing
 *   hdf5-independent    a collective transfer gets a data transform, so that it falls back
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <hdf5.h>
#include <stdlib.h>
#include <string.h>

#define REAL(function) ((__typeof__(function) *) dlsym(RTLD_NEXT, #function))

static int forced = -1, collective_metadata;

static int fault(const char *name)
{
    const char *set = getenv("SHIM_FAULT");
    return set && !strcmp(set, name);
}

static int has_filters(hid_t dataset)
{
    hid_t creation = H5Dget_create_plist(dataset);
    int count = H5Pget_nfilters(creation);
    H5Pclose(creation);
    return count > 0;
}

herr_t H5Pset_dxpl_mpio_chunk_opt(hid_t properties, H5FD_mpio_chunk_opt_t mode)
{
    return REAL(H5Pset_dxpl_mpio_chunk_opt)(properties, forced = mode);
}

herr_t H5Dwrite(hid_t dataset, hid_t type, hid_t memory, hid_t file, hid_t properties, const void *data)
{
    herr_t err;
    char flip = 0;
    if (fault("hdf5-corrupt") || fault("hdf5-symmetric") || (fault("hdf5-filtered") && has_filters(dataset))
        || (fault("hdf5-linked-chunk") && forced == H5FD_MPIO_CHUNK_ONE_IO) || (fault("hdf5-multi-chunk") && forced == H5FD_MPIO_CHUNK_MULTI_IO)
        || (fault("hdf5-points") && file != H5S_ALL && H5Sget_select_type(file) == H5S_SEL_POINTS))
        flip = 0xff;
    if (fault("hdf5-independent"))
        H5Pset_data_transform(properties, "x+0");
    forced = -1;
    *(char *) data ^= flip;
    err = REAL(H5Dwrite)(dataset, type, memory, file, properties, data);
    *(char *) data ^= flip;
    return err;
}

herr_t H5Dread(hid_t dataset, hid_t type, hid_t memory, hid_t file, hid_t properties, void *data)
{
    herr_t err = REAL(H5Dread)(dataset, type, memory, file, properties, data);
    if (fault("hdf5-symmetric"))
        *(char *) data ^= 0xff;
    forced = -1;
    return err;
}

/* It keeps the elements, and writes them back when the dataset grows again. */
herr_t H5Dset_extent(hid_t dataset, const hsize_t dims[])
{
    static hsize_t kept_dims[2];
    static void *kept;
    hsize_t now[H5S_MAX_RANK], origin[2] = { 0 };
    hid_t space = H5Dget_space(dataset), memory;
    herr_t err;
    int shrinks = H5Sget_simple_extent_dims(space, now, NULL) == 2 && dims[0] < now[0] && fault("hdf5-shrink");
    H5Sclose(space);
    if (shrinks) {
        memcpy(kept_dims, now, sizeof kept_dims);
        H5Dread(dataset, H5T_NATIVE_UINT32, H5S_ALL, H5S_ALL, H5P_DEFAULT, kept = calloc(now[0] * now[1], 4));
    }
    err = REAL(H5Dset_extent)(dataset, dims);
    if (kept && !shrinks) {
        space = H5Dget_space(dataset), memory = H5Screate_simple(2, kept_dims, NULL);
        H5Sselect_hyperslab(space, H5S_SELECT_SET, origin, NULL, kept_dims, NULL);
        H5Dwrite(dataset, H5T_NATIVE_UINT32, memory, space, H5P_DEFAULT, kept);
        H5Sclose(space), H5Sclose(memory), free(kept), kept = NULL;
    }
    return err;
}

herr_t H5Pset_coll_metadata_write(hid_t access, hbool_t on)
{
    collective_metadata = on;
    return REAL(H5Pset_coll_metadata_write)(access, on);
}

herr_t H5Awrite(hid_t attribute, hid_t type, const void *data)
{
    if (fault("hdf5-metadata") && collective_metadata)
        *(char *) data ^= 0xff;
    return REAL(H5Awrite)(attribute, type, data);
}

herr_t H5Fflush(hid_t file, H5F_scope_t scope) { return fault("hdf5-flush") ? 0 : REAL(H5Fflush)(file, scope); }
