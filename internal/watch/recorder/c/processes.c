/* What orders processes outside MPI: starting and waiting, pipes, sockets and semaphores. */
extern char **environ;

/* Returns the words after watch-rank, or NULL. */
static char **watched_command(char **argv)
{
    while (argv && *argv)
        if (!strcmp(*argv++, RANK_COMMAND))
            return argv;
    return NULL;
}

static void running(const struct call *call, int op, int pid, word path, word argv)
{
    note_text(&(struct call) { call->began, call->ended }, op, watched_command((char **) argv) ? WATCHES : 0, 0, pid, path ? TEXT(path) : "a program");
}

/* The parent of a vfork needs no record, since it does nothing until the child has made its own. */
#define FORKS(name) AFTER(name, int, if (r > 0) note(&(struct call) { call->began, call->ended }, FORK, 0, 0, 0, r); else if (r == 0 && borrows_memory()) forked())
FORKS(fork) FORKS(_Fork)

#define SPAWNS(name) AROUND(name, int, if (!a) a = (word) &kept, if (r == 0) running(call, SPAWN, *(pid_t *) a, b, e))
SPAWNS(posix_spawn) SPAWNS(posix_spawnp)

#define EXECUTES(name, path, argv) AROUND(name, int, running(call, EXEC, 0, path, argv), mark(EXEC_FAILED, 0, 0, 0, 0); named(call, USE, AT_FDCWD, path, -1, 0))
EXECUTES(execv, a, b) EXECUTES(execve, a, b) EXECUTES(execvp, a, b) EXECUTES(execvpe, a, b) EXECUTES(fexecve, 0, b) EXECUTES(execveat, b, c)

#define EXECUTES_LIST(name, by, has_environment) \
    EXPORT(name, const char *path, char *first, ...) \
    { \
        va_list rest; \
        int i, count = 1; \
        for (va_start(rest, first); first && va_arg(rest, char *);) \
            count++; \
        char *argv[count + 1], **environment = has_environment ? va_arg(rest, char **) : environ; \
        va_end(rest); \
        for (va_start(rest, first), argv[0] = first, i = 1; i <= count; i++) \
            argv[i] = i < count ? va_arg(rest, char *) : NULL; \
        va_end(rest); \
        return wrap_##by((word) path, (word) argv, (word) environment, 0, 0, 0); \
    }
EXECUTES_LIST(execl, execve, 0) EXECUTES_LIST(execle, execve, 1) EXECUTES_LIST(execlp, execvpe, 0)

/* A wait that does not block is a real one if it has been tried before, or follows a sigsuspend, as in dash. */
PER_THREAD int tried, suspended;
AFTER(sigsuspend, int, suspended = 1)

static void waited(int child, int for_any, int options)
{
    int polls = (options & WNOHANG) && !suspended;
    if (child > 0)
        mark(WAIT, (polls ? NO_WAIT : 0) | (tried ? TRIED_BEFORE : 0) | (for_any ? FOR_ANY : 0) | (KERNEL(gettid) != own_pid ? IN_THREAD : 0), 0, 0, child);
    tried = child == 0, suspended &= child > 0;
}

AFTER(wait, int, waited(r, 1, 0))
AFTER(wait3, int, waited(r, 1, b))
AFTER(waitpid, int, waited(r, (int) a <= 0, c))
AFTER(wait4, int, waited(r, (int) a <= 0, c))
AFTER(waitid, int, if (r == 0 && c) waited(((siginfo_t *) c)->si_pid, (int) a == P_ALL || (int) a == P_PGID, d))

/* A shell has its background jobs ignore SIGINT. */
static void note_background(void)
{
    struct sigaction current;
    if (!(int) REAL(sigaction)(SIGINT, NULL, &current) && current.sa_handler == SIG_IGN)
        mark(BACKGROUND, 0, 0, 0, 0);
}

AFTER(sigaction, int, if ((int) a == SIGINT && b) note_background())
AFTER(signal, word, if ((int) a == SIGINT) note_background())

/* These start and wait for a shell from inside glibc, which keeps its pid. */
#define SHELL_ENDED mark(WAIT, KERNEL(gettid) != own_pid ? IN_THREAD : 0, 0, 0, 0)
AFTER(system, int, SHELL_ENDED)
AROUND(pclose, int, fflush((FILE *) a); closing(call, fileno((FILE *) a)), SHELL_ENDED)

static void paired(const struct call *call, const int *ends)
{
    remember(ends[0], (struct descriptor) { UNKNOWN }), remember(ends[1], (struct descriptor) { UNKNOWN });
    if (!in_mpi && !mpi_starting)
        mark(PAIR, 0, 0, classify(call, ends[0]).channel, classify(call, ends[1]).channel);
}

AFTER(socketpair, int, if (r == 0) paired(call, (int *) d))
AFTER(send, word, transferred(call, WRITE, a, -1, r, c))
AFTER(sendto, word, transferred(call, WRITE, a, -1, r, c))
AFTER(sendmsg, word, transferred(call, WRITE, a, -1, r, 1))
AFTER(recv, word, transferred(call, READ, a, -1, r, c))
AFTER(recvfrom, word, transferred(call, READ, a, -1, r, c))
AFTER(recvmsg, word, transferred(call, READ, a, -1, r, 1))

/* The semaphores that other processes may have too. One with no name is known by its address, which a fork keeps. */
static struct { word address; uint64_t key; } semaphores[1024];
static unsigned semaphore_count;

static void semaphore_made(word address, uint64_t key)
{
    unsigned i = __atomic_fetch_add(&semaphore_count, 1, __ATOMIC_RELAXED);
    semaphores[i % 1024].address = address, semaphores[i % 1024].key = key;
    if (i == 1024)
        unfollowed(SHARES_MEMORY, BY_IPC);
}

static void semaphore_used(word address, int flags)
{
    unsigned i, count = semaphore_count;
    for (i = 1; i <= count && i <= 1024 && !in_mpi; i++)
        if (semaphores[(count - i) % 1024].address == address)
            return mark(SEMAPHORE, flags, 0, semaphores[(count - i) % 1024].key, 0);
}

AFTER(sem_open, word, if (r) semaphore_made(r, hash(TEXT(a), strlen(TEXT(a)))))
AFTER(sem_init, int, if ((int) b) semaphore_made(a, a))
AROUND(sem_post, int, semaphore_used(a, GIVES), )
#define AWAITS(name) AFTER(name, int, if (r == 0) semaphore_used(a, TAKES))
AWAITS(sem_wait) AWAITS(sem_trywait) AWAITS(sem_timedwait) AWAITS(sem_clockwait)

#define NOT_FOLLOWED(name) AROUND(name, word, unfollowed(GIVES, BY_IPC), unfollowed(TAKES, BY_IPC))
NOT_FOLLOWED(kill) NOT_FOLLOWED(killpg) NOT_FOLLOWED(semop) NOT_FOLLOWED(semtimedop) NOT_FOLLOWED(msgsnd) NOT_FOLLOWED(mq_send) NOT_FOLLOWED(connect)
AFTER(shmat, word, unfollowed(SHARES_MEMORY, BY_IPC))

static int note_program(struct dl_phdr_info *program, size_t size, void *unused)
{
    int i;
    program_base = program->dlpi_addr;
    for (i = 0; i < program->dlpi_phnum; i++)
        if (program->dlpi_phdr[i].p_type == PT_LOAD && (program->dlpi_phdr[i].p_flags & PF_X))
            program_start = program_base + program->dlpi_phdr[i].p_vaddr, program_end = program_start + program->dlpi_phdr[i].p_memsz;
    return 1;
}

/* Looks through the names of the executable's sections. */
static void examine_program(void)
{
    ElfW(Ehdr) file = { { 0 } };
    ElfW(Shdr) section = { 0 };
    char names[2048];
    int fd = KERNEL(openat, AT_FDCWD, "/proc/self/exe", O_RDONLY | O_CLOEXEC);
    KERNEL(pread64, fd, &file, sizeof file, 0L);
    KERNEL(pread64, fd, &section, sizeof section, file.e_shoff + file.e_shstrndx * sizeof section);
    word n = KERNEL(pread64, fd, names, section.sh_size < sizeof names ? section.sh_size : sizeof names, section.sh_offset);
    KERNEL(close, fd);
    if (n > 0 && memmem(names, n, ".go.buildinfo", 13))
        unseen("its calls, which Go makes without the C library");
    if (n > 0 && memmem(names, n, "debug_line", 10) && !dlsym(RTLD_DEFAULT, "Py_Initialize")) /* An interpreter's lines are not the program's. */
        backtrace((void *[1]) { 0 }, 1), has_lines = 1; /* Its first call loads a library. */
    dl_iterate_phdr(note_program, NULL);
}

static void adopt_descriptors(const struct call *call)
{
    DIR *all = (DIR *) REAL(opendir)((word) "/proc/self/fd");
    struct dirent *entry;
    while (all && (entry = readdir(all)))
        if (entry->d_name[0] != '.' && atoi(entry->d_name) != dirfd(all))
            classify(call, atoi(entry->d_name));
    if (all)
        REAL(closedir)((word) all);
}

/* The kernel or the loader has read a file, which an earlier step may have written. */
static void note_loaded(const char *name, int flags)
{
    enum { NO_DESCRIPTOR = INT_MAX };
    char path[PATH_MAX];
    struct call call = { now(), now() };
    int mount = strchr(name, '/') ? locate(AT_FDCWD, name, path) : -1; /* The vDSO is no file. */
    if (mount < 0)
        return;
    note_text(&call, OPEN, mount, NO_DESCRIPTOR, 0, path);
    note(&call, READ, mount | flags, NO_DESCRIPTOR, 0, 4096);
    note(&call, CLOSE, mount, NO_DESCRIPTOR, 0, 0);
}

static int note_library(struct dl_phdr_info *library, size_t size, void *unused) { return note_loaded(library->dlpi_name, EARLIER), 0; }

/* dlopen goes by its caller's address, so it cannot be wrapped. Libraries are noted when they are about to go. */
__attribute__((destructor)) static void note_libraries(void)
{
    if (shared_log)
        dl_iterate_phdr(note_library, NULL);
}

AROUND(dlclose, int, struct link_map *library; if (!dlinfo((void *) a, RTLD_DI_LINKMAP, &library)) note_loaded(library->l_name, EARLIER), )

/* The log is the descriptor after the one that this library was loaded from. */
static void *map_log(void)
{
    Dl_info self;
    char path[64], *number;
    if (!dladdr(map_log, &self) || !(number = strrchr(self.dli_fname, '/')))
        return NULL;
    snprintf(path, sizeof path, "%.*s/%d", (int) (number - self.dli_fname), self.dli_fname, atoi(number + 1) + 1);
    int fd = KERNEL(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
    word size = KERNEL(lseek, fd, 0L, SEEK_END), log = KERNEL(mmap, 0L, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0L);
    KERNEL(close, fd);
    return log != -1 && *(uint64_t *) log == MAGIC && !madvise((void *) log, size, MADV_DONTDUMP) ? (void *) log : NULL;
}

/* The text of the first record is the executable, and after a NUL any command that it runs under watch-rank. */
__attribute__((constructor)) static void start(int argc, char **argv)
{
    char text[2 * PATH_MAX] = "", **command = watched_command(argv);
    int cause = errno;
    if (!(shared_log = map_log())) {
        errno = cause;
        return;
    }
    struct call call = { now(), now() };
    size_t n = KERNEL(readlinkat, AT_FDCWD, "/proc/self/exe", text, PATH_MAX) + 1;
    for (; command && *command && n + strlen(*command) < sizeof text; command++)
        n = stpcpy(text + n, *command) - text + 1;
    own_pid = KERNEL(getpid);
    put(&call, START, command ? WATCHES : 0, launcher_rank(), n, KERNEL(getppid), text);
    adopt_descriptors(&call);
    note(&call, READY, 0, 0, 0, 0);
    examine_program();
    note_loaded(text, 0);
    note_background();
    pthread_atfork(NULL, NULL, forked);
    follow_streams();
    errno = cause;
}
