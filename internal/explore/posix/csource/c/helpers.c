#define KiB 1024L

#define MiB (1024L * 1024)

#define GiB (1024L * 1024 * 1024)

#define OK(call) ((call) < 0 ? fprintf(stderr, "cannot go on: %s: %m\n", #call), exit(2) : (void)0)

static __thread long n; /* the result that is being checked */

static __thread struct stat st;

static void fault(int line, const char *right)
{
	printf("FAULT in %s\nline %d: n is %ld (%s), and this is false: %s\n", folder, line, n, n < 0 ? strerror(errno) : "no error", right);
	exit(1);
}

#define EXPECT(right) ((right) ? (void)0 : fault(__LINE__, #right))

/* Whether every byte i that was read, from one position up to another, is right. */
#define EVERY(from, to, right) ({ long i = from; while (i < to && i < n && (right)) i++; i >= to || i >= n; })

/* Byte i of a step's data. It is never 0. */
static unsigned char byte(int step, long i) { return sequence(i + 17 * step); }

static __thread unsigned char *buf;

static __thread long buf_length;

static void *buffer(long length)
{
	free(buf);
	OK(-posix_memalign((void **)&buf, 65536, buf_length = length));
	return memset(buf, 0xfd, length);
}

static void *data(int step, long from, long length)
{
	buffer(length);
	for (long i = 0; i < length; i++)
		buf[i] = byte(step, from + i);
	return buf;
}

static void *zeros(long length) { return memset(buffer(length), 0, length); }

#define WROTE(call) OK((call) == buf_length ? 0 : -1)

static long sum(long so_far, long more) { return more < 0 ? -1 : so_far + more; }

static int at(int fd, long offset) { return lseek(fd, offset, SEEK_SET) < 0 ? -1 : fd; }

#include <sys/uio.h>
static struct iovec *segments(void *start, long length, int count)
{
	static __thread struct iovec parts[1024];
	for (long i = 0, each = length / count; i < count; i++)
		parts[i] = (struct iovec){(char *)start + i * each, i < count - 1 ? each : length - i * each};
	return parts;
}

/* The mount made a write short, or interrupted it. Both are allowed, so carry on. An offset of -1 is write(). */
static long resume(int fd, char *from, long length, long offset)
{
	for (long done = 0, k; done < length; done += k < 0 ? 0 : k) {
		k = offset < 0 ? write(fd, from + done, length - done) : pwrite(fd, from + done, length - done, offset + done);
		if (k == 0 || (k < 0 && errno != EINTR))
			return -1;
	}
	return length;
}

#include <sys/mman.h>
static long map_write(int fd, void *from, long length, long offset, int sync)
{
	long skip = offset % getpagesize();
	char *map = mmap(NULL, skip + length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset - skip);
	if (map == MAP_FAILED)
		return -1;
	memcpy(map + skip, from, length);
	return (sync && msync(map, skip + length, sync)) || munmap(map, skip + length) ? -1 : length;
}

#include <sys/mman.h>
static long map_read(int fd, void *to, long length, long offset)
{
	long skip = offset % getpagesize();
	char *map = mmap(NULL, skip + length, PROT_READ, MAP_SHARED, fd, offset - skip);
	if (map == MAP_FAILED)
		return -1;
	memcpy(to, map + skip, length);
	return munmap(map, skip + length) ? -1 : length;
}

static struct mapping { char *memory; long length, offset; } maps[1024];

#include <sys/mman.h>
/* Makes a mapping that lasts, and returns its number. */
static int map(int fd, long length, long offset)
{
	static _Atomic int made;
	int m = made++ % 1024;
	maps[m] = (struct mapping){mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset), length, offset};
	return maps[m].memory == MAP_FAILED ? -1 : m;
}

static long store(int m, void *from, long length, long offset) { return memcpy(maps[m].memory + offset - maps[m].offset, from, length), length; }

static long load(int m, void *to, long length, long offset) { return memcpy(to, maps[m].memory + offset - maps[m].offset, length), length; }

static int sync_map(int m) { return msync(maps[m].memory, maps[m].length, MS_SYNC); }

static int unmap(int m) { return m < 0 ? 0 : munmap(maps[m].memory, maps[m].length); }

/* Writes until there is no room, or all the pieces are written. */
static long fill(int fd, int step, long length, long offset, long count)
{
	long k = 0;
	while (k < count && resume(fd, data(step, k * length, length), length, offset + k * length) > 0)
		k++;
	return (k < count && errno != ENOSPC && errno != EDQUOT) || (fsync(fd) && errno != ENOSPC && errno != EDQUOT) ? -1 : 0;
}

/* Adds up the results of pieces, as far as the first that is short. */
static long total(long *results, int count, long length)
{
	long bytes = 0;
	for (int i = 0; i < count && bytes == i * length; bytes += results[i++])
		if (results[i] < 0)
			return errno = -results[i], -1;
	return bytes;
}

#include <linux/aio_abi.h>
#include <sys/syscall.h>
/* Submits count pieces together with io_submit, and waits for them. */
static long aio(int command, int fd, void *start, long length, long offset, int count, long stride)
{
	static aio_context_t context;
	static int owner; /* a child does not inherit it */
	struct iocb blocks[32], *list[32];
	struct io_event events[32];
	long results[32];
	if (owner != getpid())
		owner = getpid(), context = 0, OK(syscall(SYS_io_setup, 32, &context));
	for (int i = 0; i < count; i++)
		*(list[i] = &blocks[i]) = (struct iocb){.aio_data = i, .aio_lio_opcode = command, .aio_fildes = fd,
			.aio_buf = (long)start + i * length, .aio_nbytes = length, .aio_offset = offset + i * stride};
	if (syscall(SYS_io_submit, context, (long)count, list) != count ||
	    syscall(SYS_io_getevents, context, (long)count, (long)count, events, NULL) != count)
		return -1;
	for (int i = 0; i < count; i++)
		results[events[i].data] = events[i].res;
	return total(results, count, length);
}

#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>
/* Submits count pieces together with io_uring, and waits for them. */
static long uring(int opcode, int fd, void *start, long length, long offset, int count, long stride)
{
	static struct io_uring_params p;
	static struct io_uring_sqe *sqes;
	static char *rings;
	static int ring, owner; /* It is kept, since its end would interrupt a later call. */
	long results[32];
	if (owner != getpid()) {
		owner = getpid(), memset(&p, 0, sizeof p);
		OK(ring = syscall(SYS_io_uring_setup, 32, &p));
		rings = mmap(NULL, p.sq_off.array + 32 * 4, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
		sqes = mmap(NULL, 32 * sizeof *sqes, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
		OK(rings == MAP_FAILED || sqes == MAP_FAILED ? -1 : 0);
	}
	_Atomic unsigned *sent = (void *)(rings + p.sq_off.tail), *taken = (void *)(rings + p.cq_off.head);
	for (int i = 0; i < count; i++, ++*sent) {
		sqes[i] = (struct io_uring_sqe){.user_data = i, .opcode = opcode, .fd = fd,
			.addr = (long)start + i * length, .len = length, .off = offset + i * stride};
		((unsigned *)(rings + p.sq_off.array))[*sent % 32] = i;
	}
	OK(syscall(SYS_io_uring_enter, ring, count, count, IORING_ENTER_GETEVENTS, NULL, 0));
	for (int i = 0; i < count; i++, ++*taken) {
		struct io_uring_cqe *done = (struct io_uring_cqe *)(rings + p.cq_off.cqes) + *taken % p.cq_entries;
		results[done->user_data] = done->res;
	}
	return total(results, count, length);
}

#include <sys/syscall.h>
static long copy_range(int from, loff_t from_offset, int to, loff_t offset, long length)
{
	long done = 0, k = 1;
	while (done < length && (k = syscall(SYS_copy_file_range, from, &from_offset, to, &offset, length - done, 0)) > 0)
		done += k;
	return k < 0 ? -1 : done;
}

#include <sys/sendfile.h>
static long send_range(int from, off_t from_offset, int to, long offset, long length)
{
	long done = 0, k = lseek(to, offset, SEEK_SET);
	while (k >= 0 && done < length && (k = sendfile(to, from, &from_offset, length - done)) > 0)
		done += k;
	return k < 0 ? -1 : done;
}

static long splice_range(int from, loff_t from_offset, int to, loff_t offset, long length)
{
	long done = 0, k = 1;
	int ends[2];
	OK(pipe(ends));
	while (k > 0 && done < length && (k = splice(from, &from_offset, ends[1], NULL, length - done, 0)) > 0)
		for (long end = done + k; done < end && (k = splice(ends[0], NULL, to, &offset, end - done, 0)) > 0;)
			done += k;
	close(ends[0]), close(ends[1]);
	return k < 0 ? -1 : done;
}

#include <sys/ioctl.h>
static long clone_range(int from, long from_offset, int to, long offset, long length)
{
	long request[4] = {from, from_offset, length, offset}; /* struct file_clone_range */
	return ioctl(to, _IOW(0x94, 13, request), request) ? -1 : length; /* FICLONERANGE */
}

#include <sys/ioctl.h>
static long dedupe_range(int from, long from_offset, int to, long offset, long length)
{
	long request[7] = {from_offset, length, 1, to, offset}; /* struct file_dedupe_range, with one target */
	if (ioctl(from, _IOWR(0x94, 54, long[3]), request))     /* FIDEDUPERANGE */
		return -1;
	return (int)request[6] < 0 ? errno = -(int)request[6], -1 : 0;
}

#include <sys/ioctl.h>
static long exchange_range(int from, long from_offset, int to, long offset, long length)
{
	long request[5] = {from, from_offset, offset, length}; /* struct xfs_exchange_range */
	return ioctl(to, _IOW('X', 129, request), request) ? -1 : length; /* XFS_IOC_EXCHANGE_RANGE */
}

#include <linux/fiemap.h>
#include <sys/ioctl.h>
/* Answers as SEEK_DATA would, from the map of extents. */
static long first_extent(int fd, long offset)
{
	_Alignas(8) char room[sizeof(struct fiemap) + sizeof(struct fiemap_extent)] = {0};
	struct fiemap *request = (void *)room;
	*request = (struct fiemap){.fm_start = offset, .fm_length = -1, .fm_flags = FIEMAP_FLAG_SYNC, .fm_extent_count = 1};
	if (fstat(fd, &st) || (offset < st.st_size && ioctl(fd, _IOWR('f', 11, struct fiemap), request)))
		return -1;
	long first = request->fm_extents[0].fe_logical;
	return !request->fm_mapped_extents || first >= st.st_size ? errno = ENXIO, -1 : first > offset ? first : offset;
}

#include <sys/ioctl.h>
static int toggle_nodump(int fd)
{
	long flags = 0;
	return ioctl(fd, _IOR('f', 1, long), &flags) || (flags ^= 0x40, ioctl(fd, _IOW('f', 2, long), &flags)) ? -1 : 0; /* FS_IOC_SETFLAGS */
}

#include <signal.h>
static void interrupt(int number, siginfo_t *from, void *context)
{
	if (from->si_code != SI_TIMER) /* but from alarm(), which times a hang */
		puts("FAULT: no progress"), exit(1);
}

#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
/* Starts a timer that interrupts this thread's calls, and returns it. */
static int signal_every(long milliseconds)
{
	struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM, ._sigev_un._tid = syscall(SYS_gettid)};
	struct timespec period = {milliseconds / 1000, milliseconds % 1000 * 1000000};
	int timer;
	sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = interrupt, .sa_flags = SA_SIGINFO}, NULL);
	OK(syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer));
	OK(syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){period, period}, NULL));
	return timer;
}

#define SIGNAL_AFTER(milliseconds, call) ({ int timer = signal_every(milliseconds), result = call; syscall(SYS_timer_delete, timer); result; })

static int link_descriptor(int fd, const char *name)
{
	char path[32];
	sprintf(path, "/proc/self/fd/%d", fd);
	return linkat(AT_FDCWD, path, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
}

/* F_GETLK gives 1 if a lock is in the way. */
static int lock(int fd, int command, short type, long offset, long length)
{
	struct flock range = {.l_type = type, .l_start = offset, .l_len = length};
	return fcntl(fd, command, &range) ? -1 : command == F_GETLK && range.l_type != F_UNLCK;
}

static int sync_folder(const char *name)
{
	int fd = open(name, O_RDONLY | O_DIRECTORY);
	return fd < 0 || fsync(fd) || close(fd) ? -1 : 0;
}

/* Makes empty files, or links to one, named by their numbers. */
static int populate(const char *in, int count, int width, const char *linked)
{
	char name[4096];
	for (int i = 0; i < count; i++) {
		snprintf(name, sizeof name, "%s/%0*d", in, width, i);
		int fd = linked ? link(linked, name) : open(name, O_WRONLY | O_CREAT | O_EXCL, 0600);
		if (fd < 0 || (!linked && close(fd)))
			return -1;
	}
	return 0;
}

static __thread int names; /* how many the last call gave, besides numbered ones */

static __thread char *given[1024];

static void give(const char *name) { free(given[names]), given[names] = strdup(name), names += names < 1023; }

/* How often the last call gave a name. */
static int listed(const char *name)
{
	int times = 0;
	for (int i = 0; i < names; i++)
		times += !strcmp(given[i], name);
	return times;
}

static long read_link(const char *name)
{
	char target[4096] = {0};
	names = 0;
	return readlink(name, target, sizeof target - 1) < 0 ? -1 : (give(target), 0);
}

static long list_xattrs(int fd)
{
	char all[65536];
	long size = flistxattr(fd, all, sizeof all);
	for (long i = names = 0; i < size; i += strlen(all + i) + 1)
		if (!strncmp(all + i, "user.pfstest", 12))
			give(all + i);
	return size < 0 ? -1 : 0;
}

#include <dirent.h>
#include <sys/syscall.h>
enum { COUNT, STAT, UNLINK }; /* what to do with each numbered name */
/* Returns the count of numbered names. */
static long list_open(int dir, int each)
{
	_Alignas(8) char buffer[32768]; /* readdir's own can be far larger, which hides faults */
	char met[10000] = {0};
	struct stat status;
	long count = names = 0, size = 0, at = 0;
	while (at < size || (at = 0, size = syscall(SYS_getdents64, dir, buffer, sizeof buffer)) > 0) {
		struct dirent64 *entry = (struct dirent64 *)(buffer + at);
		char *s = entry->d_name;
		at += entry->d_reclen;
		if (*s >= '0' && *s <= '9' && !met[atoi(s) % 10000]++) {
			if (count++, each == UNLINK ? unlinkat(dir, s, 0) : each == STAT && fstatat(dir, s, &status, 0))
				return -1;
		} else if (*s != '.')
			give(s);
	}
	return size < 0 ? -1 : count;
}

static long list(const char *name, int each)
{
	int dir = open(name, O_RDONLY | O_DIRECTORY);
	long count = dir < 0 ? -1 : list_open(dir, each), error = errno;
	close(dir);
	return errno = error, count;
}

#include <sys/ioctl.h>
/* Asks Lustre for stripes, or XFS for an extent size. Other filesystems refuse both, and that is fine. */
static int create_striped(const char *name, unsigned size, unsigned count)
{
	unsigned layout[16384] = {0x0bd10bd0, 1, 0, 0, 0, 0, size, 0xffff0000 | count}; /* struct lov_user_md_v1 */
	unsigned hint[7] = {0x800, size};                                               /* struct fsxattr */
	int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_NOCTTY | O_ASYNC, 0600);    /* O_LOV_DELAY_CREATE */
	if (fd >= 0 && ioctl(fd, _IOW('f', 154, long), layout))                         /* LL_IOC_LOV_SETSTRIPE */
		ioctl(fd, _IOW('X', 32, hint), hint);                                   /* FS_IOC_FSSETXATTR */
	return fd < 0 ? -1 : close(fd);
}

/* Asks Lustre for one stripe up to an offset, and more from there. Other filesystems refuse, and that is fine. */
static int create_composite(const char *name, long end, unsigned size, unsigned count)
{
	unsigned layout[48] = {0x0bd60bd0, sizeof layout, 0, 2 << 16, /* struct lov_comp_md_v1, with two entries */
		[12] = end, end >> 32, 128, 32, [22] = end, end >> 32, -1, -1, 160, 32,
		[32] = 0x0bd10bd0, 1, [38] = size, 0xffff0001, 0x0bd10bd0, 1, [46] = size, 0xffff0000 | count};
	int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_NOCTTY | O_ASYNC, 0600); /* O_LOV_DELAY_CREATE */
	fsetxattr(fd, "lustre.lov", layout, sizeof layout, 0);
	return fd < 0 ? -1 : close(fd);
}

#include <time.h>
/* Waits for up to a millisecond, so that racing calls meet at every stage. */
static void stagger(void)
{
	struct timespec from, now;
	long wait = random() % (1000000 >> random() % 8);
	clock_gettime(CLOCK_MONOTONIC, &from);
	do
		clock_gettime(CLOCK_MONOTONIC, &now);
	while ((now.tv_sec - from.tv_sec) * 1000000000 + now.tv_nsec - from.tv_nsec < wait);
}

#include <sys/resource.h>
static void allow_many_files(void)
{
	struct rlimit limit;
	getrlimit(RLIMIT_NOFILE, &limit), limit.rlim_cur = limit.rlim_max, setrlimit(RLIMIT_NOFILE, &limit);
}

static int enter(int copy)
{
	char name[sizeof folder + 16];
	snprintf(name, sizeof name, "%s/%d", folder, copy);
	OK(chdir(name));
	return 1;
}

#define IN_EACH_FOLDER for (int c = 0; c < FOLDERS && enter(c); c++)

#include <ftw.h>
static int erase(const char *name, const struct stat *status, int kind, struct FTW *where) { return remove(name), 0; }
