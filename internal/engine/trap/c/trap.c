/* Stands between the library and the system, to have one read or write of the file fail. */
static const char *trapped_file;
static int calls_to_pass, trap_sprung;

static int must_fail(int fd)
{
    struct stat named, opened;
    if (!trapped_file || trap_sprung || stat(trapped_file, &named) || fstat(fd, &opened) || named.st_ino != opened.st_ino || calls_to_pass-- > 0)
        return 0;
    errno = EIO;
    return trap_sprung = 1;
}

#define TRAP(name, data_type, size_type) ssize_t name(int fd, data_type data, size_type size, off_t offset) { \
    static ssize_t (*real)(int, data_type, size_type, off_t); \
    if (!real) *(void **) &real = dlsym(RTLD_NEXT, #name); \
    return must_fail(fd) ? -1 : real(fd, data, size, offset); }
TRAP(pread, void *, size_t) TRAP(pread64, void *, size_t) TRAP(pwrite, const void *, size_t) TRAP(pwrite64, const void *, size_t)
TRAP(preadv, const struct iovec *, int) TRAP(pwritev, const struct iovec *, int)
