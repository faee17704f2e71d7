/* A map from two indexes to a number other than 0. All zero is an empty one. */
#pragma once

#include "base/cache.h"
#include "io/memory.h"

typedef struct pair_map {
    cache entries;
    arena memory;
} pair_map;

/* Mixed, since a cache takes its keys for their own hash. No two pairs have the same. */
static inline uint64_t pair_key(uint32_t first, uint32_t second)
{
    uint64_t key = ((uint64_t)first << 32 | ((uint64_t)second + 1)) * 0x9e3779b97f4a7c15;
    return key ^ key >> 32;
}

/* 0 if the pair is not there. */
static inline uint32_t pair_map_get(const pair_map *map, uint32_t first, uint32_t second)
{
    return (uint32_t)cache_get(&map->entries, pair_key(first, second));
}

static inline void pair_map_put(pair_map *map, uint32_t first, uint32_t second, uint32_t value)
{
    cache_put(&map->entries, &map->memory, pair_key(first, second), value);
    if (!pair_map_get(map, first, second))
        fail_out_of_memory();
}

static inline void pair_map_deinit(pair_map *map)
{
    arena_deinit(&map->memory);
}
