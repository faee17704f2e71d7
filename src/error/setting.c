#include "error/setting.h"

#include "base/arena.h"

#include <errno.h>

typedef struct past_value {
    struct past_value *older;
    void *content[];
} past_value;

void setting_put(setting *place, const void *value, size_t size)
{
    past_value *known = value ? atomic_load(&place->past) : NULL;
    while (known && memcmp(known->content, value, size) != 0)
        known = known->older;
    int saved_errno = errno;
    if (value && !known && (known = arena_alloc(&process_arena, sizeof *known + size))) {
        memcpy(known->content, value, size);
        known->older = place->past;
        while (!atomic_compare_exchange_weak(&place->past, &known->older, known)) {
        }
    }
    errno = saved_errno;
    place->value = known ? known->content : NULL;
}
