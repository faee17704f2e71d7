/* Characters and strings -> C literals. Private to values/. */
#pragma once

#include "base/writer.h"
#include "values/model/place.h"

void write_character(writer *out, const value_type *type, wide_number code);

/* The string that begins with the character `first`. False, with nothing written, if not even that
 * can be read. */
bool write_c_string(writer *out, space *process, typed_value first);

/* False, with nothing written, if some of it is missing. */
bool write_character_array(writer *out, space *process, typed_value array);
