/* Calls that take a path. */
static int outcome(const struct call *call, word r) { return r >= 0 ? 0 : call->errnum == ENOENT || call->errnum == ESTALE ? MISSING : call->errnum == EEXIST ? TAKEN : -1; }

static void named(const struct call *call, int op, int at, word name, word r, int64_t detail)
{
    char path[PATH_MAX];
    int how = outcome(call, r), mount = how < 0 ? -1 : locate(at, TEXT(name), path);
    if (mount >= 0)
        note_text(call, op, mount | how, -1, detail, path);
    else if (r >= 0 && (op == MAKE || op == REMOVE))
        unfollowed(GIVES, BY_OTHER_FILE);
}

/* The open makes the same lookup at once. */
static int exists(int at, word name, int mode)
{
    char path[PATH_MAX];
    return (mode & O_CREAT) && !(mode & O_EXCL) && !KERNEL(faccessat, at, name, F_OK) && locate(at, TEXT(name), path) >= 0;
}

static void opened(const struct call *call, int at, word name, int mode, int existed, int fd)
{
    char path[PATH_MAX], target[PATH_MAX];
    int how = outcome(call, fd), mount = how < 0 ? -1 : locate(at, TEXT(name), path), its_mount;
    remember(fd, (struct descriptor) { UNKNOWN });
    if (fd >= 0 && path_of(fd, target) && ((its_mount = within(target)) != mount || (mount >= 0 && strcmp(path, target))) && KERNEL(readlinkat, at, name, (char[1]) { 0 }, 1) > 0) {
        if (mount >= 0) /* a symbolic link */
            note_text(call, PROBE, mount, -1, -1, path);
        mount = its_mount, strcpy(path, target);
    }
    if (mount < 0 || (mode & O_TMPFILE) == O_TMPFILE) {
        if (fd >= 0 && (mode & O_CREAT))
            unfollowed(GIVES, BY_OTHER_FILE);
    } else if (mode & O_PATH) {
        note_text(call, PROBE, mount | how, -1, -1, path);
        remember(fd, (struct descriptor) { IGNORED });
    } else if (fd < 0 || !is_fifo(fd)) {
        note_text(call, OPEN, mount | (how ? how : flags_of(mode)), fd, mode_of(mode) | (existed ? EXISTED : 0), path);
        remember(fd, (struct descriptor) { TRACED, mount | flags_of(mode) });
    }
}

#define OPENS(name, at, path, mode) AROUND(name, int, kept = exists(at, path, mode), opened(call, at, path, mode, kept, r))
OPENS(open, AT_FDCWD, a, b) OPENS(open64, AT_FDCWD, a, b) OPENS(__open_2, AT_FDCWD, a, b) OPENS(__open64_2, AT_FDCWD, a, b)
OPENS(openat, a, b, c) OPENS(openat64, a, b, c) OPENS(__openat_2, a, b, c) OPENS(__openat64_2, a, b, c)
OPENS(creat, AT_FDCWD, a, O_WRONLY | O_CREAT | O_TRUNC) OPENS(creat64, AT_FDCWD, a, O_WRONLY | O_CREAT | O_TRUNC)

static int stdio_mode(word text)
{
    char how = *TEXT(text);
    return (how != 'r' || strchr(TEXT(text), '+') ? O_RDWR : 0) | (how == 'r' ? 0 : O_CREAT | (how == 'w' ? O_TRUNC : O_APPEND)) | (strchr(TEXT(text), 'x') ? O_EXCL : 0);
}

#define STDIO_OPENS(name, first) AROUND(name, word, first; kept = exists(AT_FDCWD, a, stdio_mode(b)), opened(call, AT_FDCWD, a, stdio_mode(b), kept, r ? fileno((FILE *) r) : -1))
#define CLOSE_OLD fflush((FILE *) c); closing(call, fileno((FILE *) c))
STDIO_OPENS(fopen, ) STDIO_OPENS(fopen64, ) STDIO_OPENS(freopen, CLOSE_OLD) STDIO_OPENS(freopen64, CLOSE_OLD)

#define MAKES_TEMPORARY(name) AFTER_BOTH(name, int, if (r >= 0) opened(call, AT_FDCWD, a, O_RDWR | O_CREAT | O_EXCL, 0, r))
MAKES_TEMPORARY(mkstemp) MAKES_TEMPORARY(mkostemp) MAKES_TEMPORARY(mkstemps) MAKES_TEMPORARY(mkostemps)

static void sized(const struct call *call, int fd, int64_t size)
{
    if (traced(call, fd))
        note(call, SIZE, remembered(fd).flags, fd, size, 0);
}

static int64_t size_in(word r, word status) { return r == 0 && S_ISREG(((struct stat *) status)->st_mode) ? ((struct stat *) status)->st_size : -1; }

static int64_t size_in_statx(word r, word status)
{
    const struct { uint32_t mask, unused[6]; uint16_t mode; uint64_t inode, size; } *s = (void *) status; /* older headers lack it */
    return r == 0 && (s->mask & 0x200) && S_ISREG(s->mode) ? (int64_t) s->size : -1;
}

static void examined(const struct call *call, int at, word name, word r, int64_t size)
{
    if (r < 0 ? call->errnum != EFAULT : name && *TEXT(name))
        named(call, PROBE, at, name, r, size);
    else if (size >= 0)
        sized(call, at, size);
}

AFTER_BOTH(stat, int, examined(call, AT_FDCWD, a, r, size_in(r, b)))
AFTER_BOTH(lstat, int, examined(call, AT_FDCWD, a, r, size_in(r, b)))
AFTER_BOTH(fstat, int, examined(call, a, 0, r, size_in(r, b)))
AFTER_BOTH(fstatat, int, examined(call, a, b, r, size_in(r, c)))
AFTER_BOTH(__xstat, int, examined(call, AT_FDCWD, b, r, size_in(r, c)))
AFTER_BOTH(__lxstat, int, examined(call, AT_FDCWD, b, r, size_in(r, c)))
AFTER_BOTH(__fxstat, int, examined(call, b, 0, r, size_in(r, c)))
AFTER_BOTH(__fxstatat, int, examined(call, b, c, r, size_in(r, d)))
AFTER(statx, int, examined(call, a, b, r, size_in_statx(r, e)))
AFTER(access, int, named(call, PROBE, AT_FDCWD, a, r, -1))
AFTER(eaccess, int, named(call, PROBE, AT_FDCWD, a, r, -1))
AFTER(euidaccess, int, named(call, PROBE, AT_FDCWD, a, r, -1))
AFTER(faccessat, int, named(call, PROBE, a, b, r, -1))
AFTER(realpath, word, named(call, PROBE, AT_FDCWD, a, r ? 0 : -1, -1))
AFTER(__realpath_chk, word, named(call, PROBE, AT_FDCWD, a, r ? 0 : -1, -1))
AFTER(canonicalize_file_name, word, named(call, PROBE, AT_FDCWD, a, r ? 0 : -1, -1))
AFTER(readlink, word, named(call, PROBE, AT_FDCWD, a, r, -1))
AFTER(readlinkat, word, named(call, PROBE, a, b, r, -1))

#define USES(name, at, path) AFTER(name, int, named(call, USE, at, path, r, 0))
USES(chdir, AT_FDCWD, a) USES(chmod, AT_FDCWD, a) USES(fchmodat, a, b) USES(chown, AT_FDCWD, a) USES(fchownat, a, b) USES(utime, AT_FDCWD, a) USES(utimensat, a, b)
USES(statfs, AT_FDCWD, a) USES(statfs64, AT_FDCWD, a) USES(statvfs, AT_FDCWD, a) USES(statvfs64, AT_FDCWD, a)

AFTER(mkdir, int, named(call, MAKE, AT_FDCWD, a, r, 0))
AFTER(mkdirat, int, named(call, MAKE, a, b, r, 0))
AFTER(mkdtemp, word, if (r) named(call, MAKE, AT_FDCWD, a, 0, 0))
AFTER(symlink, int, named(call, MAKE, AT_FDCWD, b, r, 1))
AFTER(symlinkat, int, named(call, MAKE, b, c, r, 1))
AFTER(unlink, int, named(call, REMOVE, AT_FDCWD, a, r, 0))
AFTER(unlinkat, int, named(call, REMOVE, a, b, r, 0))
AFTER(rmdir, int, named(call, REMOVE, AT_FDCWD, a, r, 0))
AFTER(remove, int, named(call, REMOVE, AT_FDCWD, a, r, 0))
AFTER_BOTH(truncate, int, if (r == 0) named(call, TRUNCATE_PATH, AT_FDCWD, a, r, b))

/* The text is both paths, with a NUL between them. */
static void moved(const struct call *call, int op, int from_at, word from, int to_at, word to, int only_new, word r)
{
    char paths[2 * PATH_MAX], *second = paths + PATH_MAX;
    int how = outcome(call, r), old = how < 0 ? -1 : locate(from_at, TEXT(from), paths), new = how < 0 ? -1 : locate(to_at, TEXT(to), second);
    if (old >= 0 && new >= 0) {
        size_t first = strlen(paths) + 1, length = strlen(second);
        memmove(paths + first, second, length);
        put(call, op, new | how, -1, first + length, only_new ? ONLY_NEW : 0, paths);
    } else if (r == 0 && new >= 0) {
        unseen("it moved a file into the folder, and what was done to the file before");
    } else if (r == 0 && old >= 0 && op == RENAME) {
        note_text(call, REMOVE, old, -1, 0, paths);
    } else if (r == 0) {
        unfollowed(GIVES, BY_OTHER_FILE);
    }
}

AFTER(rename, int, moved(call, RENAME, AT_FDCWD, a, AT_FDCWD, b, 0, r))
AFTER(renameat, int, moved(call, RENAME, a, b, c, d, 0, r))
AFTER(renameat2, int, moved(call, RENAME, a, b, c, d, e & 1, r); if (r == 0 && (e & 2)) unseen("it exchanged two names"))
AFTER(link, int, moved(call, LINK, AT_FDCWD, a, AT_FDCWD, b, 1, r))
AFTER(linkat, int, moved(call, LINK, a, b, c, d, 1, r))

static void listed_by_descriptor(const struct call *call, int fd)
{
    char path[PATH_MAX];
    int mount = path_of(fd, path) ? within(path) : -1;
    if (mount >= 0)
        note_text(call, LIST, mount, -1, 0, path);
}

static void globbed(const struct call *call, const char *pattern)
{
    char folder[PATH_MAX] = ".";
    size_t n = strcspn(pattern, "*?[");
    while (n > 0 && pattern[n - 1] != '/')
        n--;
    if (n > 0 && n < PATH_MAX)
        memcpy(folder, pattern, n), folder[n] = 0;
    named(call, LIST, AT_FDCWD, (word) folder, 0, 0);
}

AFTER(opendir, word, if (r) listed_by_descriptor(call, dirfd((DIR *) r)); else named(call, PROBE, AT_FDCWD, a, -1, -1))
AFTER(fdopendir, word, if (r) listed_by_descriptor(call, a))
AFTER(getdents64, word, if (r > 0) listed_by_descriptor(call, a))
AFTER_BOTH(scandir, int, named(call, LIST, AT_FDCWD, a, r, 0))
AFTER_BOTH(nftw, int, named(call, LIST, AT_FDCWD, a, 0, 0))
AFTER_BOTH(glob, int, globbed(call, TEXT(a)))
