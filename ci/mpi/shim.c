/* Gives a sound MPI library a fault, to test the MPI engine and triage.
 *
 *   mpicc -shared -fPIC -o shim.so shim.c
 *   LD_PRELOAD=$PWD/shim.so SHIM_FAULT=hang pfstest triage DIR
 *
 *   hang         the last rank never returns from a collective write
 *   hang-nested  the same, if its view is a nested datatype and OMPIO was not asked for
 *   ponder       no fault: rank 0 computes for 12 s in its first collective write
 *   corrupt      a collective write stores its first byte inverted
 *   refuse       a collective write returns MPI_ERR_IO on the last rank
 *   abort        the last rank aborts in a collective write
 *   drop-hints   an open forgets its hints
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int nested;

static int is(const char *variable, const char *value)
{
    const char *set = getenv(variable);
    return set && !strcmp(set, value);
}

static int fault(const char *name) { return is("SHIM_FAULT", name); }

/* The levels of constructors that repeat or list other types. */
static int depth(MPI_Datatype type)
{
    int i, ints, places, count, combiner, deepest = 0;
    MPI_Type_get_envelope(type, &ints, &places, &count, &combiner);
    if (combiner == MPI_COMBINER_NAMED)
        return 0;
    int some_ints[ints + 1];
    MPI_Aint some_places[places + 1];
    MPI_Datatype inner[count + 1];
    MPI_Type_get_contents(type, ints, places, count, some_ints, some_places, inner);
    for (i = 0; i < count; i++) {
        int below = depth(inner[i]);
        deepest = below > deepest ? below : deepest;
    }
    return deepest + (combiner != MPI_COMBINER_RESIZED && combiner != MPI_COMBINER_CONTIGUOUS && combiner != MPI_COMBINER_DUP);
}

int MPI_File_open(MPI_Comm comm, const char *name, int mode, MPI_Info info, MPI_File *file)
{
    return PMPI_File_open(comm, name, mode, fault("drop-hints") ? MPI_INFO_NULL : info, file);
}

int MPI_File_set_view(MPI_File file, MPI_Offset at, MPI_Datatype unit, MPI_Datatype type, const char *form, MPI_Info info)
{
    nested = fault("hang-nested") && !is("OMPI_MCA_io", "ompio") && depth(type) >= 2;
    return PMPI_File_set_view(file, at, unit, type, form, info);
}

int MPI_File_write_at_all(MPI_File file, MPI_Offset at, const void *data, int count, MPI_Datatype type, MPI_Status *status)
{
    int rank, ranks, err;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    while (rank == ranks - 1 && (fault("hang") || nested))
        pause();
    while (rank == 0 && fault("ponder") && clock() < 12 * CLOCKS_PER_SEC)
        continue;
    if (rank == ranks - 1 && fault("abort")) {
        fputs("the shim gives up\n", stderr);
        abort();
    }
    if (count > 0 && fault("corrupt"))
        *(char *) data ^= 0xff;
    err = PMPI_File_write_at_all(file, at, data, count, type, status);
    return rank == ranks - 1 && fault("refuse") ? MPI_ERR_IO : err;
}
