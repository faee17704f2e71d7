#include "page/page.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

/* In a session of its own, so that it outlives the terminal and holds no pipe of ours open. */
static void start_detached(char *const *words)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    posix_spawnp(NULL, words[0], &actions, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
}

void open_in_browser(const char *name)
{
    if (!is_set("BROWSER") && !is_set("DISPLAY") && !is_set("WAYLAND_DISPLAY"))
        return;
    struct stat status;
    char *path = strcmp(name, "-") == 0 ? NULL : realpath(name, NULL);
    if (path && stat(path, &status) == 0 && S_ISREG(status.st_mode))
        start_detached((char *[]){is_set("BROWSER") ? getenv("BROWSER") : "xdg-open", path, NULL});
    free(path);
}
