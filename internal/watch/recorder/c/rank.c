#include <stdlib.h>

/* An MPI launcher's variables come first, since one may run inside a step of Slurm's. */
static int launcher_rank(void)
{
    const char *names[] = { "OMPI_COMM_WORLD_RANK", "PMI_RANK", "FLUX_TASK_RANK", "PALS_RANKID", "PMIX_RANK", "SLURM_PROCID" };
    unsigned i;
    for (i = 0; i < sizeof names / sizeof *names; i++)
        if (getenv(names[i]))
            return atoi(getenv(names[i]));
    return -1;
}
