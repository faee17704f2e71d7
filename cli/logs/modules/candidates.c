#include "logs/modules/candidates.h"

#include "binary/search.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { MAX_GAPS_IN_PATH = 8 };

static log_module *module_of_file(span folder, span name, const char *ending)
{
    char *path = new_string("%.*s%s%.*s%s", (int)folder.size, folder.text, folder.size ? "/" : "",
                            (int)name.size, name.text, ending);
    log_module *found = log_module_of_file(path);
    free(path);
    return found;
}

/* A path may hold spaces or colons, so of glibc's line it is the longest ending that names a file.
 */
static log_module *module_at_logged_path(const line_facts *facts)
{
    log_module *longest = NULL;
    span before = facts->module;
    for (int gaps = 0; gaps <= MAX_GAPS_IN_PATH; gaps++) {
        const char *start = facts->kind == LINE_GLIBC ? after_prefix(before).text : before.text;
        span path = span_between(start, span_end(facts->module));
        longest = module_of_file(span_of(""), path, "") ?: longest;
        if (start == before.text)
            break;
        before = span_between(before.text, start - 1);
    }
    return longest;
}

/* ThreadSanitizer names no folder. The system's libraries are beside our own C library. */
static log_module *module_in_system_folder(const line_facts *facts)
{
    Dl_info libc;
    const char *slash =
        dladdr(dlsym(RTLD_NEXT, "abort"), &libc) ? strrchr(libc.dli_fname, '/') : NULL;
    if (!slash || facts->kind == LINE_GLIBC || span_find(facts->module, "/"))
        return NULL;
    return module_of_file(span_between(libc.dli_fname, slash), facts->module, "");
}

static bool is_same_build(const log_module *a, const log_module *b)
{
    return is_same_file(a->file.version, b->file.version) ||
           (a->loaded.build_id.size && bytes_equal(a->loaded.build_id, b->loaded.build_id));
}

static bool is_newer(const log_module *file, uint64_t written_by_ns)
{
    return file && written_by_ns && file->file.version.modified_ns > written_by_ns;
}

/* Files on the debug path are often fetched after the log, so age counts against only the build
 * that has taken the program's place. An older copy of that build clears it. */
static void add_candidate(candidates *found, log_module *file, uint64_t written_by_ns)
{
    if (!file ||
        (found->rebuilt && is_newer(file, written_by_ns) && is_same_build(file, found->rebuilt)))
        return;
    for (size_t i = 0; i < found->builds.count; i++)
        if (is_same_build(file, found->builds.items[i]))
            return;
    LIST_ADD(found->builds, file);
}

candidates find_candidates(const line_facts *facts, uint64_t written_by_ns)
{
    log_module *in_place = module_at_logged_path(facts) ?: module_in_system_folder(facts);
    candidates found = {.rebuilt = is_newer(in_place, written_by_ns) ? in_place : NULL};
    add_candidate(&found, in_place, written_by_ns);
    static const char *const endings[] = {"", ".debug"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        const char *folders = debug_path();
        for (bytes folder; next_folder(&folders, &folder);) {
            span place = {(const char *)folder.data, folder.size};
            add_candidate(&found, module_of_file(place, module_name(facts), endings[i]),
                          written_by_ns);
        }
    }
    return found;
}
