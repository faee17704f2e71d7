/* What functions of the C library do to the program's memory. Their code is not followed. */
#pragma once

#include "base/bytes.h"

typedef enum library_effect {
    EFFECT_UNKNOWN, /* what its arguments point to counts as assigned where it has changed */
    EFFECT_NONE,
    EFFECT_PERMUTES,    /* the same, but nothing becomes assigned */
    EFFECT_ALLOCATES,   /* `size` times `count` bytes */
    EFFECT_CLEARS_NEW,  /* the same, and they are assigned */
    EFFECT_REALLOCATES, /* the same, in place of `place` */
    EFFECT_DUPLICATES,  /* a new string */
    EFFECT_READS_LINE,  /* as getline */
    EFFECT_FREES,
    EFFECT_FILLS,  /* `size` times `count` bytes at `place` */
    EFFECT_COPIES, /* the same, from the second argument */
    EFFECT_WRITES_STRING,
    EFFECT_WRITES_OBJECT, /* of `object_size` */
    EFFECT_SCANS,         /* `place` is the format */
    EFFECT_UNSUPPORTED,
} library_effect;

/* Where a number comes from. ONE, the default, is the number 1. */
typedef enum call_value { ONE, RESULT, FIRST, SECOND, THIRD, FIRST_AFTER_DOUBLE } call_value;

typedef struct library_function {
    const char *name;
    library_effect effect;
    call_value place, size, count;
    uint8_t object_size[2]; /* in 32-bit and in 64-bit programs */
} library_function;

/* For any name, in the form that the source has. */
library_function library_function_named(const char *symbol);
