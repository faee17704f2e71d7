/* A struct that one thread may replace while others use it. Each value lasts as long as the
 * process, and is stored once however often it is set. All zero has no value. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

typedef struct setting {
    _Atomic(const void *) value;
    _Atomic(struct past_value *) past;
} setting;

/* `value` is copied, and may be NULL. Its padding must be zero. Leaves errno alone. */
void setting_put(setting *place, const void *value, size_t size);
