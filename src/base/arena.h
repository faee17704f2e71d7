/* An allocator that never waits: threads and signal handlers may share one. All zero is an empty
 * arena; write it {}, since clang 14 refuses {0}. Its memory is released all at once. */
#pragma once

#include "base/bytes.h"

#include <stdatomic.h>

typedef struct arena {
    _Atomic(struct arena_block *) current;
    _Atomic(struct arena_block *) blocks;
} arena;

/* For what lasts as long as the process. */
extern arena process_arena;

/* Zeroed and aligned to 8 bytes. These return NULL when memory is exhausted. */
void *arena_alloc(arena *memory, size_t size);
void *arena_array(arena *memory, size_t count, size_t item_size);
void *arena_copy(arena *memory, const void *data, size_t size);
/* NULL stays NULL. */
char *arena_string(arena *memory, const char *text);

/* Empties it, but keeps a block for reuse. No other thread may be using it. */
void arena_clear(arena *memory);
void arena_deinit(arena *memory);
