/* The helper that makes MPI-IO calls, for the MPI engine and for generated programs. It is compiled
 * after helper.h, datatype.h and trap.c, and request.go is its other side. */
#include <limits.h>

enum { WAIT_EACH, WAIT_ALL, TEST_EACH };
enum { COUNT_TYPES, COUNT_ELEMENTS, COUNT_BYTES };
enum { PERIOD = 251, POISON = 0xFD, RECEIVED = -2, UNFILLED = -3 };

/* A datatype is freed when its view or transfer has gone, as in HDF5; at once; or only by release(). */
enum { WHEN_REPLACED, AT_ONCE, WHEN_RELEASED };
static struct { int64_t external32, large_calls, large_types, free_types; } options;

/* The rank numbers the communicators, the files and the transfers. */
enum { MOST = 4096 };
static MPI_Comm comms[MOST];
static struct file { MPI_File handle; MPI_Datatype types[2]; } files[MOST];
static struct transfer { unsigned char *memory; int64_t tiled; void *address; MPI_Datatype type; MPI_Request request; MPI_Status status; } transfers[MOST];

static MPI_Datatype kept[MOST];
static int kept_count, planted, error_returned;

/* Begins a generated program. */
static void begin(const int64_t *args)
{
    report_signals();
    memcpy(&options, args, sizeof options);
    files[0].handle = MPI_FILE_NULL;
    trap_sprung = planted = error_returned = 0;
    reply.value = MPI_VERSION;
}

/* Ends the use of a type in a call. The result is what remains for its holder to free. */
static MPI_Datatype used(MPI_Datatype type)
{
    if (options.free_types == WHEN_REPLACED)
        return type;
    if (options.free_types == AT_ONCE)
        free_type(&type);
    else
        kept[kept_count++] = type;
    return MPI_BYTE;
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

/* The texts are the path, and then keys and values. The bits of the mode are in the order of this list. */
static int open_file(struct file *file, MPI_Comm comm, int bits, const char *texts)
{
    const int modes[] = { MPI_MODE_RDONLY, MPI_MODE_WRONLY, MPI_MODE_RDWR, MPI_MODE_CREATE, MPI_MODE_EXCL,
                          MPI_MODE_DELETE_ON_CLOSE, MPI_MODE_UNIQUE_OPEN, MPI_MODE_SEQUENTIAL, MPI_MODE_APPEND };
    MPI_Info info = *next_text(texts) ? info_of(next_text(texts)) : MPI_INFO_NULL;
    int i, err, mode = 0;
    for (i = 0; i < 9; i++)
        mode |= bits >> i & 1 ? modes[i] : 0;
    file->types[0] = file->types[1] = MPI_BYTE;
    if ((err = MPI_File_open(comm, texts, mode, info, &file->handle)))
        file->handle = MPI_FILE_NULL;
    if (info != MPI_INFO_NULL)
        MPI_Info_free(&info);
    return err;
}

/* The arguments are the displacement, whether it is the current one, the elementary type and the file type. */
static int set_view(struct file *file, const int64_t *args, MPI_Info info)
{
    MPI_Datatype types[2] = { MPI_BYTE, MPI_BYTE };
    const int64_t *words = args + 2;
    int i, err;
    if (!check(committed_type(&words, NULL, &types[0]))) /* the other ranks wait, so the view is set even after an error */
        check(committed_type(&words, NULL, &types[1]));
    err = MPI_File_set_view(file->handle, args[1] ? MPI_DISPLACEMENT_CURRENT : args[0], types[0], types[1], options.external32 ? "external32" : "native", info);
    for (i = 0; i < 2; i++) {
        free_type(&file->types[i]);
        file->types[i] = used(types[i]);
    }
    return err;
}

static int with_hints(int sets_info, struct file *file, const int64_t *args, const char *texts)
{
    MPI_Info info = *texts || sets_info ? info_of(texts) : MPI_INFO_NULL;
    int err = sets_info ? MPI_File_set_info(file->handle, info) : set_view(file, args, info);
    if (info != MPI_INFO_NULL)
        MPI_Info_free(&info);
    return err;
}

static int say_info(MPI_File file)
{
    char key[MPI_MAX_INFO_KEY + 1], value[MPI_MAX_INFO_VAL + 1];
    MPI_Info info;
    int i, keys, found, err = MPI_File_get_info(file, &info);
    if (err)
        return err;
    MPI_Info_get_nkeys(info, &keys);
    for (i = 0; i < keys; i++) {
        MPI_Info_get_nthkey(info, i, key);
        MPI_Info_get(info, key, MPI_MAX_INFO_VAL - 1, value, &found);
        say(key);
        say(found ? value : "");
    }
    return MPI_Info_free(&info);
}

/* A buffer's bytes are received, are left unfilled, are all POISON, or count on from a number. MPI is given the address "first" bytes before it. */
struct buffer { int64_t length, first, from, bottom; };

static void fill(unsigned char *memory, int64_t length, int64_t from)
{
    int64_t i, step;
    for (i = 0; i < length && i < PERIOD; i++)
        memory[i] = from < 0 ? POISON : 1 + (from + i) % PERIOD;
    for (; i < length; i += step)
        memcpy(memory + i, memory, step = i < length - i ? i : length - i);
}

/* A long buffer to write from is one tile of memory, mapped again and again. */
enum { TILE = PERIOD << 16 };
static unsigned char *tiled(int64_t length, int64_t from)
{
    unsigned char *memory = mmap(NULL, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0), *tile;
    int fd = syscall(SYS_memfd_create, "tile", 0);
    int64_t at;
    need(memory != MAP_FAILED && fd >= 0 && !ftruncate(fd, TILE) && (tile = mmap(NULL, TILE, PROT_WRITE, MAP_SHARED, fd, 0)) != MAP_FAILED, "allocating memory");
    fill(tile, TILE, from);
    munmap(tile, TILE);
    for (at = 0; at < length; at += TILE)
        need(mmap(memory + at, length - at < TILE ? length - at : TILE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, fd, 0) != MAP_FAILED, "allocating memory");
    close(fd);
    return memory;
}

static void drop_buffer(struct transfer *t)
{
    if (t->tiled)
        munmap(t->memory, t->tiled);
    else
        free(t->memory);
    t->memory = NULL, t->tiled = 0;
}

static int load(struct transfer *t, const struct buffer *b)
{
    const int64_t *words = (const int64_t *) (b + 1);
    drop_buffer(t);
    if (b->from >= 0 && b->length > 16 * TILE)
        t->memory = tiled(t->tiled = b->length, b->from);
    else
        need((t->memory = malloc(b->length + 1)) != NULL, "allocating memory");
    if (b->length > 4 << 20 && b->from != UNFILLED && !t->tiled)
        madvise(t->memory + -(uintptr_t) t->memory % 4096, b->length - 4096, MADV_HUGEPAGE);
    if (b->from == RECEIVED)
        receive(t->memory, b->length);
    else if (b->from != UNFILLED && !t->tiled)
        fill(t->memory, b->length, b->from);
    t->address = b->bottom ? MPI_BOTTOM : t->memory - b->first;
    t->request = MPI_REQUEST_NULL;
    memset(&t->status, 0x55, sizeof t->status); /* so that a status which is never set shows */
    return committed_type(&words, b->bottom ? t->memory - b->first : NULL, &t->type);
}

static int lacking(const char *text)
{
    fail(text, ENOSYS);
    return MPI_SUCCESS;
}

#define CALL(routine, ...) if (!strcmp(name, #routine)) return SIZED(routine, file, __VA_ARGS__)
#define BOTH(prefix, suffix, ...) CALL(MPI_File_##prefix##read##suffix, __VA_ARGS__); CALL(MPI_File_##prefix##write##suffix, __VA_ARGS__)
#define DATA t->address, count, t->type

static int start_routine(const char *name, MPI_File file, MPI_Offset at, MPI_Count count, struct transfer *t)
{
    int large = options.large_calls || count > INT_MAX;
    if (large && MPI_VERSION < 4)
        return lacking("the library has no routines for large counts, which came with MPI 4.0");
    BOTH(, , DATA, &t->status);
    BOTH(, _all, DATA, &t->status);
    BOTH(, _shared, DATA, &t->status);
    BOTH(, _ordered, DATA, &t->status);
    BOTH(, _at, at, DATA, &t->status);
    BOTH(, _at_all, at, DATA, &t->status);
    BOTH(, _all_begin, DATA);
    BOTH(, _ordered_begin, DATA);
    BOTH(, _at_all_begin, at, DATA);
    BOTH(i, , DATA, &t->request);
    BOTH(i, _shared, DATA, &t->request);
    BOTH(i, _at, at, DATA, &t->request);
#if MPI_VERSION > 3 || MPI_SUBVERSION > 0
    BOTH(i, _all, DATA, &t->request);
    BOTH(i, _at_all, at, DATA, &t->request);
#endif
    return lacking("the library has no non-blocking collective routines, which came with MPI 3.1");
}

static int start_transfer(const char *name, MPI_File file, const int64_t *args)
{
    struct transfer *t = &transfers[args[0]];
    int err = file == MPI_FILE_NULL ? MPI_SUCCESS : start_routine(name, file, args[1], args[2], t);
    if (err)
        t->request = MPI_REQUEST_NULL;
    used(t->type);
    return err;
}

#define ENDS(routine) if (!strcmp(name, #routine)) return routine(file, t->address, &t->status)

static int end_split(const char *name, MPI_File file, struct transfer *t)
{
    ENDS(MPI_File_read_all_end);
    ENDS(MPI_File_write_all_end);
    ENDS(MPI_File_read_at_all_end);
    ENDS(MPI_File_write_at_all_end);
    ENDS(MPI_File_read_ordered_end);
    return MPI_File_write_ordered_end(file, t->address, &t->status);
}

static int complete(int how, const int64_t *which, int count)
{
    MPI_Request requests[count + 1];
    MPI_Status statuses[count + 1];
    int i, done, err = MPI_SUCCESS;
    for (i = 0; i < count; i++)
        requests[i] = transfers[which[i]].request, statuses[i] = transfers[which[i]].status;
    if (how == WAIT_ALL)
        err = MPI_Waitall(count, requests, statuses);
    for (i = 0; i < count; i++) {
        if (how == WAIT_EACH && !err)
            err = MPI_Wait(&requests[i], &statuses[i]);
        while (how == TEST_EACH && !err && !(err = MPI_Test(&requests[i], &done, &statuses[i])) && !done)
            usleep(20);
        transfers[which[i]].status = statuses[i];
    }
    return err;
}

static int count_of(struct transfer *t, int what)
{
    int err, count = 0, large = options.large_calls, ints, places, types, combiner = MPI_COMBINER_DUP;
    MPI_Count large_count = 0, size = 1;
    if (what == COUNT_BYTES)
        MPI_Type_get_envelope(t->type, &ints, &places, &types, &combiner);
    if (combiner == MPI_COMBINER_NAMED) /* the engine makes every other type of bytes */
        MPI_Type_size_x(t->type, &size);
    if (what == COUNT_TYPES)
        err = EITHER(MPI_Get_count, (&t->status, t->type, &count), (&t->status, t->type, &large_count));
    else
        err = MPI_Get_elements_x(&t->status, t->type, &large_count);
    reply.value = what != COUNT_TYPES || large ? large_count * size : count;
    return err;
}

/* Frees the types that were kept, and the buffers of so many transfers from t on. */
static void release(struct transfer *t, int count)
{
    while (kept_count > 0)
        free_type(&kept[--kept_count]);
    for (; count-- > 0; t++) {
        if (t->memory && options.free_types == WHEN_REPLACED)
            free_type(&t->type);
        drop_buffer(t);
    }
}

/* The copies of the descriptors that were swapped, or 0. They lie above those that are searched. */
enum { SEARCHED = 512 };
static int saved[SEARCHED];

/* Puts a sealed file in memory, which refuses writes, or a folder, which refuses reads, in the place of
 * each descriptor of the path. Both can be locked, which matters as ROMIO aborts if a lock fails. */
static void inject_errors(const char *path, int writes)
{
    enum { ALLOW_SEALING = 2, ADD_SEALS = 1033, SEAL_WRITE = 8 }; /* older C libraries have no names for these */
    struct stat file, found;
    int fd, failing = writes ? syscall(SYS_memfd_create, "failing", ALLOW_SEALING) : open("/proc/self", O_RDONLY);
    need(failing >= 0 && !(writes && fcntl(failing, ADD_SEALS, SEAL_WRITE)) && !stat(path, &file), "making a descriptor that fails");
    for (fd = 0; fd < SEARCHED; fd++)
        if (!fstat(fd, &found) && found.st_dev == file.st_dev && found.st_ino == file.st_ino)
            need((saved[fd] = fcntl(fd, F_DUPFD, SEARCHED)) > 0 && dup2(failing, fd) == fd, "swapping a descriptor");
    close(failing);
}

static void stop_errors(void)
{
    int fd;
    for (fd = 0; fd < SEARCHED; saved[fd++] = 0)
        need(!saved[fd] || (dup2(saved[fd], fd) == fd && !close(saved[fd])), "restoring a descriptor");
}

/* Has this rank's calls on the path fail after so many, unless that is -1. */
static void plant(const char *path, int64_t after)
{
    static char copy[PATH_MAX];
    planted = 1;
    if (after >= 0)
        trapped_file = strncpy(copy, path, sizeof copy - 1), calls_to_pass = after;
}

/* MPI promises nothing once it has returned an error, so after a planted one the file stays open. */
static int close_file(MPI_File *file, int after_planting, MPI_Comm comm)
{
    int err;
    if (after_planting)
        MPI_Allreduce(MPI_IN_PLACE, &error_returned, 1, MPI_INT, MPI_MAX, comm);
    err = error_returned ? MPI_SUCCESS : MPI_File_close(file);
    *file = MPI_FILE_NULL;
    trapped_file = NULL;
    reply.value = trap_sprung;
    return err;
}

#define QUERY(routine, ...) if (asks(#routine)) return routine(file, __VA_ARGS__)

static int query(MPI_File file, MPI_Offset position, MPI_Offset *answer)
{
    char representation[MPI_MAX_DATAREP_STRING];
    MPI_Datatype etype, filetype;
    QUERY(MPI_File_get_position, answer);
    QUERY(MPI_File_get_position_shared, answer);
    QUERY(MPI_File_get_byte_offset, position, answer);
    QUERY(MPI_File_get_size, answer);
    QUERY(MPI_File_get_view, answer, &etype, &filetype, representation);
    errno = ENOSYS, need(0, request_name);
    return MPI_ERR_OTHER;
}

static int on_open_file(struct file *file, const int64_t *args, int64_t count, const char *texts)
{
    const int whence[] = { MPI_SEEK_SET, MPI_SEEK_CUR, MPI_SEEK_END };
    MPI_Offset answer = -1;
    int err;
    if (asks("MPI_File_close")) return close_file(&file->handle, args[0], comms[count > 1 ? args[1] : 0]);
    if (asks("MPI_File_get_info")) return say_info(file->handle);
    if (asks("MPI_File_set_info") || asks("MPI_File_set_view")) return with_hints(asks("MPI_File_set_info"), file, args, texts);
    if (asks("MPI_Wait")) return complete(args[0], args + 1, count - 1);
    if (asks("the end of a routine")) return end_split(texts, file->handle, &transfers[args[0]]);
    if (asks("MPI_File_seek")) return MPI_File_seek(file->handle, args[0], whence[args[1]]);
    if (asks("MPI_File_seek_shared")) return MPI_File_seek_shared(file->handle, args[0], whence[args[1]]);
    if (asks("MPI_File_set_size")) return MPI_File_set_size(file->handle, args[0]);
    if (asks("MPI_File_preallocate")) return MPI_File_preallocate(file->handle, args[0]);
    if (asks("MPI_File_set_atomicity")) return MPI_File_set_atomicity(file->handle, args[0]);
    if (asks("MPI_File_sync")) return MPI_File_sync(file->handle);
    err = query(file->handle, args[0], &answer);
    reply.value = answer;
    return err;
}

/* The first argument is a file's number. */
static void handle_request(const int64_t *args, int64_t count, const char *texts)
{
    struct file *file = &files[*args++];
    if (asks("beginning a program")) begin(args);
    else if (asks("MPI_Type_free")) release(&transfers[count > 2 ? args[1] : 0], args[0]);
    else if (asks("MPI_Comm_create_group")) check(communicator(args + 1, count - 2, &comms[args[0]]));
    else if (asks("MPI_Barrier")) check(MPI_Barrier(comms[args[0]]));
    else if (asks("copying to the helper")) check(load(&transfers[args[0]], (const struct buffer *) (args + 1)));
    else if (asks("filling a part of a buffer")) fill(transfers[args[0]].memory + args[1], args[2], args[3]);
    else if (asks("copying from the helper")) transmit(transfers[args[0]].memory + args[1], args[2]);
    else if (asks("planting an error")) plant(texts, args[0]);
    else if (asks("injecting errors")) inject_errors(texts, args[0]);
    else if (asks("ending the injected errors")) stop_errors();
    else if (asks("MPI_File_open")) check(open_file(file, comms[args[0]], args[1], texts));
    else if (asks("a routine")) check(start_transfer(texts, file->handle, args));
    else if (asks("MPI_Get_elements_x")) check(count_of(&transfers[args[0]], args[1]));
    else if (file->handle != MPI_FILE_NULL) /* else the open has failed, and has said so */
        check(on_open_file(file, args, count - 1, texts));
    error_returned |= planted && reply.failed;
}
