#include "launch/scratch.h"

#include "io/memory.h"
#include "io/message.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

static char *folder;
static pid_t owner; /* a forked child must leave the folder alone */

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_folder(void)
{
    if (getpid() == owner)
        nftw(folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_folder(void)
{
    if (folder)
        return folder;
    const char *parent = getenv("TMPDIR");
    folder = new_string("%s/cairn-XXXXXX", parent && *parent ? parent : P_tmpdir);
    if (!mkdtemp(folder))
        fail("cannot make the folder %s: %s; set TMPDIR", folder, strerror(errno));
    owner = getpid();
    atexit(remove_folder);
    return folder;
}
