/* Shows, with no pfstest involved, some of the faults of HDF5 that docs/found.md lists.
 *
 *   h5pcc -o confirm_hdf5 confirm_hdf5.c && mpiexec -n 2 ./confirm_hdf5 NEW-FILE
 *
 * It prints "ok" or "WRONG" and a name for each. The file is made and removed several times.
 */
#include <hdf5.h>
#include <stdio.h>
#include <string.h>

static int rank, ranks;
static const char *path;
static hid_t mpio, latest, collective;

static void report(const char *name, int ok)
{
    MPI_Allreduce(MPI_IN_PLACE, &ok, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (rank == 0) {
        printf("%-6s %s\n", ok ? "ok" : "WRONG", name);
        remove(path);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Each hyperslab is a start, a stride, a count and a block. The list of blocks must cover the union. */
static int is_union(const hsize_t slabs[2][4])
{
    hsize_t size = 32, blocks[64], i, j;
    char want[64] = "", got[64] = "";
    hid_t space = H5Screate_simple(1, &size, NULL);
    for (int n = 0; n < 2; n++) {
        const hsize_t *s = slabs[n];
        H5Sselect_hyperslab(space, n ? H5S_SELECT_OR : H5S_SELECT_SET, &s[0], &s[1], &s[2], &s[3]);
        for (i = 0; i < s[2]; i++)
            memset(want + s[0] + i * s[1], 1, s[3]);
    }
    hsize_t count = H5Sget_select_hyper_nblocks(space);
    H5Sget_select_hyper_blocklist(space, 0, count, blocks);
    for (i = 0; i < count; i++)
        for (j = blocks[2 * i]; j <= blocks[2 * i + 1]; j++)
            got[j] = 1;
    H5Sclose(space);
    return !memcmp(want, got, sizeof want);
}

/* A dataset of one row for each rank, which is unlimited in its columns. */
static hid_t create(hid_t file, hsize_t columns, hsize_t chunk_rows, hsize_t chunk_columns)
{
    hsize_t dims[2] = { ranks, columns }, limits[2] = { ranks, H5S_UNLIMITED }, chunk[2] = { chunk_rows, chunk_columns };
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, 2, chunk);
    H5Pset_fill_time(creation, H5D_FILL_TIME_ALLOC);
    return H5Dcreate2(file, "d", H5T_NATIVE_CHAR, H5Screate_simple(2, dims, limits), H5P_DEFAULT, creation, H5P_DEFAULT);
}

static void own_row(hid_t dataset, hsize_t columns, int writes, void *data)
{
    hsize_t start[2] = { rank, 0 }, count[2] = { 1, columns };
    hid_t space = H5Dget_space(dataset), memory = H5Screate_simple(1, &columns, NULL);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL);
    if (writes)
        H5Dwrite(dataset, H5T_NATIVE_CHAR, memory, space, collective, data);
    else
        H5Dread(dataset, H5T_NATIVE_CHAR, memory, space, collective, data);
}

static int write_after_cut(void)
{
    char got[5];
    hsize_t smaller[2] = { ranks, 5 };
    hid_t file = H5Fcreate(path, H5F_ACC_EXCL, H5P_DEFAULT, mpio), dataset = create(file, 8, ranks, 8);
    own_row(dataset, 8, 1, "oldoldol");
    H5Dclose(dataset), H5Fclose(file);
    file = H5Fopen(path, H5F_ACC_RDWR, mpio), dataset = H5Dopen2(file, "d", H5P_DEFAULT);
    H5Dset_extent(dataset, smaller);
    own_row(dataset, 5, 1, "fresh");
    H5Dclose(dataset), H5Fclose(file);
    file = H5Fopen(path, H5F_ACC_RDONLY, mpio), dataset = H5Dopen2(file, "d", H5P_DEFAULT);
    own_row(dataset, 5, 0, got);
    H5Dclose(dataset), H5Fclose(file);
    return !memcmp(got, "fresh", 5);
}

/* Each element is a chunk, so the byte at a chunk's address must be that element. */
static int chunk_address(void)
{
    char row[3] = { 3 * rank + 1, 3 * rank + 2, 3 * rank + 3 };
    haddr_t addresses[3];
    int ok = 1;
    hid_t file = H5Fcreate(path, H5F_ACC_EXCL, H5P_DEFAULT, latest), dataset = create(file, 3, 1, 1);
    own_row(dataset, 3, 1, row);
    for (int i = 0; i < 3; i++) {
        hsize_t corner[2] = { rank, i }, size;
        unsigned filters;
        H5Dget_chunk_info_by_coord(dataset, corner, &filters, &addresses[i], &size);
    }
    H5Dclose(dataset), H5Fclose(file);
    FILE *plain = fopen(path, "r");
    for (int i = 0; i < 3; i++)
        ok &= !fseek(plain, addresses[i], SEEK_SET) && fgetc(plain) == row[i];
    fclose(plain);
    return ok;
}

/* The same dataset, written chunk by chunk. */
static int multi_chunk_write(void)
{
    char row[3] = { 3 * rank + 1, 3 * rank + 2, 3 * rank + 3 }, got[3];
    hid_t file = H5Fcreate(path, H5F_ACC_EXCL, H5P_DEFAULT, latest), dataset = create(file, 3, 1, 1);
    H5Pset_dxpl_mpio_chunk_opt(collective, H5FD_MPIO_CHUNK_MULTI_IO);
#if H5_VERSION_GE(1, 14, 1)
    H5Pset_selection_io(collective, H5D_SELECTION_IO_MODE_OFF);
#endif
    own_row(dataset, 3, 1, row);
    H5Dclose(dataset), H5Fclose(file);
    H5Pset_dxpl_mpio(collective, H5FD_MPIO_INDEPENDENT);
    file = H5Fopen(path, H5F_ACC_RDONLY, mpio), dataset = H5Dopen2(file, "d", H5P_DEFAULT);
    own_row(dataset, 3, 0, got);
    H5Dclose(dataset), H5Fclose(file);
    return !memcmp(got, row, 3);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc != 2 || ranks < 2) {
        fputs("usage: mpiexec -n 2 confirm_hdf5 NEW-FILE\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    path = argv[1];
    mpio = H5Pcreate(H5P_FILE_ACCESS), collective = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_fapl_mpio(mpio, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_libver_bounds(latest = H5Pcopy(mpio), H5F_LIBVER_LATEST, H5F_LIBVER_LATEST);
    H5Pset_dxpl_mpio(collective, H5FD_MPIO_COLLECTIVE);
    report("union-apart", is_union((const hsize_t[2][4]) { { 20, 4, 1, 2 }, { 10, 3, 4, 1 } }));
    report("union-overlapping", is_union((const hsize_t[2][4]) { { 0, 3, 4, 1 }, { 0, 3, 5, 1 } }));
    report("write-after-cut", write_after_cut());
    report("chunk-address", chunk_address());
    report("multi-chunk-write", multi_chunk_write()); /* last, as it changes the transfer properties */
    MPI_Finalize();
    return 0;
}
