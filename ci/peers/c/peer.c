/* The MPI side of the side-by-side run.
 *
 *   peer barrier COUNT
 *   peer mpi FILE TYPES TRIALS SYNC [KEY VALUE]...
 *   peer limit FILE TYPES TRIALS SYNC [BYTES]...
 *
 * TYPES has a line for each rank: its displacement and its datatype. "limit" ignores
 * all but the view's size, and moves one block by pwrite and pread. Meanwhile it sends
 * the BYTES, if any: a row for each rank, of what it has for each other.
 * Rank 0 prints seconds: of a barrier, or of each trial's write and read.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int rank, ranks;

static void need(int ok, const char *what)
{
    if (!ok) {
        fprintf(stderr, "rank %d: %s failed\n", rank, what);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static long number(FILE *in)
{
    long n;
    need(fscanf(in, "%ld", &n) == 1, "reading a type");
    return n;
}

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    need(memory != NULL, "calloc");
    return memory;
}

#include "datatype.h" /* from internal/engine/helper */
#include "traffic.h"

static MPI_Datatype read_type(FILE *in)
{
    MPI_Datatype type;
    long count = number(in);
    int64_t *words = allocate(count, sizeof *words);
    for (long i = 0; i < count; i++)
        words[i] = number(in);
    need(!build_type(&(const int64_t *){words}, 0, &type), "building a type");
    free(words);
    return type;
}

/* One clock for all ranks of the machine, which MPI_Wtime need not be, nor the monotonic one in ci/nodes. */
static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_REALTIME, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

/* From the first start to the last end: ranks that share a core take turns. */
static double since(double start)
{
    double latest[2] = {-start, now()};
    MPI_Allreduce(MPI_IN_PLACE, latest, 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return latest[0] + latest[1];
}

static double begin(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    return now();
}

struct trial {
    const char *path;
    MPI_Datatype type;
    MPI_Offset displacement;
    MPI_Info info;
    char *data, *back;
    int size, sync;
    double write, read;
};

static void through_mpi(struct trial *t)
{
    MPI_File f;
    MPI_File_open(MPI_COMM_WORLD, t->path, MPI_MODE_CREATE | MPI_MODE_RDWR, t->info, &f);
    MPI_File_set_view(f, t->displacement, MPI_BYTE, t->type, "native", t->info);
    double start = begin();
    MPI_File_write_at_all(f, 0, t->data, t->size, MPI_BYTE, MPI_STATUS_IGNORE);
    if (t->sync)
        MPI_File_sync(f);
    t->write = since(start);
    start = begin();
    MPI_File_read_at_all(f, 0, t->back, t->size, MPI_BYTE, MPI_STATUS_IGNORE);
    t->read = since(start);
    MPI_File_close(&f);
}

static void *send_for_write(void *t) { return move_traffic(((struct trial *)t)->data, 1), NULL; }
static void *send_for_read(void *t) { return move_traffic(((struct trial *)t)->data, 0), NULL; }

static void at_the_limit(struct trial *t)
{
    pthread_t network;
    int fd = open(t->path, O_CREAT | O_RDWR, 0666);
    need(fd >= 0, "open");
    double start = begin();
    need(!traffic || !pthread_create(&network, NULL, send_for_write, t), "pthread_create");
    need(pwrite(fd, t->data, t->size, (off_t)rank * t->size) == t->size, "pwrite");
    need(!t->sync || fsync(fd) == 0, "fsync");
    need(!traffic || !pthread_join(network, NULL), "pthread_join");
    t->write = since(start);
    start = begin();
    need(!traffic || !pthread_create(&network, NULL, send_for_read, t), "pthread_create");
    need(pread(fd, t->back, t->size, (off_t)rank * t->size) == t->size, "pread");
    need(!traffic || !pthread_join(network, NULL), "pthread_join");
    t->read = since(start);
    need(close(fd) == 0, "close");
}

/* Takes this rank's part of the content that internal/bench/task generates. */
static void generate(struct trial *t, int limit)
{
    size_t words = (size_t)t->size * ranks / 8 + 1;
    uint64_t *whole = allocate(words, 8);
    for (size_t i = 0; i < words; i++)
        whole[i] = (i + 1) * 0x9e3779b97f4a7c15;
    if (limit)
        memcpy(t->data, (char *)whole + (size_t)rank * t->size, t->size);
    else
        MPI_Pack((char *)whole + t->displacement, 1, t->type, t->data, t->size, &(int){0}, MPI_COMM_SELF);
    free(whole);
}

static void bandwidth(int argc, char **argv)
{
    int limit = strcmp(argv[1], "limit") == 0;
    struct trial t = {.path = argv[2], .sync = atoi(argv[5])};
    FILE *types = fopen(argv[3], "r");
    need(types != NULL, "opening the types");
    for (int r = 0; r <= rank; r++) {
        t.displacement = number(types);
        t.type = read_type(types);
    }
    MPI_Type_commit(&t.type);
    MPI_Type_size(t.type, &t.size);
    MPI_Info_create(&t.info);
    if (limit && argc == 6 + ranks * ranks)
        connect_nodes(argv + 6);
    for (int i = 6; !limit && i + 1 < argc; i += 2)
        MPI_Info_set(t.info, argv[i], argv[i + 1]);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    need(!posix_memalign((void **)&t.data, 4096, t.size) && !posix_memalign((void **)&t.back, 4096, t.size), "malloc");
    generate(&t, limit);
    for (int trials = atoi(argv[4]); trials > 0; trials--) {
        memset(t.back, 0, t.size);
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0)
            unlink(t.path);
        MPI_Barrier(MPI_COMM_WORLD);
        (limit ? at_the_limit : through_mpi)(&t);
        need(memcmp(t.back, t.data, t.size) == 0, "reading back what was written");
        if (rank == 0)
            printf("%.9f %.9f\n", t.write, t.read);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc == 3) {
        int count = atoi(argv[2]);
        MPI_Barrier(MPI_COMM_WORLD);
        double start = begin();
        for (int i = 0; i < count; i++)
            MPI_Barrier(MPI_COMM_WORLD);
        double took = since(start);
        if (rank == 0)
            printf("%.12f\n", took / count);
    } else {
        need(argc >= 6, "reading the arguments");
        bandwidth(argc, argv);
    }
    return MPI_Finalize();
}
