/* load FILE PROCESSES BYTES CALLS: each process writes its share of a file's blocks, and when all have, reads its neighbour's.
 * It prints the seconds that took. The file is gone through again once it has 1 GiB. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    long processes = atol(argv[2]), bytes = atol(argv[3]), each = atol(argv[4]) / 2 / processes, blocks = (1L << 30) / bytes / processes, i;
    char *data = calloc(1, bytes);
    struct timespec began, ended;
    int reads, p, status, failed = 0;
    close(open(argv[1], O_CREAT, 0666));
    clock_gettime(CLOCK_MONOTONIC, &began);
    for (reads = 0; reads < 2; reads++) {
        for (p = 0; p < processes; p++)
            if (fork() == 0) {
                int fd = open(argv[1], O_RDWR);
                for (i = 0; i < each; i++) {
                    off_t at = (i % blocks * processes + (p + reads) % processes) * bytes;
                    if ((reads ? pread(fd, data, bytes, at) : pwrite(fd, data, bytes, at)) != bytes)
                        _exit(1);
                }
                _exit(0);
            }
        while (wait(&status) > 0)
            failed |= status;
    }
    clock_gettime(CLOCK_MONOTONIC, &ended);
    printf("%f\n", ended.tv_sec - began.tv_sec + (ended.tv_nsec - began.tv_nsec) / 1e9);
    return failed != 0;
}
