#include "crash/roster.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/libc.h"
#include "base/writer.h"

#include <stdatomic.h>
#include <unistd.h>

enum { PLACES = 4096, PROBES = 32 };

static atomic_int members[PLACES];

static void replace_member(int id, int from, int to)
{
    for (int i = 0; i < PROBES; i++)
        if (atomic_compare_exchange_strong(&members[(id + i) % PLACES], &(int){from}, to))
            return;
}

void roster_leave(void)
{
    int id = gettid();
    replace_member(id, id, 0);
}

void roster_join(void)
{
    int id = gettid();
    replace_member(id, id, 0);
    replace_member(id, 0, id);
}

static void add_id(buffer *ids, uint64_t id)
{
    uint64_t *slot = id ? buffer_extend(ids, sizeof id) : NULL;
    if (slot)
        *slot = id;
}

static void add_named(const char *name, void *ids)
{
    uint64_t id = 0;
    for (; *name >= '0' && *name <= '9'; name++)
        id = id * 10 + (uint64_t)(*name - '0');
    add_id(ids, id);
}

/* Not /proc/self, which is another process if with_file must borrow a descriptor. */
bool roster_list(buffer *ids)
{
    add_id(ids, (uint64_t)getpid());
    for (size_t i = 0; i < PLACES; i++)
        add_id(ids, (uint64_t)members[i]);
    char storage[64];
    writer path = writer_to_memory(storage, sizeof storage);
    write_format(&path, "/proc/%d/task", getpid());
    return folder_each(writer_text(&path), add_named, ids) == 0;
}

bool roster_look_up(int id, char name[THREAD_NAME_SIZE])
{
    char storage[64];
    writer path = writer_to_memory(storage, sizeof storage);
    write_format(&path, "/proc/%d/task/%d/stat", getpid(), id);
    buffer content = {0};
    bool is_alive = true;
    if (file_read(writer_text(&path), &content) == 0) {
        /* "ID (name) state ..." */
        const char *open = strchr(content.data, '('), *close = strrchr(content.data, ')');
        if (open && close > open && close - open <= THREAD_NAME_SIZE) {
            memcpy(name, open + 1, (size_t)(close - open - 1));
            name[close - open - 1] = '\0';
            is_alive = strncmp(close, ") Z", 3) != 0;
        }
    }
    buffer_deinit(&content);
    return is_alive;
}
