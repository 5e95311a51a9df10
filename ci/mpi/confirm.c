/* Shows those faults of an MPI library that the saved programs in ci/findings/mpi cannot.
 *
 *   mpicc -o confirm confirm.c && mpiexec -n 4 ./confirm NEW-FILE [write-fails]
 *
 * It prints "ok" or "WRONG" and a name for each. The file is made and removed several times.
 * The check write-fails may never return, so it runs only if it is named.
 */
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static int rank, ranks;
static const char *path;
static char data[1 << 16], got[1 << 16];

static MPI_File create(const char *key, const char *value)
{
    MPI_File file;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, info, &file);
    MPI_Info_free(&info);
    return file;
}

static void settle(MPI_File file)
{
    MPI_File_sync(file);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_sync(file);
}

static void view(MPI_File file, int offset, int count, int length, int stride)
{
    MPI_Datatype type;
    MPI_Type_vector(count, length, stride, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    MPI_File_set_view(file, offset, MPI_BYTE, type, "native", MPI_INFO_NULL);
    MPI_Type_free(&type);
}

static void plain_read(int length)
{
    int fd = open(path, O_RDONLY);
    if (pread(fd, got, length, 0) != length)
        memset(got, 0, length);
    close(fd);
}

static void conclude(MPI_File *file, const char *name, int wrong)
{
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    MPI_File_close(file);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        printf("%s %s\n", wrong ? "WRONG" : "ok", name);
}

/* No filesystem has stripes of this size. */
static void stripes_reported(void)
{
    MPI_File file = create("striping_unit", "99999");
    MPI_Info info;
    char value[32] = "";
    int found;
    MPI_File_get_info(file, &info);
    MPI_Info_get(info, "striping_unit", sizeof value - 1, value, &found);
    MPI_Info_free(&info);
    conclude(&file, "stripes-reported", !strcmp(value, "99999"));
}

/* Rank 0 sieves over the gaps that rank 1 fills with plain writes. It is a race too. */
static void sieve_beside_plain(void)
{
    MPI_File file = create("romio_ds_write", "enable");
    const int piece = 10, steps = sizeof data / (3 * piece);
    char ends[2 * piece];
    if (rank == 0)
        view(file, 0, 2, piece, 2 * piece);
    else
        MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
    for (int step = 0; step < steps; step++) {
        int offset = 3 * piece * step;
        memcpy(ends, data + offset, piece);
        memcpy(ends + piece, data + offset + 2 * piece, piece);
        if (step % 100 == 0)
            MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0)
            MPI_File_write_at(file, 2 * piece * step, ends, 2 * piece, MPI_BYTE, MPI_STATUS_IGNORE);
        for (int i = piece; rank == 1 && i < 2 * piece; i += piece / 2)
            MPI_File_write_at(file, offset + i, data + offset + i, piece / 2, MPI_BYTE, MPI_STATUS_IGNORE);
    }
    settle(file);
    plain_read(3 * piece * steps);
    conclude(&file, "sieve-beside-plain", memcmp(got, data, 3 * piece * steps) != 0);
}

/* Rank 0 has a limit on the size of files, and the call takes several rounds.
 * It must return, and either give some rank an error or move the right data. */
static void write_fails(void)
{
    const int piece = 1000, pieces = sizeof data / piece;
    const struct rlimit one_byte = { 1, 1 };
    MPI_File file = create("cb_buffer_size", "16384");
    int err;
    view(file, piece * rank, pieces, piece, piece * ranks);
    MPI_File_write_at_all(file, 0, data, piece * pieces, MPI_BYTE, MPI_STATUS_IGNORE);
    settle(file);
    MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
    signal(SIGXFSZ, SIG_IGN);
    if (rank == 0)
        setrlimit(RLIMIT_FSIZE, &one_byte);
    err = MPI_File_write_at_all(file, 0, data + 1, piece * pieces, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, &err, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    plain_read(piece);
    conclude(&file, "write-fails", !err && memcmp(got, data + 1, piece));
}

/* MPI allows this one. The first write leaves data in the library's buffers. */
static void junk_in_holes(void)
{
    MPI_File file = create("romio_cb_write", "enable");
    int junk = 0;
    view(file, 10 * rank, 50, 10, 10 * ranks);
    MPI_File_write_at_all(file, 0, data, 500, MPI_BYTE, MPI_STATUS_IGNORE);
    settle(file);
    MPI_File_set_size(file, 0);
    settle(file);
    view(file, 10 * rank, 50, 5, 10 * ranks);
    MPI_File_write_at_all(file, 0, data, 250, MPI_BYTE, MPI_STATUS_IGNORE);
    settle(file);
    plain_read(500 * ranks - 5);
    for (int i = 0; i < 500 * ranks - 5; i++)
        junk |= i % 10 >= 5 && got[i];
    conclude(&file, "junk-in-holes", junk);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc < 2 || argc > 3 || (argc == 3 && strcmp(argv[2], "write-fails")) || ranks < 3 || ranks > 16) {
        fputs("usage: mpiexec -n 4 confirm NEW-FILE [write-fails]\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    path = argv[1];
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = i % 251 + 1;
    if (argc == 3) {
        write_fails();
        return MPI_Finalize();
    }
    stripes_reported();
    sieve_beside_plain();
    junk_in_holes();
    return MPI_Finalize();
}
