/* Parallel HDF5: each rank writes a row, and after the file is opened again reads its neighbour's. Odd ranks use the second folder. */
#include <hdf5.h>
#include <stdio.h>

enum { COLUMNS = 1000, ROUNDS = 3 };

static int transfer(const char *name, int round, int writes, int row, int rows)
{
    int i, wrong, data[COLUMNS];
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), how = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL), H5Pset_dxpl_mpio(how, H5FD_MPIO_COLLECTIVE);
    hid_t all = H5Screate_simple(2, (hsize_t[]) { rows, COLUMNS }, NULL), own = H5Screate_simple(1, (hsize_t[]) { COLUMNS }, NULL);
    hid_t file = writes ? H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, access) : H5Fopen(name, H5F_ACC_RDONLY, access);
    hid_t set = writes ? H5Dcreate2(file, "d", H5T_NATIVE_INT, all, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT) : H5Dopen2(file, "d", H5P_DEFAULT);
    H5Sselect_hyperslab(all, H5S_SELECT_SET, (hsize_t[]) { row, 0 }, NULL, (hsize_t[]) { 1, COLUMNS }, NULL);
    for (i = 0; i < COLUMNS; i++)
        data[i] = writes * (round * 100 + row + 1);
    wrong = set < 0 || (writes ? H5Dwrite(set, H5T_NATIVE_INT, own, all, how, data) : H5Dread(set, H5T_NATIVE_INT, own, all, how, data)) < 0;
    for (i = 0; i < COLUMNS; i++)
        wrong |= data[i] != round * 100 + row + 1;
    return wrong || H5Dclose(set) < 0 || H5Fclose(file) < 0;
}

int main(int argc, char **argv)
{
    char name[4096];
    int round, rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    snprintf(name, sizeof name, "%s/rows.h5", argv[1 + rank % 2]);
    for (round = 0; round < ROUNDS; round++)
        if (transfer(name, round, 1, rank, ranks) || transfer(name, round, 0, (rank + 1) % ranks, ranks))
            MPI_Abort(MPI_COMM_WORLD, 1);
    return MPI_Finalize();
}
