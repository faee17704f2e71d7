/* Allocation that ends the command with a message when memory is exhausted. */
#pragma once

#include <stddef.h>

_Noreturn void fail_out_of_memory(void);

/* Passes on any allocator's result, unless it is NULL: `allocated(strdup(text))`. */
static inline void *allocated(const void *memory)
{
    if (!memory)
        fail_out_of_memory();
    return (void *)memory;
}

/* Zeroed. Release what these return with free(). */
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t item_size);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *new_string(const char *format, ...);

/* A growing array; all zero is an empty one. Release it with free(list.items). */
#define LIST_OF(type)    \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* Evaluates `list` more than once, and may move its items. */
#define LIST_ADD(list, ...)                                                 \
    ((list).items = make_room((list).items, (list).count, &(list).capacity, \
                              sizeof(__typeof__(*(list).items))),           \
     (list).items[(list).count++] = (__VA_ARGS__))

__attribute__((returns_nonnull)) void *make_room(void *items, size_t count, size_t *capacity,
                                                 size_t item_size);

typedef LIST_OF(const char *) string_list;
