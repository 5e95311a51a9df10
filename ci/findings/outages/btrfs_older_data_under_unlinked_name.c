/*
 * EXPLORE-lost-data-rare: older data after an outage
 *
 * Expected: in ["a1"], at offset 0, data of step 5
 * Seen:     data of step 2, for 8 KiB
 * It showed once, and not in 576 more runs.
 *
 * Mount:    btrfs (rw,relatime,discard=async,space_cache=v2,subvolid=5,subvol=/)
 * Kernel:   Linux 7.3.0-fc-v793, on 1 node
 * Found by: pfstest (devel), with seed 277601
 *
 * 1. rank 0: fd1 = open("a1", O_RDWR | O_CREAT | O_EXCL, 0600)
 * 2. rank 0: pwrite(fd1, data, 8192, 0)
 * 3. rank 0: fsync(fd1)
 * 4. rank 0: sync_folder(".")
 * 5. rank 0: pwrite(fd1, data, 64 * KiB, 0)
 * 6. rank 0: fsync(fd1)
 * 7. rank 0: sync_folder(".")
 * 8. rank 0: unlink("a1")
 * 9. rank 0: pwrite(fd1, data, 4095, 64 * KiB)
 * 10. rank 0: fsync(fd1)
 * -- a client outage, on the client of rank 0
 * 11. rank 0: pwrite(fd1, data, 4095, 68 * KiB - 1)
 * 12. rank 0: pread(fd1, buffer, 76 * KiB - 2, 0)
 *
 *     cc this.c && ./a.out DIR [PEER_DIR] COMMAND
 *
 * IT BRINGS ABOUT UP TO 100 OUTAGES, by running COMMAND. That takes the client down, and ends when it is back.
 * It was found with: cut-power
 * PEER_DIR is DIR through a second mount, for rank 1. All runs on this machine, which COMMAND must not reset.
 * It exits with 1 if it sees the fault, 0 if not, and 2 if it cannot tell.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define OUTAGES 100
#define COPIES 8
#define ROUNDS 1
#define VICTIM 0 /* the rank whose client goes down, or -1 */
#define HANGS 0
#define STALL 30 /* seconds */
#define LEASE 0 /* seconds */
#define STALE 0 /* milliseconds */
static int id, salt;
static char folder[4096];

/* All data is cut from the sequence 1, 2 ... 251, 1, 2 ... */
static unsigned char sequence(long i) { return 1 + i % 251; }

#define KiB 1024L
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
static unsigned char byte(int step, long i) { return sequence(i + 17 * step + salt); }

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

static int sync_folder(const char *name)
{
	int fd = open(name, O_RDONLY | O_DIRECTORY);
	return fd < 0 || fsync(fd) || close(fd) ? -1 : 0;
}

static int erase(const char *name, const struct stat *status, int kind, struct FTW *where) { return remove(name), 0; }
static char *dirs[2]; /* the folder as each rank reaches it */
static struct run { int done, error, wrong; } *run; /* how many steps succeeded, and any error of a step or a close */
static struct copy { volatile int ready, rounds, tries, granted; struct run runs[ROUNDS]; } *copies;
static volatile int *over;

/* Chooses a run's folder and its data. */
static void select_run(int try, int copy, int round)
{
	snprintf(folder, sizeof folder, "reproducer-%d-%d/%d.%d", id, try, copy, round);
	run = &copies[copy].runs[round], salt = 101 * try + 31 * copy + 7 * round;
}

/* Every path is whole, since the outage may replace the mount. */
static char *path(int rank, const char *name)
{
	static char paths[2][8192];
	static int turn;
	snprintf(paths[turn ^= 1], sizeof *paths, "%s/%s/%s", dirs[rank], folder, name);
	return paths[turn];
}

#define STEP(call) do { if ((n = (call)) < 0) { run->error = errno ?: EIO; goto out; } run->done++; } while (0)
#define WRITE(call) STEP((errno = 0, (call) == buf_length ? 0 : -1))
#define CLOSE(fd) do { if (fd >= 0 && close(fd)) run->error = -1; fd = -1; } while (0)

static int sync_path(const char *name)
{
	int fd = open(name, O_RDONLY), failed = fd < 0 || (fsync(fd) && errno != EINVAL), error = errno;
	return (fd >= 0 && close(fd)) || (errno = error, failed) ? -1 : 0;
}

/* Whether a new file can be made through a rank's mount. */
static int works(int rank)
{
	char name[8192];
	snprintf(name, sizeof name, "%s/reproducer-%d-%d.probe", dirs[rank], id, getpid());
	int fd = open(name, O_WRONLY | O_CREAT, 0600);
	return fd >= 0 && !(ftruncate(fd, 1) | close(fd) | unlink(name));
}

/* Keeps the files open until the outage is over. A client that has been dead for a second lets go of them, so that it can be unmounted. */
static int await_outage(int copy)
{
	copies[copy].ready = 1;
	for (int failures = 0; !*over; usleep(10000))
		if (VICTIM >= 0 && (failures = works(VICTIM) ? 0 : failures + 1) > 100)
			return -1;
	return 0;
}

/* Reads a name whole, past the cache. An error other than a missing name gets the stall time to pass. */
static long look(int rank, const char *name)
{
	for (time_t end = time(NULL) + STALL;; usleep(100000)) {
		long got = 0, k = -1;
		int fd = open(path(rank, name), O_RDONLY), error;
		if (fd >= 0 && !fstat(fd, &st)) {
			posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
			for (buffer(st.st_size + 4096); got < buf_length && (k = read(fd, buf + got, buf_length - got)) > 0;)
				got += k;
		}
		error = errno, close(fd), errno = error;
		if (k >= 0 || errno == ENOENT || errno == EISDIR || time(NULL) > end)
			return k < 0 ? -1 : got;
	}
}

static void overdue(int number)
{
	if (HANGS)
		puts("FAULT: calls have not returned, though the outage is over");
	else
		fputs("cannot go on: calls have not returned, though the outage is over\n", stderr);
	exit(HANGS ? 1 : 2);
}

/* Runs the command, and returns whether it succeeded. */
static int outage(const char *command)
{
	char node[256] = "";
	int status, child;
	gethostname(node, sizeof node - 1);
	setenv("PFSTEST_OUTAGE_NODE", node, 1), setenv("PFSTEST_OUTAGE_DIR", dirs[VICTIM > 0], 1);
	OK(child = fork());
	if (child == 0)
		setsid(), execl("/bin/sh", "sh", "-c", command, NULL), _exit(127);
	return waitpid(child, &status, 0) > 0 && !status;
}

static void steps(int copy)
{
	int fd1 = -1;

	STEP(fd1 = open(path(0, "a1"), O_RDWR | O_CREAT | O_EXCL, 0600));
	WRITE(pwrite(fd1, data(2, 0, 8192), 8192, 0));
	STEP(fsync(fd1));
	STEP(sync_folder(path(0, ".")));
	WRITE(pwrite(fd1, data(5, 0, 64 * KiB), 64 * KiB, 0));
	STEP(fsync(fd1));
	STEP(sync_folder(path(0, ".")));
	STEP(unlink(path(0, "a1")));
	WRITE(pwrite(fd1, data(9, 0, 4095), 4095, 64 * KiB));
	STEP(fsync(fd1));
	if (await_outage(copy))
		goto out;
	WRITE(pwrite(fd1, data(11, 0, 4095), 4095, 68 * KiB - 1));
	STEP(pread(fd1, buffer(76 * KiB - 2), 76 * KiB - 2, 0));
out:
	CLOSE(fd1);
	return;
}

/* What a rank must find, by how far the steps got. */
static void check(int copy, int rank)
{
	if (run->done == 12) {
		n = look(rank, "a1");
		EXPECT((n < 0 && errno == ENOENT) ||
		       ((n >= 64 * KiB && n <= 72 * KiB - 2) &&
		       EVERY(0, 64 * KiB, buf[i] == byte(5, i)) &&
		       EVERY(64 * KiB, 68 * KiB - 1, buf[i] == 0 || buf[i] == byte(9, i - 64 * KiB)) &&
		       EVERY(68 * KiB - 1, 72 * KiB - 2, buf[i] == 0 || buf[i] == byte(11, i - (68 * KiB - 1)))));
	} else if (run->done == 10 || run->done == 11) {
		n = look(rank, "a1");
		EXPECT((n < 0 && errno == ENOENT) ||
		       ((n >= 64 * KiB && n <= 72 * KiB - 2) &&
		       EVERY(0, 64 * KiB, buf[i] == byte(5, i)) &&
		       EVERY(64 * KiB, 68 * KiB - 1, buf[i] == 0 || buf[i] == byte(9, i - 64 * KiB)) &&
		       EVERY(68 * KiB - 1, 72 * KiB - 2, buf[i] == 0 || buf[i] == byte(11, i - (68 * KiB - 1)))));
	}
}

/* Each copy is a process. */
static void play(int try, int copy)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	select_run(try, copy, 0);
	copies[copy].rounds++;
	srandom(getpid()), usleep(try % 2 ? 0 : random() % 10000);
	steps(copy);
	copies[copy].ready = 1;
	_exit(0);
}

int main(int argc, char **argv)
{
	int folders = argc - 2;
	if (folders < 1 || folders > 2)
		return fprintf(stderr, "usage: %s DIR [PEER_DIR] COMMAND\n", argv[0]), 2;
	OK((dirs[0] = realpath(argv[1], NULL)) && (dirs[1] = realpath(argv[folders], NULL)) ? 0 : -1);
	id = (time(NULL) * 1000 + getpid()) % 1000000000; /* in a container, every run has the same pid */
	copies = mmap(NULL, COPIES * sizeof *copies + sizeof *over, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	over = (int *)(copies + COPIES);
	signal(SIGALRM, overdue);
	for (int try = 1, status; try <= OUTAGES; try++) {
		pid_t children[COPIES];
		memset(copies, 0, COPIES * sizeof *copies + sizeof *over);
		snprintf(folder, sizeof folder, "reproducer-%d-%d", id, try);
		OK(mkdir(path(0, ""), 0700));
		for (int copy = 0; copy < COPIES; copy++)
			select_run(try, copy, 0), OK(mkdir(path(0, ""), 0700));
		OK(sync_path(path(0, "..")));
		OK(sync_path(dirs[0]));
		for (int copy = 0; copy < COPIES; copy++) {
			OK(children[copy] = fork());
			if (children[copy] == 0)
				play(try, copy);
		}
		if (try % 2 == 0) { /* It was found among other programs, whose flushes can meet these steps at any point. */
			for (int copy = random() % COPIES, steps = random() % 10 + 1, waited = 0; copies[copy].runs[0].done < steps && !copies[copy].ready && waited < 10000; waited++)
				usleep(100);
			int fd = open(dirs[0], O_RDONLY);
			alarm(STALL), syncfs(fd), close(fd), alarm(0);
		}
		for (int copy = 0, waited = 0; copy < COPIES; usleep(1000))
			if (copies[copy].ready)
				copy++;
			else
				OK(++waited > 1000 * (STALL + STALE) ? (errno = ETIMEDOUT, -1) : 0);

		if (!outage(argv[argc - 1]))
			return fputs("cannot go on: the command failed\n", stderr), 2;
		for (alarm(STALL); !works(0) || !works(1);)
			usleep(10000);
		*over = 1;
		for (int copy = 0; copy < COPIES; copy++) {
			alarm(STALL), waitpid(children[copy], &status, 0);
			if (status && copies[copy].rounds) /* It was killed. */
				copies[copy].runs[copies[copy].rounds - 1].error = -1;
		}
		*over = 2;

		alarm(0), usleep(STALE * 1000);
		for (int copy = 0; copy < COPIES; copy++)
			for (int round = 0; round < copies[copy].rounds; round++)
				alarm(2 * STALL + LEASE), select_run(try, copy, round), check(copy, 1), check(copy, 0);
		alarm(0);
		snprintf(folder, sizeof folder, "reproducer-%d-%d", id, try);
		nftw(path(0, ""), erase, 8, FTW_DEPTH | FTW_PHYS);
	}
	puts("no fault seen");
	return 0;
}
