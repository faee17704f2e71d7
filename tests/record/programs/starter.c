/* starter PROGRAM: runs `PROGRAM work 1` in each way that there is, with nothing to inherit. */
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WAYS = 10 };

static int start(int way, char *path)
{
    char *words[] = {path, "work", "1", NULL}, *own[] = {"LD_PRELOAD=libm.so.6", NULL};
    int status;
    switch (way) {
    case 0:
        return execve(path, words, own);
    case 1:
        return execvpe(path, words, own);
    case 2:
        return fexecve(open(path, O_RDONLY), words, own);
    case 3:
        return execv(path, words);
    case 4:
        return execvp(path, words);
    case 5:
        return execl(path, path, "work", "1", NULL);
    case 6:
        return execlp(path, path, "work", "1", NULL);
    case 7:
        return execle(path, path, "work", "1", NULL, own);
    default:
        return (way == 8 ? posix_spawn : posix_spawnp)(NULL, path, NULL, NULL, words, own) != 0 ||
               wait(&status) < 0 || status != 0;
    }
}

int main(int argc, char **argv)
{
    int status = clearenv();
    for (int way = 0; way < WAYS && status == 0; way++) {
        if (fork() == 0)
            _exit(start(way, argv[argc - 1]));
        wait(&status);
    }
    return status != 0;
}
