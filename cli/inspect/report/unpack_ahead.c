#include "inspect/report/unpack_ahead.h"

#include "dwarf/info.h"

#include <pthread.h>

/* Together they take less time than the entries alone. */
static void *unpack_all_but_entries(void *info)
{
    for (debug_section which = 0; which < DEBUG_SECTION_COUNT; which++)
        if (which != DEBUG_INFO)
            debug_bytes(info, which, WHOLE_SECTION);
    return NULL;
}

static void unpack_module(foreign_module *loaded)
{
    loaded->is_unpacked = true;
    binary *program = module_binary(&loaded->base);
    debug_info *info = program ? binary_debug_info(program) : NULL;
    pthread_t helper;
    if (!info || pthread_create(&helper, NULL, unpack_all_but_entries, info) != 0)
        return;
    debug_bytes(info, DEBUG_INFO, WHOLE_SECTION);
    pthread_join(helper, NULL);
}

void unpack_ahead(foreign_space *foreign, const thread_list *threads)
{
    for (size_t i = 0; threads->count > 1 && i < threads->count; i++) {
        const region *mapped = region_at(foreign, threads->items[i].registers.pc);
        if (mapped && mapped->module && !mapped->module->is_unpacked)
            unpack_module(mapped->module);
    }
}
