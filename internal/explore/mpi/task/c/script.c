/* Makes the calls of a generated program, one for each request. library.go is the other side.
 * It follows helper.h, datatype.h and trap.c, and does just what a reproducer would. */

enum { BEGIN, FINISH, FETCH, OPEN, CLOSE, SET_VIEW, SET_INFO, READ, WRITE, WAIT, END, COUNT, SEEK, SEEK_SHARED, GET_POSITION,
       GET_POSITION_SHARED, GET_BYTE_OFFSET, GET_SIZE, GET_VIEW, SET_SIZE, PREALLOCATE, SET_ATOMICITY, SYNC, BARRIER };
enum { EXPLICIT, INDIVIDUAL, SHARED };
enum { BLOCKING, NONBLOCKING, SPLIT };
enum { WAIT_EACH, WAIT_ALL, TEST_EACH };
enum { PERIOD = 251, POISON = 0xFD, MAX_RANKS = 1024, MAX_STEPS = 64 };

static struct { int64_t external32, large_calls, large_types, free_early; } options;
static MPI_Comm comm;
static MPI_File file;
static char path[4096];
static MPI_Datatype kept[2 * MAX_STEPS];
static int kept_count, planted, told;

static struct slot {
    unsigned char *memory;
    void *address;
    MPI_Datatype type;
    MPI_Request request;
    MPI_Status status;
} slots[MAX_STEPS];

/* Without this, most libraries would leave it to the launcher to say that a process has died. */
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

static void prepare_for_crashes(void)
{
    const int signals[] = { SIGSEGV, SIGBUS, SIGFPE, SIGABRT };
    void *frame;
    int i;
    backtrace(&frame, 1); /* its first call allocates, which a broken heap would not survive */
    for (i = 0; i < 4; i++)
        signal(signals[i], on_signal);
}

/* The program's ranks are the first so many of the job's. */
static int begin(const int64_t *args)
{
    static MPI_Comm made[2][MAX_RANKS + 1];
    static char known[2][MAX_RANKS + 1];
    int64_t members[MAX_RANKS], ranks = args[0], reversed = args[1];
    int i, err = MPI_SUCCESS;
    memcpy(&options, args + 2, sizeof options);
    if (!known[reversed][ranks]++) {
        prepare_for_crashes();
        for (i = 0; i < ranks; i++)
            members[i] = reversed ? ranks - 1 - i : i;
        err = communicator(members, ranks, &made[reversed][ranks]);
    }
    known[reversed][ranks] = 1;
    comm = made[reversed][ranks];
    file = MPI_FILE_NULL;
    trap_sprung = planted = told = 0;
    return err;
}

static void end_program(void)
{
    int i;
    while (kept_count > 0)
        free_type(&kept[--kept_count]);
    for (i = 0; i < MAX_STEPS; i++)
        free(slots[i].memory);
    memset(slots, 0, sizeof slots);
}

static void release(MPI_Datatype type)
{
    if (options.free_early)
        free_type(&type);
    else
        kept[kept_count++] = type;
}

/* With an address, the type is moved there, for use with MPI_BOTTOM. */
static int committed_type(const int64_t **words, void *at, MPI_Datatype *type)
{
    int one = 1, derived = **words >= CONTIGUOUS || at, err = build_type(words, options.large_types, type);
    MPI_Datatype old = *type;
    MPI_Aint address;
    if (at && !err) {
        MPI_Get_address(at, &address);
        err = MPI_Type_create_hindexed(1, &one, &address, old, type);
        free_type(&old);
    }
    return err || !derived ? err : MPI_Type_commit(type);
}

static int with_hints(int op, const int64_t *args, const char *texts)
{
    const int modes[] = { MPI_MODE_RDONLY, MPI_MODE_WRONLY, MPI_MODE_RDWR, MPI_MODE_CREATE, MPI_MODE_EXCL,
                          MPI_MODE_DELETE_ON_CLOSE, MPI_MODE_UNIQUE_OPEN, MPI_MODE_SEQUENTIAL, MPI_MODE_APPEND };
    const char *hints = op == OPEN ? next_text(next_text(texts)) : texts;
    const int64_t *words = args + 2;
    MPI_Info info = *hints || op == SET_INFO ? info_of(hints) : MPI_INFO_NULL;
    MPI_Datatype etype = MPI_BYTE, filetype = MPI_BYTE;
    int i, err, mode = 0;
    if (op == OPEN) { /* the texts begin with the path, and the name that MPI gets for it */
        for (i = 0; i < 9; i++)
            mode |= args[0] >> i & 1 ? modes[i] : 0;
        strncpy(path, texts, sizeof path - 1);
        if ((err = MPI_File_open(comm, next_text(texts), mode, info, &file)))
            file = MPI_FILE_NULL;
    } else if (op == SET_INFO) {
        err = MPI_File_set_info(file, info);
    } else {
        if (!(err = committed_type(&words, NULL, &etype)) && !(err = committed_type(&words, NULL, &filetype)))
            err = MPI_File_set_view(file, args[1] ? MPI_DISPLACEMENT_CURRENT : args[0], etype, filetype, options.external32 ? "external32" : "native", info);
        release(etype);
        release(filetype);
    }
    if (info != MPI_INFO_NULL)
        MPI_Info_free(&info);
    return err;
}

static unsigned char *filled(int64_t length, int64_t from)
{
    unsigned char *memory = malloc(length);
    int64_t i, step;
    need(memory != NULL, "allocating memory");
    if (length > 4 << 20)
        madvise(memory + -(uintptr_t) memory % 4096, length - 4096, MADV_HUGEPAGE);
    for (i = 0; i < length && i < PERIOD; i++)
        memory[i] = from < 0 ? POISON : 1 + (from + i) % PERIOD;
    for (; i < length; i += step)
        memcpy(memory + i, memory, step = i < length - i ? i : length - i);
    return memory;
}

struct transfer { int64_t slot, pointer, collective, timing, offset, count, bottom, first, length, from, planted, fail_after; };

#define DATA s->address, t->count, s->type
#define ROUTINES(verb) \
    switch (t->pointer * 100 + t->collective * 10 + t->timing) { \
    case 0: return SIZED(MPI_File_##verb##_at, file, t->offset, DATA, &s->status); \
    case 1: return SIZED(MPI_File_i##verb##_at, file, t->offset, DATA, &s->request); \
    case 10: return SIZED(MPI_File_##verb##_at_all, file, t->offset, DATA, &s->status); \
    case 11: return SINCE_3_1(SIZED(MPI_File_i##verb##_at_all, file, t->offset, DATA, &s->request)); \
    case 12: return SIZED(MPI_File_##verb##_at_all_begin, file, t->offset, DATA); \
    case 100: return SIZED(MPI_File_##verb, file, DATA, &s->status); \
    case 101: return SIZED(MPI_File_i##verb, file, DATA, &s->request); \
    case 110: return SIZED(MPI_File_##verb##_all, file, DATA, &s->status); \
    case 111: return SINCE_3_1(SIZED(MPI_File_i##verb##_all, file, DATA, &s->request)); \
    case 112: return SIZED(MPI_File_##verb##_all_begin, file, DATA); \
    case 200: return SIZED(MPI_File_##verb##_shared, file, DATA, &s->status); \
    case 201: return SIZED(MPI_File_i##verb##_shared, file, DATA, &s->request); \
    case 210: return SIZED(MPI_File_##verb##_ordered, file, DATA, &s->status); \
    default: return SIZED(MPI_File_##verb##_ordered_begin, file, DATA); \
    }
#if MPI_VERSION > 3 || MPI_SUBVERSION >= 1
#define SINCE_3_1(call) call
#else
#define SINCE_3_1(call) MPI_ERR_UNSUPPORTED_OPERATION
#endif

/* The three digits of each case are the pointer, whether the call is collective, and its timing. */
static int start_read(const struct transfer *t, struct slot *s, int large) { ROUTINES(read) }
static int start_write(const struct transfer *t, struct slot *s, int large) { ROUTINES(write) }

static int transfer(int op, const int64_t *args)
{
    const struct transfer *t = (const struct transfer *) args;
    const int64_t *words = (const int64_t *) (t + 1);
    struct slot *s = &slots[t->slot];
    int err;
    s->memory = filled(t->length, t->from);
    s->address = t->bottom ? MPI_BOTTOM : s->memory - t->first;
    s->request = MPI_REQUEST_NULL;
    memset(&s->status, 0x55, sizeof s->status); /* so that a status which is never set shows */
    err = committed_type(&words, t->bottom ? s->memory - t->first : NULL, &s->type);
    planted = t->planted;
    if (t->fail_after >= 0)
        trapped_file = path, calls_to_pass = t->fail_after;
    if (!err && file != MPI_FILE_NULL && (err = (op == READ ? start_read : start_write)(t, s, options.large_calls)))
        s->request = MPI_REQUEST_NULL;
    release(s->type);
    return err;
}

static int end_split(struct slot *s, int pointer, int writes)
{
    switch (pointer) {
    case EXPLICIT: return writes ? MPI_File_write_at_all_end(file, s->address, &s->status) : MPI_File_read_at_all_end(file, s->address, &s->status);
    case INDIVIDUAL: return writes ? MPI_File_write_all_end(file, s->address, &s->status) : MPI_File_read_all_end(file, s->address, &s->status);
    default: return writes ? MPI_File_write_ordered_end(file, s->address, &s->status) : MPI_File_read_ordered_end(file, s->address, &s->status);
    }
}

static int complete(int how, const int64_t *which, int count)
{
    MPI_Request requests[MAX_STEPS];
    MPI_Status statuses[MAX_STEPS];
    int i, done, err = MPI_SUCCESS;
    for (i = 0; i < count; i++)
        requests[i] = slots[which[i]].request, statuses[i] = slots[which[i]].status;
    if (how == WAIT_ALL)
        err = MPI_Waitall(count, requests, statuses);
    for (i = 0; i < count; i++) {
        if (how == WAIT_EACH && !err)
            err = MPI_Wait(&requests[i], &statuses[i]);
        while (how == TEST_EACH && !err && !(err = MPI_Test(&requests[i], &done, &statuses[i])) && !done)
            usleep(20);
        slots[which[i]].status = statuses[i];
    }
    return err;
}

static int count_of(struct slot *s, int elements)
{
    int err, count = 0, large = options.large_calls;
    MPI_Count large_count = 0;
    if (elements)
        err = MPI_Get_elements_x(&s->status, s->type, &large_count);
    else
        err = EITHER(MPI_Get_count, (&s->status, s->type, &count), (&s->status, s->type, &large_count));
    reply.value = elements || large ? large_count : count;
    return err;
}

static int query(int op, MPI_Offset position)
{
    char representation[MPI_MAX_DATAREP_STRING];
    MPI_Datatype etype, filetype;
    MPI_Offset answer = -1;
    int err = op == GET_POSITION ? MPI_File_get_position(file, &answer)
        : op == GET_POSITION_SHARED ? MPI_File_get_position_shared(file, &answer)
        : op == GET_BYTE_OFFSET ? MPI_File_get_byte_offset(file, position, &answer)
        : op == GET_SIZE ? MPI_File_get_size(file, &answer)
        : MPI_File_get_view(file, &answer, &etype, &filetype, representation);
    reply.value = answer;
    return err;
}

static int on_file(int op, const int64_t *args, int64_t count, const char *texts)
{
    const int whence[] = { MPI_SEEK_SET, MPI_SEEK_CUR, MPI_SEEK_END };
    int err;
    switch (op) {
    case SET_VIEW: case SET_INFO: return with_hints(op, args, texts);
    case WAIT: return complete(args[0], args + 1, count - 1);
    case END: return end_split(&slots[args[0]], args[1], args[2]);
    case SEEK: return MPI_File_seek(file, args[0], whence[args[1]]);
    case SEEK_SHARED: return MPI_File_seek_shared(file, args[0], whence[args[1]]);
    case SET_SIZE: return MPI_File_set_size(file, args[0]);
    case PREALLOCATE: return MPI_File_preallocate(file, args[0]);
    case SET_ATOMICITY: return MPI_File_set_atomicity(file, args[0]);
    case SYNC: return MPI_File_sync(file);
    case CLOSE:
        /* MPI promises nothing once it has returned an error, so after a planted one the file stays open. */
        if (args[0])
            MPI_Allreduce(MPI_IN_PLACE, &told, 1, MPI_INT, MPI_MAX, comm);
        err = told ? MPI_SUCCESS : MPI_File_close(&file);
        file = MPI_FILE_NULL;
        trapped_file = NULL;
        reply.value = trap_sprung;
        return err;
    default: return query(op, args[0]);
    }
}

static void obey(int op, const int64_t *args, int64_t count, const char *texts)
{
    switch (op) {
    case BEGIN: check(begin(args)); reply.value = MPI_VERSION; break;
    case FINISH: end_program(); break;
    case FETCH: transmit(slots[args[0]].memory + args[1], args[2]); break;
    case OPEN: check(with_hints(op, args, texts)); break;
    case READ: case WRITE: check(transfer(op, args)); break;
    case COUNT: check(count_of(&slots[args[0]], args[1])); break;
    case BARRIER: check(MPI_Barrier(comm)); break;
    default:
        if (file != MPI_FILE_NULL) /* else the open has failed, and has said so */
            check(on_file(op, args, count, texts));
    }
    told |= planted && reply.failed;
}
