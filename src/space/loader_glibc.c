#include "space/loader.h"

#ifdef __GLIBC__

#include "base/startup.h"
#include "space/self_memory.h"

/* dlopen appends to the loader's list, so what precedes the loader itself came with the program. */
bool loader_keeps(const struct link_map *library)
{
    struct dl_find_object loader;
    if (!loader_find(auxiliary_value(AT_BASE), &loader))
        return false;
    struct link_map map = {.l_prev = loader.dlfo_link_map};
    for (size_t i = 0; i < MAX_MODULES && map.l_prev != library; i++)
        if (!self_read((uintptr_t)map.l_prev, &map, sizeof map))
            break;
    return map.l_prev == library;
}

#endif
