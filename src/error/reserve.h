/* Memory for errors: the heap's, or a small reserve when that is exhausted. Changes errno. */
#pragma once

#include <stddef.h>

/* The most that the reserve gives at once. */
enum { RESERVE_BLOCK_SIZE = 2048 };

/* NULL if neither has room. */
void *error_alloc(size_t size);
void error_dealloc(void *block);
