/* Follows bypass.c. With PFSTEST_INTERNAL_AUDIT=messages it checks the rest of MPI that HDF5 and PnetCDF use:
 * packing, collectives and messages. Each byte that arrives must be one that was sent, by a checksum that
 * takes another way. Calls that the ranks do not make alike are the caller's fault, and are not judged. */
#define CHECKS auditing("messages")

static void spoilt(const char *routine, const char *how)
{
    fprintf(stderr, "MPI itself went wrong: %s %s\n", routine, how);
    _exit(1);
}

/* The checksum of the first bytes in copies of a type. */
static uint64_t checksum(uint64_t sum, const void *data, MPI_Datatype type, MPI_Count bytes)
{
    struct pieces layout = flatten(type);
    struct cursor c = { &layout, (MPI_Aint) data };
    for (; bytes > 0; bytes--, advance(&c, 1))
        sum = (sum + *(unsigned char *) position(&c) + 1) * 0x9e3779b97f4a7c15;
    free(layout.at);
    return sum;
}

static MPI_Count bytes_in(int count, MPI_Datatype type)
{
    MPI_Count size = 0;
    if (count > 0 && !invalid(type))
        MPI_Type_size_x(type, &size);
    return size * count;
}

static void check_packing(const char *routine, const void *data, int count, MPI_Datatype type, const char *packed, int bytes)
{
    if (CHECKS && bytes > 0 && bytes == bytes_in(count, type) && checksum(0, data, type, bytes) != checksum(0, packed, MPI_BYTE, bytes))
        spoilt(routine, "moved other bytes than it was asked to");
}

int MPI_Pack(const void *data, int count, MPI_Datatype type, void *packed, int room, int *at, MPI_Comm comm)
{
    int start = *at, err = REAL(MPI_Pack)(data, count, type, packed, room, at, comm);
    check_packing(__func__, data, count, type, (char *) packed + start, *at - start);
    return err;
}

int MPI_Unpack(const void *packed, int room, int *at, void *data, int count, MPI_Datatype type, MPI_Comm comm)
{
    int start = *at, err = REAL(MPI_Unpack)(packed, room, at, data, count, type, comm);
    check_packing(__func__, data, count, type, (const char *) packed + start, *at - start);
    return err;
}

/* One side of a collective call: a block for every rank, or only for the peer. Blocks are all the same one, in a row, or at given places. */
enum { EVERY = -1, NOBODY = -2 };
struct side { int peer; const void *data; int count; MPI_Datatype type; int in_row; const int *counts, *places; const MPI_Datatype *types; };

/* Adds up the blocks' checksums, or with no data only their sizes. A rank's block for itself is left out, as it may be in place. */
static uint64_t tally(struct side s, int sends, int with_data, MPI_Comm comm)
{
    int i, me, size;
    uint64_t sum = 0;
    MPI_Comm_rank(comm, &me), MPI_Comm_size(comm, &size);
    for (i = 0; i < size; i++) {
        if (i == me || (s.peer != EVERY && s.peer != i))
            continue;
        MPI_Datatype type = s.types ? s.types[i] : s.type;
        MPI_Aint lower, unit = 1, place = s.places ? s.places[i] : s.in_row * i * (MPI_Aint) s.count;
        MPI_Count bytes = bytes_in(s.counts ? s.counts[i] : s.count, type);
        uint64_t pair = 1 + (sends ? me * size + i : i * size + me);
        if (bytes > 0 && !s.types)
            MPI_Type_get_extent(type, &lower, &unit);
        sum += with_data && bytes > 0 ? checksum(pair, (const char *) s.data + place * unit, type, bytes) : pair * pair * bytes;
    }
    return sum;
}

static const char *under_way;
static void never_returns(int number) { spoilt(under_way, "did not return, though all ranks had called it alike"); }

static int balanced(uint64_t difference, MPI_Comm comm) { return !PMPI_Allreduce(MPI_IN_PLACE, &difference, 1, MPI_UINT64_T, MPI_SUM, comm) && !difference; }

/* Reports whether all ranks are in the same routine, with sizes that fit. It must then return soon. */
static int called_alike(const char *routine, uint64_t detail, uint64_t unmatched, MPI_Comm comm)
{
    uint64_t name = checksum(detail, routine, MPI_BYTE, strlen(routine)), both[] = { name, ~name };
    int alike = !PMPI_Allreduce(MPI_IN_PLACE, both, 2, MPI_UINT64_T, MPI_BAND, comm) && both[0] == ~both[1] && balanced(unmatched, comm);
    if (alike)
        under_way = routine, signal(SIGALRM, never_returns), alarm(2);
    return alike;
}

static int returned(int alike, int err, int right)
{
    alarm(0);
    if (alike && !err && !right)
        spoilt(under_way, "delivered other bytes than were sent");
    return err;
}

#define EXCHANGE(routine, from, to, ...) \
    if (!CHECKS) \
        return REAL(routine)(__VA_ARGS__); \
    int me = (MPI_Comm_rank(comm, &me), me); \
    int alike = called_alike(#routine, 0, tally(from, 1, 0, comm) - tally(to, 0, 0, comm), comm); \
    uint64_t sent = alike ? tally(from, 1, 1, comm) : 0; \
    int err = REAL(routine)(__VA_ARGS__); \
    return returned(alike, err, !alike || err || balanced(sent - tally(to, 0, 1, comm), comm))
#define SIDE(...) ((struct side) { __VA_ARGS__ })
#define AT_ROOT (me == root ? EVERY : NOBODY)
#define OWN(place, its_count) (out == MPI_IN_PLACE ? SIDE(EVERY, (char *) in + (place) * extent_of(in_type), its_count, in_type) : SIDE(EVERY, out, count, type))

static MPI_Aint extent_of(MPI_Datatype type)
{
    MPI_Aint lower, extent = 0;
    MPI_Type_get_extent(type, &lower, &extent);
    return extent;
}

int MPI_Barrier(MPI_Comm comm) { EXCHANGE(MPI_Barrier, SIDE(NOBODY), SIDE(NOBODY), comm); }

int MPI_Bcast(void *data, int count, MPI_Datatype type, int root, MPI_Comm comm)
{
    EXCHANGE(MPI_Bcast, SIDE(AT_ROOT, data, count, type), SIDE(root, data, count, type), data, count, type, root, comm);
}

int MPI_Gather(const void *out, int count, MPI_Datatype type, void *in, int in_count, MPI_Datatype in_type, int root, MPI_Comm comm)
{
    EXCHANGE(MPI_Gather, SIDE(root, out, count, type), SIDE(AT_ROOT, in, in_count, in_type, 1), out, count, type, in, in_count, in_type, root, comm);
}

int MPI_Gatherv(const void *out, int count, MPI_Datatype type, void *in, const int *counts, const int *places, MPI_Datatype in_type, int root, MPI_Comm comm)
{
    EXCHANGE(MPI_Gatherv, SIDE(root, out, count, type), SIDE(AT_ROOT, in, 0, in_type, 0, counts, places), out, count, type, in, counts, places, in_type, root, comm);
}

int MPI_Scatterv(const void *out, const int *counts, const int *places, MPI_Datatype type, void *in, int in_count, MPI_Datatype in_type, int root, MPI_Comm comm)
{
    EXCHANGE(MPI_Scatterv, SIDE(AT_ROOT, out, 0, type, 0, counts, places), SIDE(root, in, in_count, in_type), out, counts, places, type, in, in_count, in_type, root, comm);
}

int MPI_Allgather(const void *out, int count, MPI_Datatype type, void *in, int in_count, MPI_Datatype in_type, MPI_Comm comm)
{
    EXCHANGE(MPI_Allgather, OWN(me * in_count, in_count), SIDE(EVERY, in, in_count, in_type, 1), out, count, type, in, in_count, in_type, comm);
}

int MPI_Allgatherv(const void *out, int count, MPI_Datatype type, void *in, const int *counts, const int *places, MPI_Datatype in_type, MPI_Comm comm)
{
    EXCHANGE(MPI_Allgatherv, OWN(places[me], counts[me]), SIDE(EVERY, in, 0, in_type, 0, counts, places), out, count, type, in, counts, places, in_type, comm);
}

int MPI_Alltoall(const void *out, int count, MPI_Datatype type, void *in, int in_count, MPI_Datatype in_type, MPI_Comm comm)
{
    struct side to = { EVERY, in, in_count, in_type, 1 };
    EXCHANGE(MPI_Alltoall, out == MPI_IN_PLACE ? to : SIDE(EVERY, out, count, type, 1), to, out, count, type, in, in_count, in_type, comm);
}

int MPI_Alltoallw(const void *out, const int *counts, const int *places, const MPI_Datatype *types, void *in, const int *in_counts, const int *in_places, const MPI_Datatype *in_types, MPI_Comm comm)
{
    struct side to = { EVERY, in, 0, MPI_BYTE, 0, in_counts, in_places, in_types };
    EXCHANGE(MPI_Alltoallw, out == MPI_IN_PLACE ? to : SIDE(EVERY, out, 0, MPI_BYTE, 0, counts, places, types), to, out, counts, places, types, in, in_counts, in_places, in_types, comm);
}

/* Both libraries reduce only integers, so the order does not matter. */
int MPI_Allreduce(const void *out, void *in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    int i, size, bytes = CHECKS ? bytes_in(count, type) : 0;
    if (bytes == 0 || !called_alike(__func__, bytes * 1000003ULL + MPI_Op_c2f(op), 0, comm))
        return REAL(MPI_Allreduce)(out, in, count, type, op, comm);
    MPI_Comm_size(comm, &size);
    char *all = allocate(size, bytes);
    PMPI_Allgather(out == MPI_IN_PLACE ? in : out, bytes, MPI_BYTE, all, bytes, MPI_BYTE, comm);
    for (i = 1; i < size; i++)
        PMPI_Reduce_local(all + i * bytes, all, count, type, op);
    int err = REAL(MPI_Allreduce)(out, in, count, type, op, comm), right = !memcmp(all, in, bytes);
    free(all);
    return returned(1, err, right || size == 1);
}

/* A message's checksum goes ahead of it, with the same tag on another communicator. */
static int in_world(int rank, MPI_Comm comm)
{
    MPI_Group part, world;
    MPI_Comm_group(comm, &part), MPI_Comm_group(unused_world, &world);
    MPI_Group_translate_ranks(part, 1, (int[]){ rank }, world, &rank);
    return rank;
}

static void announce(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm)
{
    uint64_t *sum = CHECKS && !invalid(type) ? allocate(1, sizeof *sum) : NULL; /* never freed, as nobody waits for the send */
    MPI_Request unheeded;
    if (sum)
        *sum = checksum(0, data, type, bytes_in(count, type)), PMPI_Isend(sum, 1, MPI_UINT64_T, in_world(to, comm), tag, unused_world, &unheeded);
}

#define SEND(routine, ...) announce(data, count, type, to, tag, comm); return REAL(routine)(data, count, type, to, tag, comm, ##__VA_ARGS__)
int MPI_Send(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) { SEND(MPI_Send); }
int MPI_Isend(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request *request) { SEND(MPI_Isend, request); }
int MPI_Issend(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request *request) { SEND(MPI_Issend, request); }

/* Receives that are under way, oldest first. The type is a copy, since the caller may free its own. */
static struct arrival { MPI_Request request; void *data; MPI_Datatype type; MPI_Comm comm; } arrivals[4096];
static int arriving;

/* Messages from one rank with one tag may be waited for in any order, so any of their checksums will do. */
static void arrived(struct arrival a, MPI_Status *status)
{
    static struct { int from, tag; uint64_t sum; } heard[4096];
    static int count;
    int i, more = 1, bytes, from = in_world(status->MPI_SOURCE, a.comm);
    MPI_Get_count(status, MPI_BYTE, &bytes);
    uint64_t sum = checksum(0, a.data, a.type, bytes);
    for (i = 0; more && i < 4096; i++) {
        for (time_t began = time(NULL); i == count && !PMPI_Iprobe(from, status->MPI_TAG, unused_world, &more, MPI_STATUS_IGNORE) && !more && time(NULL) < began + 2;)
            continue;
        if (i == count && more) {
            PMPI_Recv(&heard[count].sum, 1, MPI_UINT64_T, from, status->MPI_TAG, unused_world, MPI_STATUS_IGNORE);
            heard[count].from = from, heard[count++].tag = status->MPI_TAG;
        }
        if (more && heard[i].from == from && heard[i].sum == sum) {
            heard[i] = heard[--count];
            return;
        }
    }
    for (i = 0; !more && i < count; i++)
        if (heard[i].from == from && heard[i].tag == status->MPI_TAG)
            spoilt("a message", "arrived with other bytes than were sent");
}

static int await_arrival(int err, void *data, MPI_Datatype type, MPI_Comm comm, MPI_Request *request)
{
    if (!err && CHECKS && arriving < 4096 && !PMPI_Type_dup(type, &type))
        arrivals[arriving++] = (struct arrival) { *request, data, type, comm };
    return err;
}

int MPI_Irecv(void *data, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Request *request)
{
    return await_arrival(REAL(MPI_Irecv)(data, count, type, from, tag, comm, request), data, type, comm, request);
}

static MPI_Comm probed;
int MPI_Mprobe(int from, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status) { return REAL(MPI_Mprobe)(from, tag, probed = comm, message, status); }
int MPI_Imrecv(void *data, int count, MPI_Datatype type, MPI_Message *message, MPI_Request *request)
{
    return await_arrival(REAL(MPI_Imrecv)(data, count, type, message, request), data, type, probed, request);
}

int MPI_Recv(void *data, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Status *status)
{
    MPI_Status own, *seen = status == MPI_STATUS_IGNORE ? &own : status;
    int err = REAL(MPI_Recv)(data, count, type, from, tag, comm, seen);
    if (!err && CHECKS)
        arrived((struct arrival) { MPI_REQUEST_NULL, data, type, comm }, seen);
    return err;
}

/* Both libraries end their receives here. */
int MPI_Waitall(int count, MPI_Request *requests, MPI_Status *statuses)
{
    if (arriving == 0)
        return REAL(MPI_Waitall)(count, requests, statuses);
    MPI_Request *before = memcpy(allocate(count, sizeof *before), requests, count * sizeof *before);
    MPI_Status *own = allocate(count, sizeof *own), *seen = statuses == MPI_STATUSES_IGNORE ? own : statuses;
    int i, j, err = REAL(MPI_Waitall)(count, requests, seen);
    for (i = 0; i < count; i++)
        for (j = arriving - 1; j >= 0; j--)
            if (arrivals[j].request == before[i]) {
                if (!err)
                    arrived(arrivals[j], &seen[i]);
                arrivals[j] = arrivals[--arriving];
                break;
            }
    free(before), free(own);
    return err;
}
