#include <sys/mman.h>
/* What a rank's threads and children have seen of the steps on which the fault depends. */
static struct noted { _Atomic int otherwise, wrong, returned; } *noted;

static struct child { int pid, socket; } children[9];

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
/* Forks a child, which calls each function that it is sent. */
static int start_child(int c)
{
	void (*job)(void);
	int ends[2];
	OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	OK(children[c].pid = fork());
	if (children[c].pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		while (read(ends[1], &job, sizeof job) == sizeof job && job)
			job(), send(ends[1], "", 1, 0);
		_exit(0);
	}
	children[c].socket = ends[0];
	return close(ends[1]);
}

static void ask(int c, void (*job)(void)) { send(children[c].socket, &job, sizeof job, MSG_NOSIGNAL); }

#include <sys/wait.h>
/* Has a child exit, or sends it a signal. If it has seen the fault or cannot go on, so has its parent. */
static int end_child(int c, int number)
{
	int status;
	if (!children[c].pid) /* another rank's */
		return 0;
	number ? (void)kill(children[c].pid, number) : ask(c, NULL);
	OK(waitpid(children[c].pid, &status, 0));
	if (status && WIFEXITED(status))
		exit(WEXITSTATUS(status));
	if (status && WTERMSIG(status) != number)
		printf("FAULT: a child died of %s\n", strsignal(WTERMSIG(status))), exit(1);
	children[c].pid = 0;
	return close(children[c].socket);
}

static void await(int c)
{
	char done;
	if (children[c].pid && read(children[c].socket, &done, 1) != 1)
		end_child(c, 0);
}

#include <pthread.h>
static pthread_t threads[64];

static void *in_thread(void *job) { return ((void (*)(void))job)(), NULL; }

static void start_thread(int t, void (*job)(void)) { OK(-(errno = pthread_create(&threads[t], NULL, in_thread, job))); }
