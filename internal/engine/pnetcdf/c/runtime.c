int ncid, dims[5], var[17], requests[32], statuses[32];
MPI_Offset bufcount;
MPI_Datatype buftype;

#define CHECK(call) do { int err = (call); if (err != NC_NOERR) { complain(#call, ncmpi_strerror(err)); GIVE_UP; } } while (0)

/* Points at each row of a table, as the varn calls want. It takes two tables at a time. */
static MPI_Offset **rows(int which, int count, int width, const MPI_Offset *table)
{
    static MPI_Offset **pointers[2];
    pointers[which] = realloc(pointers[which], (count + 1) * sizeof *pointers[which]);
    for (int i = 0; i < count; i++)
        pointers[which][i] = (MPI_Offset *) table + i * width;
    return table ? pointers[which] : NULL;
}
