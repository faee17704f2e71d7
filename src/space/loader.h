/* What the C library's loader has loaded, found without taking its lock. Signal-safe. */
#pragma once

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>

enum { MAX_MODULES = 65536 }; /* ends a walk along a damaged list */

#ifdef __GLIBC__

#define find_object _dl_find_object

#else

/* As glibc's, for loader_musl.c to fill in. */
struct dl_find_object {
    unsigned long long dlfo_flags;
    void *dlfo_map_start, *dlfo_map_end;
    struct link_map *dlfo_link_map;
    void *dlfo_eh_frame;
};

int find_object(void *address, struct dl_find_object *found);

#endif

/* While it is set, this thread asks this list in place of the loader; see mapped_objects.h. */
extern _Thread_local const struct loaded_object *loader_stand_in;
bool stand_in_find(const void *address, struct dl_find_object *found);

/* False if nothing is loaded there. Leaves errno alone. */
static inline bool loader_find(uint64_t address, struct dl_find_object *found)
{
    void *pointer = (void *)(uintptr_t)address;
    return __builtin_expect(!loader_stand_in, 1) ? find_object(pointer, found) == 0
                                                 : stand_in_find(pointer, found);
}

/* Whether the library stays until the process ends. */
bool loader_keeps(const struct link_map *library);
