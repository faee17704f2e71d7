#include "calls/model/selection.h"

#include "io/message.h"
#include "io/terminal_text.h"

#include <fnmatch.h>

enum { LISTED_THREADS = 8 };

bool name_matches(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

bool *select_functions(const recording *run, const char *pattern)
{
    if (!pattern)
        return NULL;
    bool *is_selected = allocate(run->functions.count, sizeof(bool)), has_any = false;
    for (size_t i = 0; i < run->functions.count; i++) {
        const recorded_function *each = &run->functions.items[i];
        is_selected[i] = name_matches(pattern, each->name) || name_matches(pattern, each->label);
        has_any |= is_selected[i];
    }
    if (!has_any)
        fail("no function in %s matches '%s'; `cairn report` lists them", run->path, pattern);
    return is_selected;
}

bool is_thread_selected(const recorded_thread *thread, const char *wanted)
{
    return !wanted || strcmp(wanted, number_text(thread->tid).text) == 0 ||
           name_matches(wanted, thread->name);
}

void require_thread(const recording *run, const char *wanted)
{
    char storage[512];
    writer known = writer_to_memory(storage, sizeof storage);
    for (size_t i = 0; i < run->threads.count; i++) {
        const recorded_thread *thread = &run->threads.items[i];
        if (is_thread_selected(thread, wanted)) {
            writer_deinit(&known);
            return;
        }
        if (i < LISTED_THREADS)
            write_format(&known, "%s%u \"%s\"", i ? ", " : "", thread->tid, thread->name);
    }
    fail("%s has no thread '%s'; it has %s%s", run->path, wanted,
         (const char *)allocated(writer_text(&known)),
         run->threads.count > LISTED_THREADS ? " and more" : "");
}
