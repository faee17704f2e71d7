#include "calls/recorder/launch.h"

#include "io/message.h"
#include "launch/program.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

#define LIBRARY "libcairn-record.so.1"

static char *library_folder(void)
{
    static const char *const ways[] = {INSTALLED_LIBRARIES, "../lib"};
    char *own = realpath("/proc/self/exe", NULL);
    if (!own)
        fail("cannot find " LIBRARY " without /proc/self/exe: %s", strerror(errno));
    *strrchr(own, '/') = '\0';
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        char *path = new_string("%s/%s/" LIBRARY, own, ways[i]);
        if (access(path, R_OK) == 0) {
            *strrchr(path, '/') = '\0';
            free(own);
            return path;
        }
        free(path);
    }
    fail("cannot find " LIBRARY " in %s/%s: install it with the command", own, ways[0]);
}

static void set_variable(const char *name, char *value)
{
    if (setenv(name, value, true) != 0)
        fail_out_of_memory();
    free(value);
}

static void append_to_variable(const char *name, const char *item)
{
    const char *old = getenv(name);
    set_variable(name, new_string("%s%s%s", old ? old : "", old && *old ? ":" : "", item));
}

static void preload_hooks(void)
{
    char *folder = library_folder(), *path = new_string("%s/" LIBRARY, folder);
    if (strchr(folder, ':'))
        fail("cannot preload %s: the loader takes no path with a colon", path);
    /* The loader splits LD_PRELOAD at spaces, but not its search path. */
    if (strchr(folder, ' '))
        append_to_variable("LD_LIBRARY_PATH", folder);
    append_to_variable("LD_PRELOAD", strchr(folder, ' ') ? LIBRARY : path);
    append_to_variable("ASAN_OPTIONS", ASAN_SETTING);
    free(folder);
    free(path);
}

void reserve_standard_descriptors(void)
{
    int fd;
    do
        fd = open("/", O_PATH | O_CLOEXEC);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}

pid_t launch_recorded(char **words, const collector *sink)
{
    preload_hooks();
    set_variable(CHANNEL_VARIABLE, new_string("%d:%" PRIu64, sink->id, sink->shared->token));
    pid_t program = start_program(words);
    /* So that the program's pipes end when it closes them. */
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    return program;
}
