/* The recorder is preloaded into each process of a traced command. It appends a record of each call to a log in
 * memory that all of a node's processes share, so a killed process loses nothing. It keeps no file's contents.
 *
 * The files of this folder are compiled as one, after the constants of internal/history/trace, which reads the log.
 * Every wrapper takes and passes on words, whatever its types, as the calling conventions of 64-bit Linux allow. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

typedef long word;
typedef word (*routine)(word, ...);

/* A text follows its record, in as many slots as it needs. */
struct record { int64_t end, a, b; int32_t pid; uint32_t site; int32_t fd; uint16_t took; uint8_t op, flags; };

static struct {
    uint64_t magic, room, used;
    char folders[2][FOLDER_ROOM];
    struct record slots[];
} *shared_log;

#define PER_THREAD static __thread __attribute__((tls_model("initial-exec")))
PER_THREAD int in_mpi, unwinding;
static int own_pid, mpi_starting, has_lines;
static uintptr_t program_base, program_start, program_end;

/* Programs that were built for an older glibc call versions that dlsym no longer finds. */
static routine find(const char *name)
{
    const char *versions[] = { "GLIBC_2.2.5", "GLIBC_2.3", "GLIBC_2.4", "GLIBC_2.17" };
    int i, cause = errno;
    void *found = dlsym(RTLD_NEXT, name);
    for (i = 0; !found && i < 4; i++)
        found = dlvsym(RTLD_NEXT, name, versions[i]);
    errno = cause;
    return (routine) found;
}

#define REAL(name) ({ static routine known; known ? known : (known = find(#name)); })
#define KERNEL(number, ...) REAL(syscall)(SYS_##number, ##__VA_ARGS__)

static int64_t now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1000000000LL + t.tv_nsec;
}

struct call { int64_t began, ended; void *caller; int errnum; };

/* The place in the program's own executable that a call came from, or 0. Unwinding is slow, so it is only for a program with line numbers. */
static uint32_t site_of(void *caller)
{
    void *frames[64] = { caller };
    int i, count = 1;
    if (((uintptr_t) caller < program_start || (uintptr_t) caller >= program_end) && caller && has_lines && !unwinding)
        unwinding = 1, count = backtrace(frames, 64), unwinding = 0;
    for (i = 0; i < count && has_lines; i++)
        if ((uintptr_t) frames[i] >= program_start && (uintptr_t) frames[i] < program_end)
            return (uintptr_t) frames[i] - program_base;
    return 0;
}

static void append(struct record r, const char *text)
{
    uint64_t slots = 1 + (text ? (r.a + sizeof r - 1) / sizeof r : 0), at = __atomic_fetch_add(&shared_log->used, slots, __ATOMIC_RELAXED);
    uint8_t op = r.op;
    if (at + slots > shared_log->room)
        return;
    r.op = 0, shared_log->slots[at] = r;
    __atomic_store_n(&shared_log->slots[at].op, op, __ATOMIC_RELEASE);
    if (text)
        memcpy(&shared_log->slots[at + 1], text, r.a);
}

/* Runs in the child of a fork. */
static void forked(void)
{
    int pid = KERNEL(getpid);
    append((struct record) { now(), 0, own_pid, pid, .op = FORKED }, NULL);
    own_pid = pid;
}

/* A child of vfork has its parent's memory, and must leave that as it is. */
static int borrows_memory(void) { return KERNEL(getpid) != own_pid; }

static int pid_now(void)
{
    PER_THREAD int borrower;
    int pid = KERNEL(getpid);
    if (pid != own_pid && pid != borrower)
        append((struct record) { now(), 0, own_pid, borrower = pid, .op = FORKED }, NULL);
    return pid;
}

static void put(const struct call *c, int op, int flags, int fd, int64_t a, int64_t b, const char *text)
{
    union { float seconds; uint32_t bits; } took = { c->ended - c->began };
    if (shared_log->used <= shared_log->room) /* The upper half of a float holds the time, rounded up. */
        append((struct record) { c->ended, a, b, pid_now(), site_of(c->caller), fd, (took.bits + 0xffff) >> 16, op, flags | (in_mpi ? IN_MPI : 0) }, text);
}

static void note(const struct call *c, int op, int flags, int fd, int64_t a, int64_t b) { put(c, op, flags, fd, a, b, NULL); }
static void note_text(const struct call *c, int op, int flags, int fd, int64_t b, const char *text) { put(c, op, flags, fd, strlen(text), b, text); }

/* Is for what only orders processes, and so needs no place in the source. */
static void mark(int op, int flags, int fd, int64_t a, int64_t b)
{
    int64_t time = now();
    note(&(struct call) { time, time }, op, flags, fd, a, b);
}

static void unseen(const char *what) { note_text(&(struct call) { now(), now() }, UNSEEN, 0, 0, 0, what); }

/* Notes a way of waiting for another process, or of waking one, that is not followed. */
static void unfollowed(int flags, int way)
{
    if (!in_mpi && !mpi_starting)
        mark(UNFOLLOWED, flags, 0, way, 0);
}

static uint64_t hash(const void *data, size_t size)
{
    uint64_t sum = 0xcbf29ce484222325;
    while (size-- > 0)
        sum = (sum ^ ((const unsigned char *) data)[size]) * 0x100000001b3;
    return sum;
}

#define EXPORT(name, ...) __attribute__((visibility("default"))) word wrap_##name(__VA_ARGS__) __asm__(#name); word wrap_##name(__VA_ARGS__)

/* Defines a wrapper. Its statements see the arguments a to f, the call, the result r, and in kept what the first has left for the second. */
#define AROUND(name, type, before, after) \
    EXPORT(name, word a, word b, word c, word d, word e, word f) \
    { \
        if (!shared_log) \
            return REAL(name)(a, b, c, d, e, f); \
        struct call own = { now(), 0, __builtin_return_address(0), errno }, *call = &own; \
        __attribute__((unused)) word r, kept = 0; \
        own.ended = own.began; \
        before; \
        errno = own.errnum; \
        r = (type) REAL(name)(a, b, c, d, e, f); \
        own.errnum = errno, own.ended = now(); \
        after; \
        errno = own.errnum; \
        return r; \
    }
#define AFTER(name, type, after) AROUND(name, type, , after)
#define AFTER_BOTH(name, type, after) AFTER(name, type, after) AFTER(name##64, type, after)
#define TEXT(argument) ((const char *) (argument))
