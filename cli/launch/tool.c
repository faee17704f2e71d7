#include "launch/tool.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

/* Standard error is ours, or none. */
static int spawn(char *const *words, const int streams[static 3], short flags, pid_t *tool)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (streams[fd] == NO_STREAM)
            posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
        else if (fd != STDERR_FILENO)
            posix_spawn_file_actions_adddup2(&actions, streams[fd], fd);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, (short)(flags | POSIX_SPAWN_SETSIGMASK));
    int error = posix_spawnp(tool, words[0], &actions, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

int run_tool(char *const *words, int input, int output, int *status)
{
    /* Whoever started us may have ignored it, and then no child leaves a status. */
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    pid_t tool;
    int error = spawn(words, (int[]){input, output, STDERR_FILENO}, 0, &tool);
    if (!error && waitpid(tool, status, 0) < 0)
        error = errno;
    signal(SIGCHLD, on_child);
    return error;
}

void start_detached_tool(char *const *words)
{
    spawn(words, (int[]){NO_STREAM, NO_STREAM, NO_STREAM}, POSIX_SPAWN_SETSID, NULL);
}
