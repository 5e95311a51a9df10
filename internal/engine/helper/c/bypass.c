/* Is appended to a helper under --mpi-io none. It replaces the MPI-IO routines that HDF5 and PnetCDF call
 * with plain pread and pwrite, one for each piece. What goes wrong both with and without
 * it is their doing. What goes wrong only without it is the MPI library's.
 *
 * It refuses what the MPI standard forbids, so that the library is not blamed for that.
 *
 * With PFSTEST_INTERNAL_AUDIT=io, the library's own routines move the data after all, and pread checks each piece. */
#include <malloc.h>
#include <sys/stat.h>

static int auditing(const char *what) { return getenv("PFSTEST_INTERNAL_AUDIT") && !strcmp(getenv("PFSTEST_INTERNAL_AUDIT"), what); }
#define AUDITS auditing("io")
#define REAL(routine) (dlsym(RTLD_NEXT, #routine) ? (__typeof__(routine) *) dlsym(RTLD_NEXT, #routine) : P##routine) /* or it is linked statically */
enum { READS, WRITES, COMPARES }; /* the last is added to one of the others */

/* The bytes that a datatype selects, in its order. */
struct pieces {
    struct piece { MPI_Aint offset, length; } *at;
    size_t count, room;
    MPI_Aint extent;
};

struct file {
    int fd, writable;
    MPI_Comm comm;
    MPI_File real; /* in an audit */
    MPI_Offset displacement;
    struct pieces view;
};

static int dense(const struct pieces *p) { return p->count == 1 && p->at->length == p->extent; }

static void add_piece(struct pieces *to, MPI_Aint offset, MPI_Aint length)
{
    struct piece *last = to->count ? &to->at[to->count - 1] : NULL;
    if (length == 0)
        return;
    if (last && last->offset + last->length == offset) {
        last->length += length;
        return;
    }
    if (to->count == to->room)
        need((to->at = realloc(to->at, (to->room = 2 * to->room + 1) * sizeof *to->at)) != NULL, "allocating memory");
    to->at[to->count++] = (struct piece) { offset, length };
}

static void add_copies(struct pieces *to, const struct pieces *inner, MPI_Aint offset, MPI_Aint copies)
{
    size_t i;
    if (dense(inner))
        add_piece(to, offset + inner->at->offset, copies * inner->extent);
    for (; !dense(inner) && copies > 0; copies--, offset += inner->extent)
        for (i = 0; i < inner->count; i++)
            add_piece(to, offset + inner->at[i].offset, inner->at[i].length);
}

/* Returns how a type was made, and its figures in the order of the constructor's arguments. */
static int decode(MPI_Datatype type, MPI_Count **figures, MPI_Datatype **types, int *type_count)
{
    int how, *ints;
    MPI_Count i, n = 0, int_count, place_count, large_count = 0, *large;
    MPI_Aint *places;
#if MPI_VERSION >= 4
    MPI_Type_get_envelope_c(type, &int_count, &place_count, &large_count, &i, &how);
    *type_count = i;
#else
    int few[2];
    MPI_Type_get_envelope(type, few, few + 1, type_count, &how);
    int_count = few[0], place_count = few[1];
#endif
    if (how == MPI_COMBINER_NAMED || !figures)
        return how;
    ints = allocate(int_count, sizeof *ints), places = allocate(place_count, sizeof *places), large = allocate(large_count, sizeof *large);
    *types = allocate(*type_count, sizeof **types), *figures = allocate(int_count + place_count + large_count, sizeof **figures);
#if MPI_VERSION >= 4
    MPI_Type_get_contents_c(type, int_count, place_count, large_count, *type_count, ints, places, large, *types);
#else
    MPI_Type_get_contents(type, int_count, place_count, *type_count, ints, places, *types);
#endif
    for (i = 0; i < (large_count && int_count ? 1 : int_count); i++) /* of a large subarray, the order is left out */
        (*figures)[n++] = ints[i];
    for (i = 0; i < place_count + large_count; i++)
        (*figures)[n++] = i < place_count ? places[i] : large[i - place_count];
    free(ints), free(places), free(large);
    return how;
}

/* The sizes are followed by the subsizes and the starts, in C's order. */
static void add_subarray(struct pieces *to, const struct pieces *inner, int dims, int dim, const MPI_Count *sizes, MPI_Aint index)
{
    MPI_Count i, count = sizes[dims + dim];
    index = index * sizes[dim] + sizes[2 * dims + dim];
    if (dim == dims - 1)
        add_copies(to, inner, index * inner->extent, count);
    for (i = 0; dim < dims - 1 && i < count; i++)
        add_subarray(to, inner, dims, dim + 1, sizes, index + i);
}

/* Knows the constructors that HDF5 and PnetCDF use. */
static struct pieces flatten(MPI_Datatype type)
{
    struct pieces all = { 0 }, inner = { 0 };
    MPI_Count i, *f;
    MPI_Aint lower;
    MPI_Datatype *types;
    int type_count, unused, how = decode(type, &f, &types, &type_count);
    MPI_Type_get_extent(type, &lower, &all.extent);
    if (how == MPI_COMBINER_NAMED) {
        add_piece(&all, 0, all.extent);
        return all;
    }
    int single = how == MPI_COMBINER_DUP || how == MPI_COMBINER_RESIZED || how == MPI_COMBINER_CONTIGUOUS || how == MPI_COMBINER_SUBARRAY;
    for (i = 0; i < (single ? 1 : f[0]); i++) {
        if (i < type_count) {
            free(inner.at);
            inner = flatten(types[i]);
        }
        switch (how) {
        case MPI_COMBINER_DUP: case MPI_COMBINER_RESIZED: add_copies(&all, &inner, 0, 1); break;
        case MPI_COMBINER_CONTIGUOUS: add_copies(&all, &inner, 0, f[0]); break;
        case MPI_COMBINER_VECTOR: add_copies(&all, &inner, i * f[2] * inner.extent, f[1]); break;
        case MPI_COMBINER_HVECTOR: add_copies(&all, &inner, i * f[2], f[1]); break;
        case MPI_COMBINER_HINDEXED_BLOCK: add_copies(&all, &inner, f[2 + i], f[1]); break;
        case MPI_COMBINER_HINDEXED: case MPI_COMBINER_STRUCT: add_copies(&all, &inner, f[1 + f[0] + i], f[1 + i]); break;
        case MPI_COMBINER_SUBARRAY: add_subarray(&all, &inner, f[0], 0, f + 1, 0); break;
        default: errno = ENOSYS, need(0, "decoding a datatype for --mpi-io none");
        }
    }
    for (i = 0; i < type_count; i++)
        if (decode(types[i], NULL, NULL, &unused) != MPI_COMBINER_NAMED)
            MPI_Type_free(&types[i]);
    free(inner.at), free(f), free(types);
    return all;
}

/* The pieces come from the library's account of each datatype, so that must be true. The first figures of the constructor are followed by up to three lists. */
static int as_asked(int err, MPI_Datatype type, int combiner, const MPI_Aint *head, int heads, int count, const int *first, const int *second, const int *third, const MPI_Aint *places)
{
    MPI_Count *f, *next;
    MPI_Datatype *types;
    const int *lists[] = { first, second, third };
    int i, n, type_count, unused, differs = 0;
    if (err || count == 0 || decode(type, NULL, NULL, &type_count) != combiner)
        return err;
    decode(type, &f, &types, &type_count);
    for (next = f, i = 0; i < heads; i++)
        differs |= *next++ != head[i];
    for (n = 0; n < 3; n++)
        for (i = 0; lists[n] && i < count; i++)
            differs |= *next++ != lists[n][i];
    for (i = 0; places && i < count; i++)
        differs |= *next++ != places[i];
    for (i = 0; i < type_count; i++)
        if (decode(types[i], NULL, NULL, &unused) != MPI_COMBINER_NAMED)
            MPI_Type_free(&types[i]);
    free(f), free(types);
    if (differs)
        fail("MPI built another datatype than it was asked to", 0);
    return err;
}

int MPI_Type_vector(int count, int length, int stride, MPI_Datatype old, MPI_Datatype *type)
{
    int err = REAL(MPI_Type_vector)(count, length, stride, old, type);
    return as_asked(err, *type, MPI_COMBINER_VECTOR, (MPI_Aint[]){ count, length, stride }, 3, count, NULL, NULL, NULL, NULL);
}

int MPI_Type_create_hvector(int count, int length, MPI_Aint stride, MPI_Datatype old, MPI_Datatype *type)
{
    int err = REAL(MPI_Type_create_hvector)(count, length, stride, old, type);
    return as_asked(err, *type, MPI_COMBINER_HVECTOR, (MPI_Aint[]){ count, length, stride }, 3, count, NULL, NULL, NULL, NULL);
}

int MPI_Type_create_hindexed(int count, const int *lengths, const MPI_Aint *places, MPI_Datatype old, MPI_Datatype *type)
{
    int err = REAL(MPI_Type_create_hindexed)(count, lengths, places, old, type);
    return as_asked(err, *type, MPI_COMBINER_HINDEXED, (MPI_Aint[]){ count }, 1, count, lengths, NULL, NULL, places);
}

int MPI_Type_create_struct(int count, const int *lengths, const MPI_Aint *places, const MPI_Datatype *old, MPI_Datatype *type)
{
    int err = REAL(MPI_Type_create_struct)(count, lengths, places, old, type);
    return as_asked(err, *type, MPI_COMBINER_STRUCT, (MPI_Aint[]){ count }, 1, count, lengths, NULL, NULL, places);
}

int MPI_Type_create_subarray(int dims, const int *sizes, const int *subsizes, const int *starts, int order, MPI_Datatype old, MPI_Datatype *type)
{
    int err = REAL(MPI_Type_create_subarray)(dims, sizes, subsizes, starts, order, old, type);
    return as_asked(err, *type, MPI_COMBINER_SUBARRAY, (MPI_Aint[]){ dims }, 1, dims, sizes, subsizes, starts, NULL);
}

/* A place in endless copies of a datatype. */
struct cursor { const struct pieces *type; MPI_Aint origin, done; size_t index; };

static MPI_Aint position(const struct cursor *c) { return c->origin + c->type->at[c->index].offset + c->done; }

static MPI_Aint run_length(const struct cursor *c, MPI_Aint most)
{
    MPI_Aint left = c->type->at[c->index].length - c->done;
    return dense(c->type) || left > most ? most : left;
}

static void advance(struct cursor *c, MPI_Aint bytes)
{
    if ((c->done += bytes) < c->type->at[c->index].length || dense(c->type))
        return;
    c->done = 0;
    if (++c->index == c->type->count)
        c->index = 0, c->origin += c->type->extent;
}

static int result(int failed, const char *call)
{
    int cause = errno;
    if (!failed)
        return MPI_SUCCESS;
    perror(call);
    return cause == ENOSPC ? MPI_ERR_NO_SPACE : cause == EDQUOT ? MPI_ERR_QUOTA : cause == ENOENT ? MPI_ERR_NO_SUCH_FILE : MPI_ERR_IO;
}

/* Ends a collective routine: every rank returns an error if one has. */
static int together(MPI_Comm comm, int err)
{
    PMPI_Allreduce(MPI_IN_PLACE, &err, 1, MPI_INT, MPI_MAX, comm);
    return err;
}

/* Reports a datatype that has been freed or never committed, as far as the library can tell. */
static int invalid(MPI_Datatype type)
{
    int size;
    return MPI_Pack_size(0, type, MPI_COMM_SELF, &size) != MPI_SUCCESS;
}

static ssize_t compare(int fd, int written, const char *data, size_t length, off_t offset)
{
    char stored[1 << 16];
    ssize_t n = pread(fd, stored, length < sizeof stored ? length : sizeof stored, offset);
    if (n > 0 ? memcmp(stored, data, n) : n == 0 && written)
        fail("MPI-IO moved other bytes than it was asked to", 0);
    return n;
}

static int move_data(MPI_File handle, int how, MPI_Offset offset, const void *data, int count, MPI_Datatype type, MPI_Status *status)
{
    struct file *f = (struct file *) handle;
    if (invalid(type) || offset < 0)
        return offset < 0 ? MPI_ERR_ARG : MPI_ERR_TYPE;
    struct pieces layout = flatten(type);
    struct cursor memory = { &layout, (MPI_Aint) data }, file = { &f->view, f->displacement };
    MPI_Count size, moved = 0;
    ssize_t n = 1;
    MPI_Type_size_x(type, &size);
    for (size *= count; offset > 0 && size > 0; offset -= n)
        advance(&file, n = run_length(&file, offset));
    while (moved < size && n > 0) {
        n = run_length(&file, run_length(&memory, size - moved));
        char *at = (char *) position(&memory);
        n = how == WRITES ? pwrite(f->fd, at, n, position(&file)) : how == READS ? pread(f->fd, at, n, position(&file)) : compare(f->fd, how & WRITES, at, n, position(&file));
        if (n > 0)
            advance(&memory, n), advance(&file, n), moved += n;
        else if (n < 0 && errno == EINTR)
            n = 1;
    }
    int err = result(n < 0, how == WRITES ? "pwrite" : "pread");
    free(layout.at);
    if (status != MPI_STATUS_IGNORE)
        MPI_Status_set_elements_x(status, MPI_BYTE, moved);
    return err;
}

#define TRANSFER(routine, how, data_type, collective) \
    int routine(MPI_File handle, MPI_Offset offset, data_type data, int count, MPI_Datatype type, MPI_Status *status) \
    { \
        struct file *f = (struct file *) handle; \
        int err = AUDITS ? REAL(routine)(f->real, offset, data, count, type, status) : move_data(handle, how, offset, data, count, type, status); \
        err = collective ? together(f->comm, err) : err; \
        if (err || !AUDITS) \
            return err; \
        err = move_data(handle, COMPARES + how, offset, data, count, type, MPI_STATUS_IGNORE); \
        return collective ? together(f->comm, err) : err; \
    }
TRANSFER(MPI_File_read_at, READS, void *, 0)
TRANSFER(MPI_File_write_at, WRITES, const void *, 0)
TRANSFER(MPI_File_read_at_all, READS, void *, 1)
TRANSFER(MPI_File_write_at_all, WRITES, const void *, 1)

/* Their elementary type is always MPI_BYTE. */
int MPI_File_set_view(MPI_File handle, MPI_Offset displacement, MPI_Datatype unit, MPI_Datatype type, const char *form, MPI_Info info)
{
    struct file *f = (struct file *) handle;
    size_t i;
    int err = MPI_SUCCESS;
    if (invalid(type) || displacement < 0)
        return together(f->comm, displacement < 0 ? MPI_ERR_ARG : MPI_ERR_TYPE);
    free(f->view.at);
    f->view = flatten(type), f->displacement = displacement;
    for (i = 0; i < f->view.count; i++)
        if (f->view.at[i].offset < (i == 0 ? 0 : f->view.at[i - 1].offset + (f->writable ? f->view.at[i - 1].length : 0)))
            err = MPI_ERR_TYPE;
    if (err)
        fputs("the library above MPI gave a file view whose offsets are negative, fall or overlap, which MPI forbids\n", stderr);
    err = together(f->comm, err);
    return err || !AUDITS ? err : REAL(MPI_File_set_view)(f->real, displacement, unit, type, form, info);
}

int MPI_File_open(MPI_Comm comm, const char *name, int mode, MPI_Info info, MPI_File *handle)
{
    struct file *f = allocate(1, sizeof *f);
    int rank, err = MPI_SUCCESS, access = mode & MPI_MODE_RDONLY ? O_RDONLY : O_RDWR;
    static int files; /* A fault that depends on what memory held before must get its chance here too. */
    mallopt(M_PERTURB, (int[]){ 0, 0xff, 0, 0xfe, 0x55 }[files++ / 4 % 5]);
    MPI_Comm_dup(comm, &f->comm);
    MPI_Comm_rank(comm, &rank);
    if (rank == 0) {
        f->fd = open(name, access | (mode & MPI_MODE_CREATE ? O_CREAT : 0) | (mode & MPI_MODE_EXCL ? O_EXCL : 0), 0666);
        err = f->fd < 0 && errno == ENOENT ? MPI_ERR_NO_SUCH_FILE : result(f->fd < 0, "open"); /* H5Fcreate first tries without O_CREAT */
    }
    if (!(err = together(f->comm, err)))
        err = together(f->comm, rank == 0 ? MPI_SUCCESS : result((f->fd = open(name, access)) < 0, "open"));
    if (!err && AUDITS)
        err = REAL(MPI_File_open)(comm, name, mode & ~MPI_MODE_EXCL, info, &f->real);
    f->writable = access == O_RDWR, f->view = flatten(MPI_BYTE);
    *handle = err ? MPI_FILE_NULL : (MPI_File) f;
    return err;
}

int MPI_File_close(MPI_File *handle)
{
    struct file *f = (struct file *) *handle;
    int err = together(f->comm, result(close(f->fd), "close") | (AUDITS ? REAL(MPI_File_close)(&f->real) : 0));
    MPI_Comm_free(&f->comm);
    free(f->view.at), free(f);
    *handle = MPI_FILE_NULL;
    return err;
}

int MPI_File_sync(MPI_File handle)
{
    struct file *f = (struct file *) handle;
    return together(f->comm, result(fsync(f->fd), "fsync"));
}

int MPI_File_get_size(MPI_File handle, MPI_Offset *size)
{
    struct stat about = { 0 };
    int err = result(fstat(((struct file *) handle)->fd, &about), "fstat");
    *size = about.st_size;
    return err;
}

int MPI_File_set_size(MPI_File handle, MPI_Offset size)
{
    struct file *f = (struct file *) handle;
    int rank;
    MPI_Comm_rank(f->comm, &rank);
    MPI_Barrier(f->comm);
    return together(f->comm, result(rank == 0 && ftruncate(f->fd, size), "ftruncate"));
}

int MPI_File_get_info(MPI_File handle, MPI_Info *info) { return MPI_Info_create(info); }

int MPI_File_delete(const char *name, MPI_Info info) { return !unlink(name) ? MPI_SUCCESS : errno == ENOENT ? MPI_ERR_NO_SUCH_FILE : result(1, "unlink"); }

/* PnetCDF sets a view before each of these. */
int MPI_File_read_all(MPI_File f, void *data, int count, MPI_Datatype type, MPI_Status *status) { return MPI_File_read_at_all(f, 0, data, count, type, status); }
int MPI_File_write_all(MPI_File f, const void *data, int count, MPI_Datatype type, MPI_Status *status) { return MPI_File_write_at_all(f, 0, data, count, type, status); }
