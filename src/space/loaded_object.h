/* A program or library of this process, as its own headers describe it. Signal-safe. */
#pragma once

#include "space/loader.h"

typedef struct loaded_object {
    _Atomic(struct loaded_object *) next;
    struct dl_find_object found;
    uintptr_t bias, dynamic_section;
    uintptr_t code; /* the first executable segment */
} loaded_object;

/* False if there is no ELF header at that address. Leaves `next` and the link map alone. */
bool read_object(uintptr_t header_address, loaded_object *out);

static inline bool object_holds(const loaded_object *loaded, const void *address)
{
    return address >= loaded->found.dlfo_map_start && address < loaded->found.dlfo_map_end;
}
