/* Gives a sound MPI library a fault, to test the MPI engine and triage.
 *
 *   mpicc -shared -fPIC -o shim.so shim.c
 *   LD_PRELOAD=$PWD/shim.so SHIM_FAULT=hang pfstest triage DIR
 *
 *   hang         the last rank never returns from a collective write
 *   hang-nested  the same, if its view is a nested datatype and OMPIO was not asked for
 *   hang-ompio   under OMPIO, the last rank never returns from a collective write in one job of four
 *   ponder       no fault: rank 0 computes for 6 s in its first collective write, and sleeps now and then
 *   corrupt      a collective write stores its first byte inverted
 *   refuse       a collective write returns MPI_ERR_IO on the last rank
 *   bad-sieving  it does so on all ranks, unless ROMIO's data sieving is off
 *   abort        the last rank aborts in a collective write
 *   drop-hints   an open forgets its hints
 *   corrupt-message, corrupt-unpack, hang-bcast   faults outside MPI-IO, which HDF5 and PnetCDF meet
 *
 * docs/reference/faults.md lists the rest, each with the spec that catches it.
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
    if (fault("append-ignored"))
        mode &= ~MPI_MODE_APPEND;
    return PMPI_File_open(comm, name, mode, fault("drop-hints") ? MPI_INFO_NULL : info, file);
}

int MPI_File_set_view(MPI_File file, MPI_Offset at, MPI_Datatype unit, MPI_Datatype type, const char *form, MPI_Info info)
{
    MPI_Offset position;
    int err;
    nested = fault("hang-nested") && !is("OMPI_MCA_io", "ompio") && depth(type) >= 2;
    PMPI_File_get_position(file, &position);
    err = PMPI_File_set_view(file, at, unit, type, form, info);
    return !err && fault("view-keeps-pointer") ? PMPI_File_seek(file, position, MPI_SEEK_SET) : err;
}

/* Asks the library what it does with this file, so that only a setting which reaches it counts. */
static int hint_is(MPI_File file, const char *key, const char *value)
{
    char got[MPI_MAX_INFO_VAL + 1];
    int found;
    MPI_Info info;
    PMPI_File_get_info(file, &info);
    MPI_Info_get(info, key, MPI_MAX_INFO_VAL, got, &found);
    MPI_Info_free(&info);
    return found && !strcmp(got, value);
}

/* Open MPI 4 loads it as a plug-in, and prefers it on any filesystem but Lustre. */
static int ompio_is_loaded(void)
{
    char line[4096];
    int found = 0;
    FILE *map = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, map))
        found = found || strstr(line, "mca_io_ompio");
    fclose(map);
    return found;
}

static int unlucky(void)
{
    static unsigned char lot;
    static int drawn;
    drawn = drawn || !getentropy(&lot, 1);
    return lot % 4 == 0;
}

int MPI_File_write_at_all(MPI_File file, MPI_Offset at, const void *data, int count, MPI_Datatype type, MPI_Status *status)
{
    int rank, ranks, err;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    while (rank == ranks - 1 && (fault("hang") || nested))
        pause();
    if (fault("bad-sieving") && !hint_is(file, "romio_ds_write", "disable"))
        return MPI_ERR_IO;
    if (fault("hang-ompio") && ompio_is_loaded() && unlucky())
        while (rank == ranks - 1)
            pause();
    while (rank == 0 && fault("ponder") && clock() < 6 * CLOCKS_PER_SEC) {
        clock_t until = clock() + CLOCKS_PER_SEC / 20;
        while (clock() < until)
            continue;
        usleep(1000);
    }
    if (rank == ranks - 1 && fault("abort")) {
        fputs("the shim gives up\n", stderr);
        abort();
    }
    int corrupts = count > 0 && (fault("corrupt") || (fault("nested-memory") && depth(type) >= 2));
    if (corrupts)
        *(char *) data ^= 0xff;
    err = PMPI_File_write_at_all(file, at, data, count, type, status);
    if (corrupts)
        *(char *) data ^= 0xff;
    return rank == ranks - 1 && fault("refuse") ? MPI_ERR_IO : err;
}

int MPI_File_write(MPI_File file, const void *data, int count, MPI_Datatype type, MPI_Status *status)
{
    int size, err = PMPI_File_write(file, data, count, type, status);
    MPI_Type_size(type, &size);
    return fault("pointer-counts-bytes") ? PMPI_File_seek(file, count * (size - 1), MPI_SEEK_CUR) : err;
}

int MPI_File_iwrite(MPI_File file, const void *data, int count, MPI_Datatype type, MPI_Request *request)
{
    MPI_Offset position;
    if (!fault("iwrite-keeps-pointer"))
        return PMPI_File_iwrite(file, data, count, type, request);
    PMPI_File_get_position(file, &position);
    return PMPI_File_iwrite_at(file, position, data, count, type, request);
}

int MPI_File_iwrite_at_all(MPI_File file, MPI_Offset at, const void *data, int count, MPI_Datatype type, MPI_Request *request)
{
    return PMPI_File_iwrite_at_all(file, fault("iwrite-all-ignores-offset") ? 0 : at, data, count, type, request);
}

int MPI_File_write_all_end(MPI_File file, const void *data, MPI_Status *status)
{
    int err = PMPI_File_write_all_end(file, data, status);
    return fault("split-counts-nothing") ? MPI_Status_set_elements(status, MPI_BYTE, 0) : err;
}

int MPI_File_write_ordered(MPI_File file, const void *data, int count, MPI_Datatype type, MPI_Status *status)
{
    int i, rank, ranks, err = MPI_SUCCESS;
    if (!fault("ordered-backwards"))
        return PMPI_File_write_ordered(file, data, count, type, status);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (i = ranks - 1; i >= 0; i--) {
        if (i == rank)
            err = PMPI_File_write_shared(file, data, count, type, status);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return err;
}

int MPI_File_write_at(MPI_File file, MPI_Offset at, const void *data, int count, MPI_Datatype type, MPI_Status *status)
{
    int half = count / 2, err;
    if (!fault("atomic-in-halves") || type != MPI_BYTE)
        return PMPI_File_write_at(file, at, data, count, type, status);
    err = PMPI_File_write_at(file, at, data, half, type, status);
    usleep(10000);
    err = err ? err : PMPI_File_write_at(file, at + half, (const char *) data + half, count - half, type, status);
    return err ? err : MPI_Status_set_elements(status, type, count);
}

int MPI_File_seek(MPI_File file, MPI_Offset offset, int whence)
{
    MPI_Offset size, start;
    MPI_Datatype unit, type;
    char form[MPI_MAX_DATAREP_STRING];
    int width;
    PMPI_File_get_size(file, &size);
    PMPI_File_get_view(file, &start, &unit, &type, form);
    MPI_Type_size(unit, &width);
    if (whence == MPI_SEEK_END && fault("end-at-6-mib") && size > 6 << 20)
        size = 6 << 20;
    else if (whence != MPI_SEEK_END || !fault("end-ignores-gaps"))
        return PMPI_File_seek(file, offset, whence);
    return PMPI_File_seek(file, (size - start) / width + offset, MPI_SEEK_SET);
}

int MPI_File_seek_shared(MPI_File file, MPI_Offset offset, int whence)
{
    return PMPI_File_seek_shared(file, offset, whence == MPI_SEEK_CUR && fault("shared-seek-absolute") ? MPI_SEEK_SET : whence);
}

int MPI_File_set_size(MPI_File file, MPI_Offset size)
{
    int err = PMPI_File_set_size(file, size);
    return fault("resize-moves-pointer") ? PMPI_File_seek(file, 0, MPI_SEEK_END) : err;
}

#if MPI_VERSION >= 4
int MPI_File_write_at_c(MPI_File file, MPI_Offset at, const void *data, MPI_Count count, MPI_Datatype type, MPI_Status *status)
{
    return PMPI_File_write_at_c(file, at, data, fault("count-31-bit") ? count & 0x7fffffff : count, type, status);
}
#endif

/* The last byte is where HDF5 has a chunk's data. */
int MPI_Isend(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request *request)
{
    if (fault("corrupt-message") && type == MPI_BYTE && count > 0)
        ((char *) data)[count - 1] ^= 0xff;
    return PMPI_Isend(data, count, type, to, tag, comm, request);
}

int MPI_Bcast(void *data, int count, MPI_Datatype type, int root, MPI_Comm comm)
{
    int rank, err = PMPI_Bcast(data, count, type, root, comm);
    MPI_Comm_rank(comm, &rank);
    while (fault("hang-bcast") && rank != root && type == MPI_BYTE && count > 256)
        pause();
    return err;
}

int MPI_Unpack(const void *packed, int room, int *at, void *data, int count, MPI_Datatype type, MPI_Comm comm)
{
    int err = PMPI_Unpack(packed, room, at, data, count, type, comm);
    if (fault("corrupt-unpack") && count > 0 && data)
        *(char *) data ^= 0xff;
    return err;
}
