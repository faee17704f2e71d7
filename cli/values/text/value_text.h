/* Values -> text that reads like C. docs/values.md has the forms and the limits. */
#pragma once

#include "base/writer.h"
#include "values/model/place.h"

/* `out` must be a writer to memory. A pointer is followed by what it points to; the pointers within
 * a value are not. */
void write_value(writer *out, space *process, typed_value shown);
/* The same, but no pointer is followed, except to a string or a function's name. */
void write_value_alone(writer *out, space *process, typed_value shown);

/* write_value's text, held in `memory`. */
const char *value_text(space *process, typed_value shown, arena *memory);
