/* Zeroed memory straight from the kernel, which works whatever state the heap is in. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* NULL when memory is exhausted. Pages cost nothing until they are touched. */
void *pages_alloc(size_t size);
/* For memory that is about to be written from end to end: it comes in huge pages where it can. */
void *pages_alloc_filled(size_t size);
void pages_free(void *pages, size_t size);

/* A growing array for one thread; all zero is an empty one. Growing may move it. */
typedef struct buffer {
    void *data;
    size_t size;
    size_t capacity;
} buffer;

/* Makes room for `more` bytes after `size`. */
bool buffer_reserve(buffer *array, size_t more);
void buffer_deinit(buffer *array);

/* Adds `size` bytes for the caller to fill; NULL when memory is exhausted. */
static inline void *buffer_extend(buffer *array, size_t size)
{
    if (size >= array->capacity - array->size && !buffer_reserve(array, size))
        return NULL;
    array->size += size;
    return (char *)array->data + array->size - size;
}

static inline bool buffer_append(buffer *array, const void *item, size_t size)
{
    void *room = buffer_extend(array, size);
    if (room)
        memcpy(room, item, size);
    return room != NULL;
}
