#include "files/debuginfod.h"

#include "io/message.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct client {
    debuginfod_client *session; /* NULL if there can be none */
    __typeof__(debuginfod_find_debuginfo) *find;
} client;

const char *debuginfod_servers(void)
{
    const char *servers = getenv(DEBUGINFOD_URLS_ENV_VAR);
    return servers && servers[strspn(servers, " ")] ? servers : NULL;
}

static client open_client(void)
{
    void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
    __typeof__(debuginfod_begin) *begin = library ? dlsym(library, "debuginfod_begin") : NULL;
    client opened = {.find = begin ? dlsym(library, "debuginfod_find_debuginfo") : NULL};
    if (!opened.find)
        message("DEBUGINFOD_URLS needs libdebuginfod (on Debian, libdebuginfod1): %s", dlerror());
    else if (!(opened.session = begin()))
        message("cannot start a debuginfod client");
    return opened;
}

const char *download_debug_file(bytes build_id)
{
    static client shared;
    static bool is_open;
    static char *path;
    if (!is_open)
        shared = open_client();
    is_open = true;
    if (!shared.session || !build_id.size)
        return NULL;
    free(path);
    path = NULL;
    int result = shared.find(shared.session, build_id.data, (int)build_id.size, &path);
    if (result >= 0) {
        close(result);
        return path;
    }
    if (result != -ENOENT)
        message_once("cannot fetch from %s: %s", debuginfod_servers(), strerror(-result));
    return NULL;
}
