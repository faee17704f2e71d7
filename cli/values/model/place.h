/* Where a value's bytes are, and the way from a value to its members, elements and target. */
#pragma once

#include "values/model/type.h"
#include "values/model/words.h"

typedef enum value_state {
    VALUE_KNOWN,
    VALUE_OPTIMIZED_OUT,
    VALUE_UNREADABLE,
    VALUE_OUTSIDE_FRAME, /* the function is setting up or releasing the frame that holds it */
    VALUE_THREAD_LOCAL,  /* this thread's copy cannot be found */
    VALUE_NO_ADDRESS,    /* a pointer to something that optimisation took out of memory */
    VALUE_UNASSIGNED,    /* only `show` knows this */
    VALUE_UNKNOWN,
} value_state;

typedef enum piece_kind {
    PIECE_MISSING,
    PIECE_MEMORY,
    PIECE_REGISTER,
    PIECE_COMPUTED,
    PIECE_POINTER, /* a pointer with a target but no bits */
} piece_kind;

typedef struct value_place {
    uint64_t address; /* where it has no pieces: then all of it is in memory */
    const struct place_piece *pieces;
    size_t piece_count;
} value_place;

#define ALL_BITS (UINT64_MAX / 2)

typedef struct place_piece {
    piece_kind kind;
    uint64_t bit_size;        /* ALL_BITS if it is the only piece */
    uint64_t bit_offset;      /* into the memory, content or target */
    value_state absence;      /* PIECE_MISSING */
    uint64_t address;         /* PIECE_MEMORY */
    unsigned register_number; /* PIECE_REGISTER: DWARF's */
    bytes content;            /* PIECE_REGISTER, PIECE_COMPUTED */
    value_place target;       /* PIECE_POINTER */
} place_piece;

typedef struct typed_value {
    const value_type *type;
    value_place place;
    uint64_t bit_offset; /* into the place */
    uint32_t bit_size;   /* 0 unless it is a bit field */
} typed_value;

static inline typed_value value_in_memory(const value_type *type, uint64_t address)
{
    return (typed_value){.type = type, .place = {.address = address}};
}

value_place missing_place(value_state absence);

static inline place_piece missing_piece(value_state absence)
{
    return *missing_place(absence).pieces;
}

/* False unless all of it is in memory, in one piece. */
bool value_address(typed_value whole, uint64_t *address);

/* Reads `size` of its bytes, from `offset` on. */
value_state value_read(space *process, typed_value whole, uint64_t offset, void *out, size_t size);

/* For any kind but an aggregate or a complex number. A signed one is extended. */
value_state value_number(space *process, typed_value scalar, wide_number *number);

/* VALUE_KNOWN unless the place has none of its bits. */
value_state value_absence(typed_value whole);

typed_value value_member(typed_value whole, const type_member *member);
typed_value value_element(typed_value array, uint64_t index);

/* What a pointer or reference leads to. Its place is missing if the pointer's value is. */
typed_value value_target(space *process, typed_value pointer);
