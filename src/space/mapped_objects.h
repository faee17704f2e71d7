/* A stand-in for the loader, made from /proc/self/maps. The loader's records of what dlopen loaded
 * are on the heap, which a crashed program may have overwritten. Signal-safe. */
#pragma once

#include "space/loaded_object.h"

/* The program, then each library. NULL if that cannot be found out. The list is never released. */
const loaded_object *list_mapped_objects(void);
