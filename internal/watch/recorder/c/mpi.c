/* What orders the ranks of MPI. It needs no mpi.h: there are two binary interfaces, Open MPI's and MPICH's, and a
 * handle is only passed on. Fortran's bindings call the PMPI_ names, so both are wrapped. */
static int open_mpi, known_interface, any_unfollowed;
static void *mpi_scope;

/* Python loads MPI where RTLD_NEXT does not look, so the caller's own libraries are asked. */
static routine find_in_mpi(const char *name, void *caller)
{
    Dl_info from;
    routine found = (routine) dlsym(RTLD_NEXT, name);
    if (!found && !mpi_scope && caller && dladdr(caller, &from))
        mpi_scope = dlopen(from.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    return found || !mpi_scope ? found : (routine) dlsym(mpi_scope, name);
}

#define PMPI(name) ({ static routine known; known ? known : (known = find_in_mpi("PMPI_" #name, NULL)); })
#define HANDLE(value) (open_mpi ? (word) (value) : (word) (uint32_t) (value))
#define STATUS_INTS (open_mpi ? 6 : 5)
#define IGNORES(status) ((status) == (open_mpi ? 0 : 1))

static word handle_at(word array, int i) { return open_mpi ? ((word *) array)[i] : ((uint32_t *) array)[i]; }

/* Communicators with the same members share a key, which every rank can work out alone. */
struct group { uint64_t key; int size, rank; };

/* What is known of a communicator, a file or a request. A request of a collective call has its number, and that of a receive has 0. */
struct known { struct known *next; word handle; struct group group; int number; };
static struct known *handles[4096];
static pthread_mutex_t handles_lock = PTHREAD_MUTEX_INITIALIZER;

static void keep(word handle, struct group group, int number)
{
    struct known *k = malloc(sizeof *k), **list = &handles[hash(&handle, sizeof handle) % 4096];
    pthread_mutex_lock(&handles_lock);
    if (k)
        *k = (struct known) { *list, handle, group, number }, *list = k;
    pthread_mutex_unlock(&handles_lock);
}

/* The group's size is 0 if the handle is not known. */
static struct known recall(word handle, int forget)
{
    struct known found = { 0 }, **at = &handles[hash(&handle, sizeof handle) % 4096];
    pthread_mutex_lock(&handles_lock);
    while (*at && (*at)->handle != handle)
        at = &(*at)->next;
    if (*at)
        found = **at;
    if (*at && forget)
        free(*at), *at = found.next;
    pthread_mutex_unlock(&handles_lock);
    return found;
}

static word world(void) { return open_mpi ? (word) (dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world") ?: (void *) find_in_mpi("ompi_mpi_comm_world", NULL)) : 0x44000000; }

static struct group group_of(word comm)
{
    struct group g = recall(comm = HANDLE(comm), 0).group;
    word members = 0, all = 0;
    int i, inter = 0, *ranks;
    if (g.size > 0 || (int) PMPI(Comm_test_inter)(comm, &inter) || inter || (int) PMPI(Comm_size)(comm, &g.size) || !(ranks = calloc(2 * g.size, sizeof *ranks)))
        return g;
    for (i = 0; i < g.size; i++)
        ranks[i] = i;
    PMPI(Comm_rank)(comm, &g.rank), PMPI(Comm_group)(comm, &members), PMPI(Comm_group)(world(), &all);
    PMPI(Group_translate_ranks)(members, g.size, ranks, all, ranks + g.size);
    PMPI(Group_free)((word) &members), PMPI(Group_free)((word) &all);
    g.key = hash(ranks + g.size, g.size * sizeof *ranks);
    free(ranks);
    keep(comm, g, 0);
    return g;
}

static void message(int op, int flags, struct group g, int peer, int tag)
{
    if (g.size == 0)
        mark(UNFOLLOWED, GIVES | TAKES, 0, BY_MPI, 0);
    else if (peer >= 0)
        mark(op, flags, tag, g.key, op == MPI_SEND ? (int64_t) g.rank << 32 | peer : (int64_t) peer << 32 | g.rank);
}

static void received(struct group g, const int *status, int flags) { message(MPI_RECEIVE, flags, g, status[open_mpi ? 0 : 2], status[open_mpi ? 1 : 3]); }

/* Returns the call's number, for LEAVE. */
static int enter(struct group g, int flags)
{
    static int calls;
    int number = __atomic_add_fetch(&calls, 1, __ATOMIC_RELAXED);
    mark(g.size > 0 ? ENTER : UNFOLLOWED, g.size > 0 ? flags : GIVES | TAKES, number, g.key, g.size);
    return number;
}

enum { PLAIN, INIT, FINALIZE, FORGETS, SENDS, RECEIVES, PROBES, EXCHANGES, STARTS_RECEIVE, COMPLETES, AMONG_ALL, FROM_ROOT, TO_ROOT, FILE_OPEN, FILE_CLOSE, ON_FILE, SPREADS, OTHER, SHARES };

/* The numbers are those of arguments, from 1. A count of requests, or a root, comes before the requests or the communicator. */
struct shape { const char *name; char kind, comm, status, request, flag, indices, count; routine real; };
#define ARGUMENT(which) args[s->which - 1]
#define CALL() (int) s->real(args[0], args[1], args[2], args[3], args[4], args[5], args[6], args[7], args[8], args[9], args[10], args[11])

/* A request that has ended has another handle afterwards. */
static int complete(struct shape *s, word *args)
{
    int i, j, count = s->request == 1 ? 1 : (int) args[0], many = s->indices || strstr(s->name, "all");
    word few[64], *before = count <= 16 ? few : malloc(count * 4 * sizeof *before);
    if (!before)
        return any_unfollowed = 1, CALL();
    for (i = 0; i < count; i++)
        before[i] = handle_at(ARGUMENT(request), i);
    if (IGNORES(ARGUMENT(status)))
        ARGUMENT(status) = (word) (before + (count > 0 ? count : 0));
    int err = CALL(), ended = strstr(s->name, "Wait") || (s->flag && *(int *) ARGUMENT(flag));
    for (i = 0; i < count; i++) {
        if (before[i] == handle_at(ARGUMENT(request), i))
            continue;
        struct known k = recall(before[i], 1);
        for (j = 0; s->indices && ((int *) ARGUMENT(indices))[j] != i;)
            j++;
        if (k.number > 0)
            mark(LEAVE, 0, k.number, 0, 0);
        else if (k.handle && !err)
            received(k.group, (int *) ARGUMENT(status) + (s->indices ? j : many ? i : 0) * STATUS_INTS, 0);
    }
    if (any_unfollowed && ended)
        mark(UNFOLLOWED, TAKES, 0, BY_MPI, 0);
    if (before != few)
        free(before);
    return err;
}

static int initialise(struct shape *s, word *args)
{
    mpi_starting = 1;
    int err = CALL();
    open_mpi = find_in_mpi("ompi_mpi_comm_world", NULL) != NULL;
    known_interface = !err && (open_mpi || find_in_mpi("MPIR_Dup_fn", NULL) || find_in_mpi("MPIR_Err_create_code", NULL));
    mpi_starting = 0;
    if (!known_interface) {
        mark(UNFOLLOWED, SHARES_MEMORY, 0, BY_MPI, 0);
        return err;
    }
    struct group g = group_of(world());
    mark(MPI_START, 0, 0, g.rank, g.size);
    mark(LEAVE, 0, enter(g, GIVES | TAKES | IN_FILE), 0, 0);
    return err;
}

static int follow(struct shape *s, word *args)
{
    struct group g = s->comm ? group_of(ARGUMENT(comm)) : (struct group) { 0 };
    int status[6], number = 0, root = s->comm > 1 && (int) args[s->comm - 2] == g.rank;
    if (s->count && (int) ARGUMENT(count) == 0 && (s->kind == AMONG_ALL || !root)) { /* With no data, a library need not wait. */
        mark(UNFOLLOWED, GIVES | TAKES, 0, BY_MPI, 0);
        mark(LEAVE, 0, enter(g, 0), 0, 0);
        return CALL();
    }
    switch (s->kind) {
    case COMPLETES: return complete(s, args);
    case SENDS: case EXCHANGES: message(MPI_SEND, 0, g, args[3], args[4]); break;
    case FINALIZE: number = enter(group_of(world()), GIVES | TAKES), mpi_starting = 1; break;
    case AMONG_ALL: number = enter(g, GIVES | TAKES); break;
    case FROM_ROOT: number = enter(g, root ? GIVES : TAKES); break;
    case TO_ROOT: number = enter(g, root ? TAKES : GIVES); break;
    case FILE_OPEN: number = enter(g, GIVES | TAKES | IN_FILE); break;
    case FILE_CLOSE: number = enter(recall(*(word *) args[0], 1).group, GIVES | TAKES | IN_FILE); break;
    case ON_FILE: case SPREADS: number = enter(recall(args[0], 0).group, GIVES | TAKES | IN_FILE | (s->kind == SPREADS ? NOT_CONTIGUOUS : 0)); break;
    case OTHER: case SHARES: mark(UNFOLLOWED, s->kind == OTHER ? GIVES : SHARES_MEMORY, 0, BY_MPI, 0), any_unfollowed |= s->request; break;
    }
    if (s->status && IGNORES(ARGUMENT(status)))
        ARGUMENT(status) = (word) status;
    int err = CALL();
    if (s->kind == FINALIZE)
        mpi_starting = known_interface = 0;
    if (s->kind == OTHER || (s->kind == SENDS && strstr(s->name, "Ssend")))
        mark(UNFOLLOWED, TAKES, 0, BY_MPI, 0);
    else if (!err && s->status && (!s->flag || *(int *) ARGUMENT(flag)))
        received(g, (int *) ARGUMENT(status), s->kind == PROBES ? NO_WAIT : 0);
    else if (!err && s->request)
        keep(handle_at(ARGUMENT(request), 0), g, number);
    else if (number > 0)
        mark(LEAVE, 0, number, 0, 0);
    if (s->kind == FILE_OPEN && !err)
        keep(*(word *) args[4], g, 0);
    return err;
}

static word in_routine(struct shape *s, word *args, void *caller)
{
    int err;
    if (!s->real && !(s->real = find_in_mpi(s->name, caller)))
        return fprintf(stderr, "pfstest: no library has %s\n", s->name), -1;
    if (s->kind == FORGETS && known_interface && args[0])
        recall(handle_at(args[0], 0), 1);
    if (in_mpi++ > 0 || !shared_log || (!known_interface && s->kind != INIT))
        err = CALL();
    else
        err = s->kind == INIT ? initialise(s, args) : follow(s, args);
    in_mpi--;
    return err;
}

#define ONE(name, ...) \
    EXPORT(name, word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l) \
    { \
        static struct shape shape = { #name, __VA_ARGS__ }; \
        return in_routine(&shape, (word[]) { a, b, c, d, e, f, g, h, i, j, k, l }, __builtin_return_address(0)); \
    }
#define MPI(name, ...) ONE(MPI_##name, __VA_ARGS__) ONE(PMPI_##name, __VA_ARGS__)
/* MPI 4 has a second form for large counts. */
#define COUNTED(name, ...) MPI(name, __VA_ARGS__) MPI(name##_c, __VA_ARGS__)
#define COLLECTIVE(name, nonblocking, kind, comm, its_count) COUNTED(name, kind, comm, .count = its_count) COUNTED(nonblocking, kind, comm, .request = comm + 1, .count = its_count)

MPI(Init, INIT) MPI(Init_thread, INIT) MPI(Finalize, FINALIZE)
MPI(Comm_free, FORGETS) MPI(Comm_disconnect, FORGETS) MPI(Request_free, FORGETS) MPI(Cancel, FORGETS)

COUNTED(Send, SENDS, 6) COUNTED(Bsend, SENDS, 6) COUNTED(Ssend, SENDS, 6) COUNTED(Rsend, SENDS, 6)
COUNTED(Isend, SENDS, 6) COUNTED(Ibsend, SENDS, 6) COUNTED(Issend, SENDS, 6) COUNTED(Irsend, SENDS, 6)
COUNTED(Recv, RECEIVES, 6, 7) MPI(Mprobe, RECEIVES, 3, 5) MPI(Improbe, RECEIVES, 3, 6, .flag = 4) COUNTED(Irecv, STARTS_RECEIVE, 6, .request = 7)
MPI(Probe, PROBES, 3, 4) MPI(Iprobe, PROBES, 3, 5, .flag = 4) COUNTED(Sendrecv, EXCHANGES, 11, 12) COUNTED(Sendrecv_replace, EXCHANGES, 8, 9)
MPI(Wait, COMPLETES, .status = 2, 1) MPI(Waitall, COMPLETES, .status = 3, 2) MPI(Waitany, COMPLETES, .status = 4, 2) MPI(Waitsome, COMPLETES, .status = 5, 2, .indices = 4)
MPI(Test, COMPLETES, .status = 3, 1, 2) MPI(Testall, COMPLETES, .status = 4, 2, 3) MPI(Testany, COMPLETES, .status = 5, 2, 4) MPI(Testsome, COMPLETES, .status = 5, 2, .indices = 4)

MPI(Barrier, AMONG_ALL, 1) MPI(Ibarrier, AMONG_ALL, 1, .request = 2)
COLLECTIVE(Bcast, Ibcast, FROM_ROOT, 5, 2) COLLECTIVE(Scatter, Iscatter, FROM_ROOT, 8, 5) COLLECTIVE(Scatterv, Iscatterv, FROM_ROOT, 9, 6)
COLLECTIVE(Reduce, Ireduce, TO_ROOT, 7, 3) COLLECTIVE(Gather, Igather, TO_ROOT, 8, 2) COLLECTIVE(Gatherv, Igatherv, TO_ROOT, 9, 2)
COLLECTIVE(Allreduce, Iallreduce, AMONG_ALL, 6, 3) COLLECTIVE(Allgather, Iallgather, AMONG_ALL, 7, 5) COLLECTIVE(Allgatherv, Iallgatherv, AMONG_ALL, 8, 0) COLLECTIVE(Alltoall, Ialltoall, AMONG_ALL, 7, 5)

MPI(File_open, FILE_OPEN, 1) MPI(File_close, FILE_CLOSE)
MPI(File_sync, ON_FILE) MPI(File_set_size, ON_FILE) MPI(File_preallocate, ON_FILE) MPI(File_set_view, SPREADS) MPI(File_set_atomicity, ON_FILE) MPI(File_seek_shared, ON_FILE)
#define TRANSFERS(way) \
    COUNTED(File_##way##_all, SPREADS) COUNTED(File_##way##_at_all, SPREADS) COUNTED(File_##way##_ordered, SPREADS) \
    COUNTED(File_##way##_all_begin, SPREADS) COUNTED(File_##way##_at_all_begin, SPREADS) COUNTED(File_i##way##_all, SPREADS) COUNTED(File_i##way##_at_all, SPREADS) \
    COUNTED(File_##way, PLAIN) COUNTED(File_##way##_at, PLAIN) COUNTED(File_##way##_shared, PLAIN) COUNTED(File_i##way, PLAIN) COUNTED(File_i##way##_at, PLAIN)
TRANSFERS(read) TRANSFERS(write) MPI(File_get_size, PLAIN) MPI(File_delete, PLAIN)

/* These may order ranks, in ways that depend on their arguments or on the library. After one with a request, so may any wait. */
COUNTED(Alltoallv, OTHER) COUNTED(Alltoallw, OTHER) COUNTED(Reduce_scatter, OTHER) COUNTED(Reduce_scatter_block, OTHER) COUNTED(Scan, OTHER) COUNTED(Exscan, OTHER)
MPI(Neighbor_alltoall, OTHER) MPI(Neighbor_alltoallv, OTHER) MPI(Neighbor_alltoallw, OTHER) MPI(Neighbor_allgather, OTHER) MPI(Neighbor_allgatherv, OTHER)
MPI(Comm_dup, OTHER) MPI(Comm_split, OTHER) MPI(Comm_split_type, OTHER) MPI(Comm_create, OTHER) MPI(Cart_create, OTHER)
MPI(Start, OTHER, .request = 1) MPI(Startall, OTHER, .request = 1) MPI(Ialltoallv, OTHER, .request = 1) MPI(Iscan, OTHER, .request = 1) MPI(Isendrecv, OTHER, .request = 1)
MPI(Win_create, SHARES) MPI(Win_allocate, SHARES) MPI(Win_allocate_shared, SHARES) MPI(Win_create_dynamic, SHARES) MPI(Comm_spawn, SHARES)
