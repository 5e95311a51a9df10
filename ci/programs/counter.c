/* A correct program: each rank raises a counter in its working folder, under a lock. */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static long raise_by(long step)
{
    long value = 0;
    int fd = open("counter", O_RDWR | O_CREAT, 0666);
    if (fd < 0 || fcntl(fd, F_SETLKW, &(struct flock) { .l_type = F_WRLCK }) || pread(fd, &value, sizeof value, 0) < 0)
        return perror("counter"), -1;
    usleep(30000);
    value += step;
    if (step && (pwrite(fd, &value, sizeof value, 0) < 0 || fsync(fd)))
        return perror("counter"), -1;
    close(fd);
    return value;
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (rank == 0)
        close(creat("counter", 0666));
    MPI_Barrier(MPI_COMM_WORLD);
    raise_by(1);
    MPI_Barrier(MPI_COMM_WORLD);
    long value = rank == 0 ? raise_by(0) : ranks;
    if (value != ranks)
        printf("the counter is %ld, not %d\n", value, ranks);
    MPI_Finalize();
    return value != ranks;
}
