/* measure LOG COMMAND...: runs the command, and appends its wall time (ms), processor time (ms)
 * and peak memory (MB) to LOG. Exits as the command did. */
#include "bench.h"

#include <err.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static double milliseconds(struct timeval time)
{
    return (double)time.tv_sec * 1e3 + (double)time.tv_usec / 1e3;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(2, "usage: measure LOG COMMAND...");

    pid_t child;
    int status;
    struct rusage usage;
    double start = bench_now_ns();
    if (posix_spawnp(&child, argv[2], NULL, NULL, argv + 2, environ) != 0)
        errx(127, "cannot start %s", argv[2]);
    if (wait4(child, &status, 0, &usage) < 0)
        err(1, "wait4");
    double wall = (bench_now_ns() - start) / 1e6;
    double processor = milliseconds(usage.ru_utime) + milliseconds(usage.ru_stime);

    FILE *log = fopen(argv[1], "a");
    if (!log || fprintf(log, "%f %f %f\n", wall, processor, (double)usage.ru_maxrss / 1024) < 0 ||
        fclose(log) != 0)
        err(1, "%s", argv[1]);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
