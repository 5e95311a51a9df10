#include <sys/mman.h>
static _Atomic long *shared; /* between the ranks: the arrivals at barriers, and a vote */

static long awaited;

static void arrive(void) { awaited += RANKS, ++*shared; }

#include <sched.h>
static int all_arrived(void) { return sched_yield(), *shared >= awaited; }

static void barrier(void)
{
	for (arrive(); !all_arrived();)
		;
}

static int any_rank(int vote)
{
	shared[1] += vote;
	barrier();
	vote = shared[1];
	barrier();
	shared[1] = 0;
	barrier();
	return vote;
}

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
/* Returns in each rank. The parent exits as the first rank to fail does, and that ends the others. */
static void start_ranks(void)
{
	int status;
	shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	for (pid_t child; rank < RANKS; rank++) {
		OK(child = fork());
		if (child == 0) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			srandom(getpid());
			return;
		}
	}
	while (wait(&status) > 0)
		if (status && WIFEXITED(status))
			exit(WEXITSTATUS(status));
		else if (status)
			printf("FAULT: a rank died of %s\n", strsignal(WTERMSIG(status))), exit(1);
	puts("no fault seen"), exit(0);
}

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
/* Returns in each rank. The parent exits with 1 if none reaches a barrier for STALL seconds. */
static void start_timed_ranks(void)
{
	int status, left = RANKS;
	shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	for (pid_t child; rank < RANKS; rank++) {
		OK(child = fork());
		if (child == 0) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			srandom(getpid());
			dup2(open("/dev/null", O_WRONLY), 1), dup2(1, 2); /* a stuck rank must not hold a pipe open */
			return;
		}
	}
	for (long seen = 0, still = 0; left > 0; usleep(10000)) {
		if (waitpid(-1, &status, WNOHANG) > 0 && (left--, status))
			fputs("cannot go on: a call failed\n", stderr), exit(2);
		if ((still = seen == *shared ? still + 1 : 0) > STALL * 100)
			printf("FAULT: no progress for %d s\n", STALL), exit(1);
		seen = *shared;
	}
	puts("no fault seen"), exit(0);
}
