#include "launch/program.h"

#include "io/message.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KILLED_BY = 128 };

static struct {
    bool is_saved;
    sigset_t blocked;
    sighandler_t on_child;
} inherited;

static char *given_name;

void hold_back_signals(void)
{
    if (inherited.is_saved)
        return;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &inherited.blocked);
    inherited.on_child = signal(SIGCHLD, SIG_DFL);
    inherited.is_saved = true;
}

void name_program(char *name)
{
    given_name = name;
}

int exec_program(char **words)
{
    if (inherited.is_saved) {
        signal(SIGCHLD, inherited.on_child);
        sigprocmask(SIG_SETMASK, &inherited.blocked, NULL);
    }
    const char *path = words[0];
    words[0] = given_name ?: words[0];
    execvp(path, words);
    return errno;
}

void fail_to_run(const char *name, int error)
{
    struct stat file;
    bool is_here = stat(name, &file) == 0, is_path = strchr(name, '/') != NULL;
    if (error == ENOENT && !is_path && is_here)
        fail("cannot run %s: it is not in PATH; write ./%s for the one here", name, name);
    if (error == ENOENT && !is_path)
        fail("cannot run %s: no such program in PATH", name);
    if (error == ENOENT && is_here)
        fail("cannot run %s: its interpreter or dynamic loader is missing", name);
    if (error == EACCES && is_path && is_here && S_ISDIR(file.st_mode))
        error = EISDIR;
    fail("cannot run %s: %s", name, strerror(error));
}

int exit_status_of(int wait_status)
{
    return WIFSIGNALED(wait_status) ? KILLED_BY + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}
