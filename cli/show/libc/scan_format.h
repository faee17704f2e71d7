/* What the conversions of a scanf format store (C11, 7.21.6.2). */
#pragma once

#include "base/bytes.h"

typedef struct scan_conversion {
    uint64_t size;   /* 0 for a string */
    bool is_counted; /* in scanf's result, which %n is not */
} scan_conversion;

/* Moves on past the next conversion that takes an argument. False if there is none. */
bool next_scan_conversion(const char **format, unsigned word_size, scan_conversion *found);
