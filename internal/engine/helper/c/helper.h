/* The part that all of pfstest's helpers share. The site's launcher starts one helper
 * for each rank. It makes the calls that its rank asks for, and judges nothing.
 *
 *   helper               prints the MPI library's family and version
 *   helper SOCKET        serves the rank that listens on the abstract socket
 *
 * A program includes this file first, and defines handle_request(). call.go is the other side.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <mpi.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#if MPI_VERSION < 3
#error "pfstest needs MPI 3.0 or later"
#endif

/* Answers one request of count arguments. Each of its texts ends with a NUL, and an empty one follows the last. */
static void handle_request(const int64_t *args, int64_t count, const char *texts);

static const char *request_name;
static int asks(const char *name) { return !strcmp(request_name, name); }

static struct { int64_t failed, errnum, value, text; } reply;
static char said[1 << 16];
static int rank_socket, crowded;
/* Groups are made from this, on which no file is opened. Made from MPI_COMM_WORLD after
 * ROMIO has used it, one without rank 0 aborts in MPI_File_open under Open MPI 4.1. */
static MPI_Comm unused_world;

/* With more ranks than cores, each message would wait for a time slice to end. And in a
 * long call, a rank that only polls would look to the watchdog as if it were computing. So
 * the library is then made to sleep where it polls: most yield there, and older MPICH calls UCX or poll. */
static time_t request_began;
#define SHOULD_SLEEP (crowded || time(NULL) > request_began + 1)
int sched_yield(void) { return SHOULD_SLEEP ? usleep(20) : syscall(SYS_sched_yield); }
#if defined(MPICH_VERSION)
int poll(struct pollfd *fds, nfds_t count, int milliseconds)
{
    struct timespec wait = { milliseconds / 1000, milliseconds ? milliseconds % 1000 * 1000000L : SHOULD_SLEEP * 20000L };
    return ppoll(fds, count, milliseconds < 0 ? NULL : &wait, NULL);
}

unsigned ucp_worker_progress(void *worker)
{
    static unsigned (*real)(void *), idle;
    unsigned events;
    if (!real)
        *(void **) &real = dlsym(RTLD_NEXT, "ucp_worker_progress");
    events = real(worker);
    if (!events && ++idle % 64 == 0 && SHOULD_SLEEP)
        usleep(20);
    return events;
}
#endif

/* The prefix of the message tells the rank that the library is not to blame. */
static void need(int ok, const char *what)
{
    if (!ok) {
        fprintf(stderr, "pfstest helper: %s: %s\n", what, strerror(errno));
        _exit(70);
    }
}

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    need(memory != NULL, "allocating memory");
    return memory;
}

/* recv and send, unlike read and write, stay out of the counters by which the watchdog sees I/O. */
static void move(int out, void *data, int64_t size)
{
    char *at = data;
    while (size > 0) {
        ssize_t n = out ? send(rank_socket, at, size, MSG_NOSIGNAL) : recv(rank_socket, at, size, 0);
        if (n < 0 && errno == EINTR)
            continue;
        need(n > 0, "talking to the rank");
        at += n;
        size -= n;
    }
}

static void receive(void *data, int64_t size) { move(0, data, size); }
static void transmit(void *data, int64_t size) { move(1, data, size); }

static int dial(const char *name)
{
    struct sockaddr_un address = { AF_UNIX, "" };
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    strncpy(address.sun_path + 1, name, sizeof address.sun_path - 2);
    need(!connect(fd, (struct sockaddr *) &address, offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name)), "reaching the rank");
    return fd;
}

/* Connects to the rank three times. The kernel kills us when the rank's end of the first connection closes, wherever we are stuck. */
static void join(const char *name)
{
    int lifeline = dial(name), output;
    need(!fcntl(lifeline, F_SETOWN, getpid()) && !fcntl(lifeline, F_SETSIG, SIGKILL) && !fcntl(lifeline, F_SETFL, O_ASYNC), "tying the lifeline");
    signal(SIGXFSZ, SIG_IGN); /* so that ulimit -f gives EFBIG, and is not taken for a crash */
    output = dial(name);
    rank_socket = dial(name);
    need(dup2(output, 1) == 1 && dup2(output, 2) == 2, "redirecting output");
}

static void say(const char *text)
{
    size_t size = strlen(text) + 1;
    if (reply.text + size <= sizeof said) {
        memcpy(said + reply.text, text, size);
        reply.text += size;
    }
}

static void fail(const char *text, int errnum)
{
    reply.failed = 1;
    reply.errnum = errnum;
    reply.text = 0;
    say(text);
}

/* Finds a limit of the environment in an error's text, which is often all that a library passes on of errno. */
static int errno_in(const char *text)
{
    return strstr(text, "No space") || strstr(text, "NO_SPACE") || strstr(text, "Not enough space") ? ENOSPC
        : strcasestr(text, "quota") ? EDQUOT : strstr(text, "memory allocation failed") ? ENOMEM
        : strstr(text, strerror(EFBIG)) ? EFBIG : strstr(text, strerror(EROFS)) ? EROFS : 0;
}

/* Fails the request if an MPI call has returned an error, and returns that error. */
static int check(int err)
{
    char text[MPI_MAX_ERROR_STRING + 1] = "";
    int length, class = MPI_ERR_OTHER;
    if (!err)
        return 0;
    if (MPI_Error_string(err, text, &length))
        sprintf(text, "error code %d", err);
    MPI_Error_class(err, &class);
    fail(text, class == MPI_ERR_NO_SUCH_FILE ? ENOENT : class == MPI_ERR_FILE_EXISTS ? EEXIST : class == MPI_ERR_ACCESS ? EACCES
        : class == MPI_ERR_NO_SPACE ? ENOSPC : class == MPI_ERR_QUOTA ? EDQUOT : class == MPI_ERR_READ_ONLY ? EROFS
        : errno_in(text));
    return err;
}

static void on_signal(int number)
{
    void *frames[20];
    Dl_info frame;
    int i, named = 0, count = backtrace(frames, 20);
    fputs(strsignal(number), stderr);
    for (i = 2; i < count && named < 6; i++)
        if (dladdr(frames[i], &frame) && frame.dli_sname)
            fprintf(stderr, "%s%s", named++ ? " < " : " in ", frame.dli_sname);
    fprintf(stderr, "\n");
    _exit(128 + number);
}

/* Without this, most libraries would leave it to the launcher to say that a process has died. */
static void report_signals(void)
{
    const int signals[] = { SIGSEGV, SIGBUS, SIGFPE, SIGABRT };
    void *frame;
    int i;
    backtrace(&frame, 1); /* its first call allocates, which a broken heap would not survive */
    for (i = 0; i < 4; i++)
        signal(signals[i], on_signal);
}

static const char *next_text(const char *text) { return text + strlen(text) + 1; }

/* The texts are keys and values in turn. */
static MPI_Info info_of(const char *texts)
{
    MPI_Info info;
    MPI_Info_create(&info);
    for (; *texts; texts = next_text(next_text(texts)))
        MPI_Info_set(info, texts, next_text(texts));
    return info;
}

/* Collective over the members, which are ranks of MPI_COMM_WORLD. The result is never freed, as the library may not have copied it. */
static int communicator(const int64_t *members, int count, MPI_Comm *comm)
{
    int i, size, ranks[count], whole = 1;
    MPI_Group world, group;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (i = 0; i < count; i++)
        whole &= (ranks[i] = members[i]) == i && count == size;
    *comm = whole ? MPI_COMM_WORLD : MPI_COMM_SELF;
    if (whole || count == 1)
        return MPI_SUCCESS;
    MPI_Comm_group(unused_world, &world);
    MPI_Group_incl(world, count, ranks, &group);
    return MPI_Comm_create_group(unused_world, group, 0, comm);
}

/* A library that never sleeps then at least hands the core over sooner. Kernels before 6.12 take no notice. */
static void shorten_time_slices(void)
{
    struct { uint32_t size, policy; uint64_t flags; int32_t nice; uint32_t priority; uint64_t slice, deadline, period; } scheduling;
    if (!syscall(SYS_sched_getattr, 0, &scheduling, sizeof scheduling, 0)) {
        scheduling.slice = 100000; /* nanoseconds, the least allowed */
        syscall(SYS_sched_setattr, 0, &scheduling, 0);
    }
}

/* MPICH 5 removes its shared memory only in MPI_Finalize, which a killed job never reaches. */
static void unlink_shared_memory(void)
{
    char line[4400], *name;
    FILE *maps = fopen("/proc/self/maps", "r");
    MPI_Barrier(unused_world); /* by now every rank has mapped it */
    while (maps && fgets(line, sizeof line, maps))
        if ((name = strstr(line, " /dev/shm/mpich_shm_")))
            unlink(strtok(name + 1, "\n"));
    if (maps)
        fclose(maps);
}

/* MPICH's launcher leaves a copy of the node's topology in /tmp if it is killed. Only MPI_Init reads it. */
static void unlink_topology(void)
{
    char text[MPI_MAX_LIBRARY_VERSION_STRING] = "", name[300], *path;
    int length, fd = getenv("PMI_FD") && getenv("MPI_LOCALRANKID") ? atoi(getenv("PMI_FD")) : -1;
    MPI_Get_library_version(text, &length);
    if (fd < 0 || strncmp(text, "MPICH Version:", 14) || atoi(text + 14) < 4 || atoi(getenv("MPI_LOCALRANKID")) > 0)
        return;
    memset(text, 0, sizeof text);
    if (dprintf(fd, "cmd=get_my_kvsname\n") < 0 || recv(fd, text, sizeof text - 1, 0) <= 0 || !(path = strstr(text, "kvsname=")) || !sscanf(path, "%299s", name))
        return;
    memset(text, 0, sizeof text);
    if (dprintf(fd, "cmd=get %s key=PMI_hwloc_xmlfile\n", name) > 0 && recv(fd, text, sizeof text - 1, 0) > 0 && (path = strstr(text, "=/tmp/hydra_hwloc_xmlfile_")))
        unlink(strtok(path + 1, " \n"));
}

static void start(void)
{
    int size = 0;
    if (crowded)
        shorten_time_slices();
    check(MPI_Init(NULL, NULL));
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_dup(MPI_COMM_WORLD, &unused_world);
    unlink_shared_memory();
    unlink_topology();
    reply.value = size;
}

/* Waits for the others without spinning, as they may have much left to do. */
static void finish(void)
{
    MPI_Request all;
    int done = 0;
    MPI_Ibarrier(MPI_COMM_WORLD, &all);
    while (!MPI_Test(&all, &done, MPI_STATUS_IGNORE) && !done)
        usleep(1000);
    need(freopen("/dev/null", "w", stderr) != NULL, "closing stderr"); /* libraries list the handles that were not freed */
}

/* MPI promises progress only inside its calls, and others may need what we have sent. */
static void await_request(void)
{
    struct pollfd asked = { 0, POLLIN, 0 };
    int started, found;
    asked.fd = rank_socket;
    MPI_Initialized(&started);
    while (started && poll(&asked, 1, 5) <= 0)
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

/* Returns zeros that lie outside the heap, where a library that overruns its own buffers could turn a request into nonsense. */
static void *request_space(size_t size)
{
    static void *space;
    static size_t room;
    if (size > room) {
        if (space)
            munmap(space, room);
        space = mmap(NULL, room = 2 * size + 65536, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        need(space != MAP_FAILED, "allocating memory");
    }
    return memset(space, 0, size);
}

static void serve(void)
{
    struct { int64_t count, text; } request;
    int finished = 0;
    while (!finished) {
        int64_t *args;
        char *texts;
        await_request();
        receive(&request, sizeof request);
        args = request_space(request.count * sizeof *args + request.text + 1), texts = (char *) (args + request.count);
        receive(args, request.count * sizeof *args + request.text);
        memset(&reply, 0, sizeof reply);
        request_began = time(NULL);
        request_name = texts;
        if (asks("MPI_Init")) {
            crowded = args[0] > 0;
            prctl(PR_SET_PTRACER, args[1]); /* the rank's agent, which takes our stack after a hang */
            start();
        } else if ((finished = asks("MPI_Finalize"))) {
            finish();
        } else {
            handle_request(args, request.count, next_text(texts));
        }
        fflush(stdout);
        transmit(&reply, sizeof reply);
        transmit(said, reply.text);
    }
    MPI_Finalize(); /* after the reply, as it may never return */
}

int main(int argc, char **argv)
{
    static char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    if (argc == 2) {
        join(argv[1]);
        serve();
        return 0;
    }
    MPI_Get_library_version(version, &length);
#ifdef OPEN_MPI /* Each looks for a symbol that only the other has. */
    printf("pfstest-family %s\n%s\n", dlsym(RTLD_DEFAULT, "MPIR_Dup_fn") ? "mixed" : "openmpi", version);
#else
    printf("pfstest-family %s\n%s\n", dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world") ? "mixed" : "other", version);
#endif
    return 0;
}
