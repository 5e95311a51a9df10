/* A program with a race: rank 0 writes 40 files in its working folder, and rank 1 only sleeps before it reads the last. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    char name[20];
    int i, rank, value = 39;
    FILE *f;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    for (i = 0; rank == 0 && i < 40; i++) {
        sprintf(name, "part-%d", i);
        if ((f = fopen(name, "w")))
            fprintf(f, "%d\n", i), fclose(f);
    }
    if (rank == 1) {
        usleep(40000);
        if (!(f = fopen("part-39", "r")) || fscanf(f, "%d", &value) != 1)
            perror("part-39"), value = 0;
    }
    MPI_Finalize();
    return value != 39;
}
