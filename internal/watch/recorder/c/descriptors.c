/* Which paths and descriptors lie in the traced folder. Only /proc is asked where that serves, since a further call on the mount could refresh a cache. */
enum { UNKNOWN, IGNORED, OUTSIDE, TRACED, PIPE, SOCKET };
struct descriptor { uint8_t kind, flags; uint64_t channel; };
static struct descriptor descriptors[1 << 16];

static int starts(const char *text, const char *prefix) { return !strncmp(text, prefix, strlen(prefix)); }

static int path_of(int fd, char *path)
{
    char link[32] = "/proc/self/fd/", digits[12], *end = link + strlen(link);
    int n = 0;
    do
        digits[n++] = '0' + fd % 10;
    while ((fd /= 10) > 0);
    while (n > 0)
        *end++ = digits[--n];
    n = KERNEL(readlinkat, AT_FDCWD, link, path, PATH_MAX - 1);
    path[n < 0 ? 0 : n] = 0;
    return n > 0;
}

/* Cuts the traced folder off a path, and returns the flag of its mount. It returns -1 for a path outside. */
static int within(char *path)
{
    int i;
    for (i = 0; i < 2 && !mpi_starting; i++) {
        size_t n = strlen(shared_log->folders[i]);
        if (n > 0 && starts(path, shared_log->folders[i]) && (path[n] == '/' || !path[n])) {
            n += path[n] == '/';
            memmove(path, path + n, strlen(path + n) + 1);
            return i * PEER;
        }
    }
    return -1;
}

/* Is within for a name as a call takes it. It follows the links in all parts but the last. */
static int locate(int at, const char *name, char *path)
{
    char parent[PATH_MAX];
    size_t length = name ? strnlen(name, PATH_MAX) : 0, cut, n;
    int fd = -1;
    if (length == 0 || length == PATH_MAX)
        return -1;
    while (length > 1 && name[length - 1] == '/')
        length--;
    for (cut = length; cut > 0 && name[cut - 1] != '/'; cut--)
        continue;
    if (!strncmp(name + cut, "..", length - cut))
        cut = length;
    for (;;) {
        memcpy(parent, name, cut), parent[cut] = 0;
        if ((fd = KERNEL(openat, at, cut ? parent : ".", O_PATH | O_DIRECTORY | O_CLOEXEC)) >= 0 || cut == 0)
            break;
        if (errno == EMFILE)
            unseen("it ran out of descriptors");
        for (cut--; cut > 0 && name[cut - 1] != '/'; cut--)
            continue;
    }
    int found = fd >= 0 && path_of(fd, path);
    KERNEL(close, fd);
    if (!found || (n = strlen(path)) + length - cut + 2 > PATH_MAX)
        return -1;
    if (cut < length && n > 1)
        path[n++] = '/';
    memcpy(path + n, name + cut, length - cut), path[n + length - cut] = 0;
    return within(path);
}

static int flags_of(int mode)
{
    return (mode & O_APPEND ? APPENDS : 0) | (mode & O_DIRECT ? DIRECT : 0) | (mode & O_DSYNC ? SYNCED : 0);
}

static int64_t mode_of(int mode)
{
    return ((mode & O_ACCMODE) != O_RDONLY ? WRITABLE : 0) | (mode & O_CREAT ? CREATES : 0) | ((mode & O_CREAT) && (mode & O_EXCL) ? ONLY_NEW : 0) | (mode & O_TRUNC ? TRUNCATES : 0);
}

static struct descriptor remember(int fd, struct descriptor d)
{
    if ((unsigned) fd < sizeof descriptors / sizeof d && !borrows_memory())
        descriptors[fd] = d;
    return d;
}

static struct descriptor remembered(int fd) { return (unsigned) fd < sizeof descriptors / sizeof *descriptors ? descriptors[fd] : (struct descriptor) { UNKNOWN }; }

static int is_fifo(int fd) { return KERNEL(lseek, fd, 0L, SEEK_CUR) < 0 && errno == ESPIPE; }

/* A descriptor whose open was not seen is adopted. */
static struct descriptor classify(const struct call *call, int fd)
{
    struct descriptor d = remembered(fd);
    char path[PATH_MAX];
    int mount;
    if (d.kind != UNKNOWN || fd < 0 || !path_of(fd, path))
        return d;
    d = (struct descriptor) { OUTSIDE, 0, hash(path, strlen(path)) };
    if (starts(path, "socket:"))
        d.kind = SOCKET;
    else if (path[0] == '/' ? starts(path, "/proc/") || (starts(path, "/dev/") && !starts(path, "/dev/shm/")) : !starts(path, "pipe:"))
        d.kind = IGNORED;
    else if (is_fifo(fd))
        d.kind = PIPE;
    else if ((mount = within(path)) >= 0) {
        int mode = KERNEL(fcntl, fd, F_GETFL);
        d.kind = TRACED, d.flags = mount | flags_of(mode);
        note_text(call, ADOPT, d.flags, fd, mode_of(mode), path);
    }
    return remember(fd, d);
}

static int traced(const struct call *call, int fd) { return classify(call, fd).kind == TRACED; }

static void closing(const struct call *call, int fd)
{
    struct descriptor d = remembered(fd);
    if (d.kind == UNKNOWN || borrows_memory()) /* The program that it runs will list its own. */
        return;
    if (d.kind == TRACED || (d.kind == PIPE && !in_mpi))
        note(call, d.kind == PIPE ? SEND : CLOSE, d.flags, fd, d.channel, 0);
    remember(fd, (struct descriptor) { UNKNOWN });
}

static void closing_range(const struct call *call, unsigned first, unsigned last)
{
    for (; first <= last && first < sizeof descriptors / sizeof *descriptors; first++)
        closing(call, first);
}

static void duplicated(const struct call *call, int old, int fd)
{
    if (fd < 0 || fd == old || borrows_memory())
        return;
    closing(call, fd);
    struct descriptor d = remember(fd, classify(call, old));
    if (d.kind == TRACED)
        note(call, DUPLICATE, d.flags, fd, old, 0);
}

AROUND(close, int, closing(call, a), )
AROUND(closedir, int, if (a) closing(call, dirfd((DIR *) a)), )
AROUND(closefrom, int, closing_range(call, a, UINT_MAX), )
AROUND(close_range, int, if (!(c & 4)) closing_range(call, a, b), ) /* 4 only marks them for exec */
AFTER(dup, int, duplicated(call, a, r))
AFTER(dup2, int, duplicated(call, a, r))
AFTER(dup3, int, duplicated(call, a, r))
