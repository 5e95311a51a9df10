/* For each way in which MPI can order two ranks, rank 0 writes a file of that name and rank 1 then reads it.
 * Those named "against" use a call whose data flows the other way, which orders nothing. */
#include <fcntl.h>
#include <mpi.h>
#include <unistd.h>

#define W MPI_COMM_WORLD
#define CASE(name, on_writer, on_reader) \
    if (rank == 0) \
        close(creat(name, 0666)), on_writer; \
    else \
        on_reader, usleep(20000), close(open(name, O_RDONLY)); \
    MPI_Barrier(W)
#define ON_BOTH(name, call) CASE(name, call, call)

static int x, y, done, which;
static MPI_Request requests[2] = { MPI_REQUEST_NULL };

static void test_until_done(void)
{
    for (done = 0; !done;)
        MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv)
{
    int rank, indices[2];
    MPI_Comm reversed;
    MPI_Message message;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(W, &rank);
    MPI_Comm_split(W, 0, -rank, &reversed);
    MPI_Barrier(W);
#define SEND MPI_Send(&x, 1, MPI_INT, 1, 7, W)
#define IRECV MPI_Irecv(&x, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, W, &requests[1])
    CASE("recv", SEND, MPI_Recv(&x, 1, MPI_INT, MPI_ANY_SOURCE, 7, W, MPI_STATUS_IGNORE));
    CASE("wait", SEND, (IRECV, MPI_Wait(&requests[1], MPI_STATUS_IGNORE)));
    CASE("waitany", SEND, (IRECV, MPI_Waitany(2, requests, &which, MPI_STATUS_IGNORE)));
    CASE("waitsome", SEND, (IRECV, MPI_Waitsome(2, requests, &done, indices, MPI_STATUSES_IGNORE)));
    CASE("testall", SEND, (IRECV, test_until_done()));
    CASE("mprobe", SEND, (MPI_Mprobe(0, 7, W, &message, MPI_STATUS_IGNORE), MPI_Mrecv(&x, 1, MPI_INT, &message, MPI_STATUS_IGNORE)));
    ON_BOTH("sendrecv", MPI_Sendrecv(&x, 1, MPI_INT, rank, 0, &y, 1, MPI_INT, rank, 0, reversed, MPI_STATUS_IGNORE));
    ON_BOTH("bcast", MPI_Bcast(&x, 1, MPI_INT, 1, reversed));
    ON_BOTH("gather", MPI_Gather(&x, 1, MPI_INT, indices, 1, MPI_INT, 1, W));
    ON_BOTH("allreduce", MPI_Allreduce(&x, &y, 1, MPI_INT, MPI_SUM, W));
    ON_BOTH("ibarrier", (MPI_Ibarrier(W, &requests[1]), test_until_done()));
    CASE("probe", SEND, MPI_Probe(0, 7, W, MPI_STATUS_IGNORE));
    if (rank == 1)
        MPI_Recv(&x, 1, MPI_INT, 0, 7, W, MPI_STATUS_IGNORE);
    ON_BOTH("empty", MPI_Bcast(&x, 0, MPI_INT, 0, W));
    ON_BOTH("scan", MPI_Scan(&x, &y, 1, MPI_INT, MPI_SUM, W));
    ON_BOTH("against-bcast", MPI_Bcast(&x, 1, MPI_INT, 1, W));
    ON_BOTH("against-reduce", MPI_Reduce(&x, &y, 1, MPI_INT, MPI_SUM, 0, W));
    CASE("against-send", MPI_Recv(&x, 1, MPI_INT, 1, 7, W, MPI_STATUS_IGNORE), MPI_Send(&x, 1, MPI_INT, 0, 7, W));
    return MPI_Finalize();
}
