#define KiB 1024L

#define MiB (1024L * 1024)

#define GiB (1024L * 1024 * 1024)

#define OK(call) ((call) < 0 ? fprintf(stderr, "cannot go on: %s: %m\n", #call), exit(2) : (void)0)

static long n; /* the result that is being checked */

static struct stat st;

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

static unsigned char *buf;

static long buf_length;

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
	static struct iovec parts[1024];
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
	struct iocb blocks[32], *list[32];
	struct io_event events[32];
	long results[32];
	if (!context)
		OK(syscall(SYS_io_setup, 32, &context));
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
	struct io_uring_params p = {0};
	long results[32], ring;
	OK(ring = syscall(SYS_io_uring_setup, 32, &p));
	char *rings = mmap(NULL, p.sq_off.array + 32 * 4, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
	struct io_uring_sqe *sqes = mmap(NULL, 32 * sizeof *sqes, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
	struct io_uring_cqe *cqes = (void *)(rings + p.cq_off.cqes);
	OK(rings == MAP_FAILED || sqes == MAP_FAILED ? -1 : 0);
	for (int i = 0; i < count; i++) {
		sqes[i] = (struct io_uring_sqe){.user_data = i, .opcode = opcode, .fd = fd,
			.addr = (long)start + i * length, .len = length, .off = offset + i * stride};
		((unsigned *)(rings + p.sq_off.array))[i] = i;
	}
	*(unsigned *)(rings + p.sq_off.tail) = count;
	OK(syscall(SYS_io_uring_enter, ring, count, count, IORING_ENTER_GETEVENTS, NULL, 0));
	for (int i = 0; i < count; i++)
		results[cqes[i].user_data] = cqes[i].res;
	munmap(rings, p.sq_off.array + 32 * 4), munmap(sqes, 32 * sizeof *sqes), close(ring);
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

/* Makes empty files, named by their numbers. */
static int populate(const char *in, int count, int width)
{
	char name[256];
	for (int i = 0; i < count; i++) {
		snprintf(name, sizeof name, "%s/%0*d", in, width, i);
		int fd = open(name, O_WRONLY | O_CREAT | O_EXCL, 0600);
		if (fd < 0 || close(fd))
			return -1;
	}
	return 0;
}

static int listed[256]; /* how often each one-letter name was listed; '?' counts names that do not belong */

#include <dirent.h>
#include <sys/syscall.h>
/* Returns the count of numbered names, and can remove them as it goes. */
static long list(const char *name, int removing)
{
	static _Alignas(8) char buffer[32768]; /* readdir's own can be far larger, which hides faults */
	char met[10000] = {0};
	long count = 0, size = 0, at = 0, error;
	int dir = open(name, O_RDONLY | O_DIRECTORY);
	if (dir < 0)
		return -1;
	memset(listed, 0, sizeof listed);
	while (errno = 0, at < size || (at = 0, size = syscall(SYS_getdents64, dir, buffer, sizeof buffer)) > 0) {
		struct dirent64 *entry = (struct dirent64 *)(buffer + at);
		char *s = entry->d_name;
		at += entry->d_reclen;
		if (*s >= '0' && *s <= '9' && !met[atoi(s) % 10000]++) {
			if (count++, removing && unlinkat(dir, s, 0))
				break;
		} else if (*s != '.')
			listed[*s >= 'a' && *s <= 'e' && !s[1] ? *s : '?']++;
	}
	error = errno;
	close(dir);
	return (errno = error) ? -1 : count;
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
