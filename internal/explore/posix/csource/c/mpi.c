#include <mpi.h>
static MPI_Request arrival;

static void arrive(void) { MPI_Ibarrier(MPI_COMM_WORLD, &arrival); }

static int all_arrived(void)
{
	int done;
	MPI_Test(&arrival, &done, MPI_STATUS_IGNORE);
	return done;
}

static void barrier(void)
{
	for (arrive(); !all_arrived();)
		;
}

static int any_rank(int vote)
{
	MPI_Allreduce(MPI_IN_PLACE, &vote, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	return vote;
}

/* MPI_Abort makes the launcher exit with this rank's code. */
static void abort_others(int code, void *process)
{
	if (code && getpid() == (long)process)
		fflush(stdout), MPI_Abort(MPI_COMM_WORLD, code);
}

static void start_ranks(void)
{
	int size;
	MPI_Init(NULL, NULL);
	on_exit(abort_others, (void *)(long)getpid());
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	if (size != RANKS)
		fprintf(stderr, "this takes %d ranks\n", RANKS), exit(2);
	MPI_Bcast(&id, 1, MPI_INT, 0, MPI_COMM_WORLD);
	srandom(getpid());
}

#include <signal.h>
static void stalled(int number) { puts("FAULT: no progress"), exit(1); }

static void start_timed_ranks(void) { start_ranks(), signal(SIGALRM, stalled); }
