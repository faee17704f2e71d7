/* The types of variables: their names as C writes them, their sizes and their members. */
#pragma once

#include "base/bytes.h"

/* A typedef, or a type with const or volatile, has the kind of the type behind it. */
typedef enum type_kind {
    TYPE_UNKNOWN, /* also a struct that is only declared */
    TYPE_VOID,
    TYPE_INTEGER,
    TYPE_CHARACTER,
    TYPE_BOOL,
    TYPE_ENUM,
    TYPE_FLOAT,
    TYPE_COMPLEX,
    TYPE_POINTER,
    TYPE_REFERENCE,
    TYPE_ARRAY,
    TYPE_STRUCT, /* or class */
    TYPE_UNION,
    TYPE_FUNCTION,
} type_kind;

#define UNKNOWN_COUNT UINT64_MAX

typedef struct value_type {
    type_kind kind;
    const char *name;
    uint64_t size;                   /* 0 if unknown */
    const struct value_type *target; /* what a pointer points to; an array's element */
    uint64_t count;                  /* of an array's elements, or UNKNOWN_COUNT */
    bool is_signed;
    bool is_x87;      /* long double: 80 bits, then padding */
    bool is_variable; /* it is or leads to a variable-length array, so it holds for one frame */

    /* Private to values/. A declaration is `before`, the variable's name, then `after`. */
    const char *before, *after;
    bool ends_in_pointer;
    struct type_body *body;
} value_type;

typedef struct type_member {
    const char *name; /* NULL for an anonymous struct or union; a base class has its type's */
    const value_type *type;
    uint64_t bit_offset; /* UNKNOWN_COUNT if it varies, as a virtual base's does */
    uint32_t bit_size;   /* 0 unless it is a bit field */
    bool is_base_class;

    /* A variant of a Rust enum is there only while `selector` has this value. One variant may be
     * the default, for all other values. */
    const struct type_member *selector;
    uint64_t selected_by;
    bool is_default_variant;
} type_member;

typedef struct member_list {
    const type_member *items;
    size_t count;
} member_list;

typedef struct enumerator {
    const char *name;
    uint64_t number; /* a negative one is extended */
} enumerator;

typedef struct enumerator_list {
    const enumerator *items;
    size_t count;
} enumerator_list;

/* In the order of their declaration, and empty for other kinds. They last as long as the reader. */
member_list type_members(const value_type *type);
enumerator_list type_enumerators(const value_type *type);

static inline bool type_is_aggregate(const value_type *type)
{
    return type->kind == TYPE_ARRAY || type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
}
