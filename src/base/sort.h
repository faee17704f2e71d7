/* Sorting and searching arrays whose items each begin with a uint64_t key. qsort would allocate. */
#pragma once

#include "base/bytes.h"

/* Stable, and linear on sorted input. False when memory is exhausted. */
bool sort_by_key(void *items, size_t count, size_t item_size);
/* The same, with room for a copy of the items from the caller. */
void sort_by_key_with(void *items, size_t count, size_t item_size, void *spare);

static inline uint64_t key_at(const void *items, size_t index, size_t item_size)
{
    uint64_t key;
    memcpy(&key, (const char *)items + index * item_size, sizeof key);
    return key;
}

/* How many of the sorted items have a key of at most `key`. */
static inline size_t count_up_to_key(const void *items, size_t count, size_t item_size,
                                     uint64_t key)
{
    size_t first = 0;
    for (; count > 1; count -= count / 2)
        first += key_at(items, first + count / 2, item_size) <= key ? count / 2 : 0;
    return first + (count && key_at(items, first, item_size) <= key);
}
