/* Calls on a descriptor: transfers, sizes, syncs, locks and mappings. */

/* An offset of -1 is the descriptor's own, which the kernel gives without asking a server. */
static void transferred(const struct call *call, int op, int fd, int64_t offset, word bytes, size_t asked)
{
    struct descriptor d = bytes < 0 ? (struct descriptor) { IGNORED } : classify(call, fd);
    if (d.kind == TRACED && asked > 0)
        note(call, op, d.flags | ((size_t) bytes < asked ? SHORT : 0) | (offset < 0 ? AT_POSITION : 0), fd, offset < 0 ? KERNEL(lseek, fd, 0L, SEEK_CUR) - bytes : offset, bytes);
    else if ((d.kind == PIPE || d.kind == SOCKET) && !in_mpi && !mpi_starting && asked > 0)
        note(&(struct call) { call->began, call->ended }, op == WRITE ? SEND : RECEIVE, 0, fd, d.channel, bytes);
    else if (d.kind == OUTSIDE && op == WRITE && fd > 2)
        unfollowed(GIVES, BY_OTHER_FILE);
}

static size_t total(word r, word vector, int count)
{
    size_t sum = 0;
    while (r >= 0 && count-- > 0)
        sum += ((struct iovec *) vector)[count].iov_len;
    return sum;
}

AFTER(read, word, transferred(call, READ, a, -1, r, c))
AFTER(write, word, transferred(call, WRITE, a, -1, r, c))
AFTER(__read_chk, word, transferred(call, READ, a, -1, r, c))
AFTER(__pread_chk, word, transferred(call, READ, a, d, r, c))
AFTER(__pread64_chk, word, transferred(call, READ, a, d, r, c))
AFTER_BOTH(pread, word, transferred(call, READ, a, d, r, c))
AFTER_BOTH(pwrite, word, transferred(call, WRITE, a, d, r, c))
AFTER(readv, word, transferred(call, READ, a, -1, r, total(r, b, c)))
AFTER(writev, word, transferred(call, WRITE, a, -1, r, total(r, b, c)))
#define VECTORED(name, op) AFTER(name, word, transferred(call, op, a, d, r, total(r, b, c)))
VECTORED(preadv, READ) VECTORED(preadv64, READ) VECTORED(preadv2, READ) VECTORED(preadv64v2, READ)
VECTORED(pwritev, WRITE) VECTORED(pwritev64, WRITE) VECTORED(pwritev2, WRITE) VECTORED(pwritev64v2, WRITE)

static void copied(const struct call *call, int from, word from_end, int to, word to_end, word bytes, size_t asked)
{
    if (bytes < 0)
        return;
    transferred(call, READ, from, from_end ? *(int64_t *) from_end - bytes : -1, bytes, asked);
    transferred(call, WRITE, to, to_end ? *(int64_t *) to_end - bytes : -1, bytes, bytes);
}

AFTER(copy_file_range, word, copied(call, a, b, c, d, r, e))
AFTER(splice, word, copied(call, a, b, c, d, r, e))
AFTER_BOTH(sendfile, word, copied(call, b, c, a, 0, r, d))
AFTER(ioctl, int, if (r == 0 && (b & 0xff00) == 0x9400 && traced(call, a)) unseen("it cloned a file by an ioctl"))

#define ASYNCHRONOUS "its asynchronous I/O"
AFTER_BOTH(aio_read, int, if (r == 0 && traced(call, *(int *) a)) unseen(ASYNCHRONOUS))
AFTER_BOTH(aio_write, int, if (r == 0 && traced(call, *(int *) a)) unseen(ASYNCHRONOUS))
AFTER_BOTH(lio_listio, int, unseen(ASYNCHRONOUS))
AFTER(io_submit, int, unseen(ASYNCHRONOUS))
AFTER(io_uring_queue_init, int, unseen(ASYNCHRONOUS))
AFTER(io_uring_queue_init_params, int, unseen(ASYNCHRONOUS))

static void on_file(const struct call *call, int op, int fd, word r, int64_t a, int64_t b)
{
    if (r == 0 && traced(call, fd))
        note(call, op, remembered(fd).flags, fd, a, b);
}

AFTER_BOTH(lseek, word, if (r >= 0 && (int) c == SEEK_END) sized(call, a, r - b))
AFTER_BOTH(ftruncate, int, on_file(call, TRUNCATE, a, r, b, 0))
AFTER_BOTH(posix_fallocate, int, on_file(call, GROW, a, r, b + c, 0))
/* Mode 1 keeps the size, and changes no byte unless more bits are set. */
AFTER_BOTH(fallocate, int, if ((int) b != 1) on_file(call, (int) b ? WRITE : GROW, a, r, (int) b ? c : c + d, d))
AFTER(fsync, int, on_file(call, SYNC, a, r, 0, 0))
AFTER(fdatasync, int, on_file(call, SYNC, a, r, 0, 0))
AFTER(syncfs, int, if (r == 0) note(call, SYNC_ALL, 0, 0, 0, 0))
AFTER(sync, int, note(call, SYNC_ALL, 0, 0, 0, 0))

static void locked(const struct call *call, int op, int fd, word r, int flags, int64_t start, int64_t length)
{
    int refused = r < 0 && (call->errnum == EAGAIN || call->errnum == EACCES);
    if (!traced(call, fd))
        unfollowed(GIVES | TAKES, BY_OTHER_FILE);
    else if (r == 0 || refused)
        note(call, op, (remembered(fd).flags & PEER) | flags | (refused ? TAKEN : 0), fd, length < 0 ? start + length : start,
            length == 0 || length > INT64_MAX - start ? INT64_MAX : length < 0 ? start : start + length);
}

static void controlled(const struct call *call, int fd, int command, const struct flock *l, word r)
{
    enum { OFD_SETLK = 37, OFD_SETLKW };
    if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
        duplicated(call, fd, r);
    else if (command == F_SETFL && remembered(fd).kind == TRACED)
        descriptors[fd].flags = (descriptors[fd].flags & PEER) | flags_of(KERNEL(fcntl, fd, F_GETFL));
    else if ((command == F_SETLK || command == F_SETLKW || command == OFD_SETLK || command == OFD_SETLKW) && (r == 0 || call->errnum != EFAULT))
        locked(call, command >= OFD_SETLK ? OFD_LOCK : RANGE_LOCK, fd, r,
            (l->l_type == F_UNLCK ? UNLOCKS : l->l_type == F_WRLCK ? EXCLUSIVE : 0) | (command == F_SETLK || command == OFD_SETLK ? NO_WAIT : 0),
            l->l_whence == SEEK_END ? 0 : l->l_start + (l->l_whence == SEEK_CUR ? KERNEL(lseek, fd, 0L, SEEK_CUR) : 0), l->l_whence == SEEK_END ? 0 : l->l_len);
}

AFTER_BOTH(fcntl, int, controlled(call, a, b, (struct flock *) c, r))
AFTER(flock, int, locked(call, FLOCK, a, r, (b & LOCK_UN ? UNLOCKS : b & LOCK_EX ? EXCLUSIVE : 0) | (b & LOCK_NB ? NO_WAIT : 0), 0, 0))
AFTER_BOTH(lockf, int, if ((int) b != F_TEST) locked(call, RANGE_LOCK, a, r, (int) b == F_ULOCK ? UNLOCKS : EXCLUSIVE | ((int) b == F_TLOCK ? NO_WAIT : 0), KERNEL(lseek, a, 0L, SEEK_CUR), c))

/* One that has dropped out of this list counts as mapped until its process ends. */
static word mappings[256];

static void mapped(const struct call *call, word address, int protection, int flags, int fd)
{
    static unsigned next;
    int shared = flags & MAP_SHARED;
    if (!(flags & MAP_ANONYMOUS) && traced(call, fd)) { /* mprotect could make it writable later */
        mappings[__atomic_fetch_add(&next, 1, __ATOMIC_RELAXED) % 256] = address;
        note(call, MAP, remembered(fd).flags & PEER, fd, address, shared && (protection & PROT_WRITE || protection == PROT_NONE) ? WRITABLE : 0);
    } else if (shared && (protection & PROT_WRITE)) {
        unfollowed(SHARES_MEMORY, BY_OTHER_FILE);
    }
}

static void unmapped(const struct call *call, word address)
{
    int i;
    for (i = 0; i < 256 && address; i++)
        if (mappings[i] == address)
            mappings[i] = 0, note(call, UNMAP, 0, -1, address, 0);
}

AFTER_BOTH(mmap, word, if (r != -1) mapped(call, r, c, d, e))
AROUND(munmap, int, unmapped(call, a), )

/* glibc's streams call the kernel from inside, where no wrapper reaches. They do so through tables, whose entries are replaced. */
static routine stream_read, stream_write, stream_seek, stream_stat, stream_close;

#define STREAM(name, after) \
    static word own_##name(word stream, word b, word c) \
    { \
        struct call own = { now(), 0, __builtin_return_address(0) }, *call = &own; \
        int fd = fileno((FILE *) stream); \
        word r = stream_##name(stream, b, c); \
        own.errnum = errno, own.ended = now(); \
        after; \
        errno = own.errnum; \
        return r; \
    }
STREAM(read, transferred(call, READ, fd, -1, r, c))
STREAM(write, transferred(call, WRITE, fd, -1, r, c))
STREAM(seek, if (r >= 0 && (int) c == SEEK_END) sized(call, fd, r - b))
STREAM(stat, examined(call, fd, 0, (int) r, size_in((int) r, b)))

static word own_close(word stream)
{
    closing(&(struct call) { now(), now(), __builtin_return_address(0) }, fileno((FILE *) stream));
    return stream_close(stream);
}

static int replace_in_table(const char *name)
{
    enum { ENTRIES = 21 };
    routine *table = (routine *) find(name), old[] = { stream_read, stream_write, stream_seek, stream_stat, stream_close };
    void *own[] = { own_read, own_write, own_seek, own_stat, own_close };
    uintptr_t page = (uintptr_t) table & -sysconf(_SC_PAGESIZE);
    int i, j, replaced = 0;
    if (!table || mprotect((void *) page, (uintptr_t) (table + ENTRIES) - page, PROT_READ | PROT_WRITE))
        return 0;
    for (i = 0; i < ENTRIES; i++)
        for (j = 0; j < 5; j++)
            if (table[i] && table[i] == old[j])
                table[i] = (routine) own[j], replaced++;
    return replaced == 5;
}

static void follow_streams(void)
{
    stream_read = find("_IO_file_read"), stream_write = find("_IO_file_write"), stream_seek = find("_IO_file_seek");
    stream_stat = find("_IO_file_stat"), stream_close = find("_IO_file_close");
    if (!replace_in_table("_IO_file_jumps") || !replace_in_table("_IO_wfile_jumps"))
        unseen("what it did through stdio, since its C library is not a known glibc");
}

/* Some runtimes make these by number. */
EXPORT(syscall, word number, word a, word b, word c, word d, word e, word f)
{
#define BY_NAME(name, wrapper) case SYS_##name: if (REAL(wrapper)) return wrap_##wrapper(a, b, c, d, e, f); break
    switch (shared_log ? number : -1) {
        BY_NAME(openat, openat); BY_NAME(close, close); BY_NAME(read, read); BY_NAME(write, write); BY_NAME(pread64, pread); BY_NAME(pwrite64, pwrite);
        BY_NAME(unlinkat, unlinkat); BY_NAME(fsync, fsync); BY_NAME(getdents64, getdents64); BY_NAME(renameat2, renameat2);
#ifdef SYS_open
        BY_NAME(open, open);
#endif
#ifdef SYS_statx
        BY_NAME(statx, statx); BY_NAME(copy_file_range, copy_file_range);
#endif
    case SYS_io_submit: case 426 /* io_uring_enter */:
        unseen(ASYNCHRONOUS);
    }
    return REAL(syscall)(number, a, b, c, d, e, f);
}
