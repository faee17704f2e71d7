/* Reads all that a resolver gave for one address. */
#pragma once

#include "support/fuzz.h"
#include "symbols/resolve.h"

enum { CALL_CAPACITY = 3 };

static inline void use_calls(const source_call *calls, size_t count)
{
    for (size_t i = 0; i < count && i < CALL_CAPACITY; i++) {
        use_text(calls[i].function);
        use_text(calls[i].file);
    }
}
