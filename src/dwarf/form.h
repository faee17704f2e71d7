/* How attribute values are encoded. */
#pragma once

#include "base/cursor.h"

typedef struct encoding {
    uint16_t version;
    uint8_t address_size;
    bool is_64_bit; /* of section offsets */
} encoding;

/* As stored: a constant, an offset or an index, as `form` says. For text that is stored in place,
 * the value is its address in our memory. */
typedef struct attribute {
    uint64_t value;
    uint16_t form; /* 0 if there is no such attribute */
} attribute;

enum { VARIABLE_SIZE = -1 };

int form_size(uint64_t form, encoding sizes);

/* An unknown form fails the cursor. DW_FORM_implicit_const's value is the caller's to fill in. */
attribute form_read(cursor *in, uint64_t form, encoding sizes);
