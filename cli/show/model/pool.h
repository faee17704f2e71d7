/* Numbers distinct strings of bytes from 0, in the order of their arrival. */
#pragma once

#include "base/cache.h"
#include "io/memory.h"

/* All zero is an empty one. */
typedef struct pool {
    LIST_OF(bytes) entries; /* copies, aligned to 8 bytes, which never move */
    cache numbers;
    arena memory;
} pool;

uint32_t pool_index(pool *known, const void *content, size_t size);
