/* PnetCDF: each rank writes its part of a record, and after a sync reads its neighbour's. Odd ranks use the second folder. */
#include <pnetcdf.h>
#include <stdio.h>

enum { PART = 500, RECORDS = 4 };

int main(int argc, char **argv)
{
    char name[4096];
    int i, record, rank, ranks, file, dims[2], variable, data[PART], wrong;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    snprintf(name, sizeof name, "%s/records.nc", argv[1 + rank % 2]);
    wrong = ncmpi_create(MPI_COMM_WORLD, name, NC_CLOBBER, MPI_INFO_NULL, &file) || ncmpi_def_dim(file, "time", NC_UNLIMITED, dims)
        || ncmpi_def_dim(file, "x", PART * ranks, dims + 1) || ncmpi_def_var(file, "v", NC_INT, 2, dims, &variable) || ncmpi_enddef(file);
    for (record = 0; record < RECORDS && !wrong; record++) {
        int next = (rank + 1) % ranks;
        for (i = 0; i < PART; i++)
            data[i] = record * 100 + rank + 1;
        wrong = ncmpi_put_vara_int_all(file, variable, (MPI_Offset[]) { record, rank * PART }, (MPI_Offset[]) { 1, PART }, data)
            || ncmpi_sync(file) || MPI_Barrier(MPI_COMM_WORLD) || ncmpi_sync(file)
            || ncmpi_get_vara_int_all(file, variable, (MPI_Offset[]) { record, next * PART }, (MPI_Offset[]) { 1, PART }, data);
        for (i = 0; i < PART; i++)
            wrong |= data[i] != record * 100 + next + 1;
    }
    if (wrong || ncmpi_close(file))
        MPI_Abort(MPI_COMM_WORLD, 1);
    return MPI_Finalize();
}
