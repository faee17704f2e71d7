#include "show/model/pool.h"

uint32_t pool_index(pool *known, const void *content, size_t size)
{
    bytes wanted = {content, size};
    uintptr_t key = bytes_hash(wanted, 0) | 1;
    for (uintptr_t number; (number = cache_get(&known->numbers, key)); key += 2)
        if (bytes_equal(known->entries.items[number - 1], wanted))
            return (uint32_t)number - 1;
    LIST_ADD(known->entries, (bytes){copy_in(&known->memory, content, size), size});
    cache_put(&known->numbers, &known->memory, key, known->entries.count);
    return (uint32_t)known->entries.count - 1;
}
