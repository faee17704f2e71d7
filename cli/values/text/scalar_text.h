/* Numbers -> text. Private to values/. */
#pragma once

#include "base/writer.h"
#include "values/model/place.h"

/* Says why there is no value. */
void write_absence(writer *out, value_state state);

/* An integer, character, bool, enum, float or complex number. */
void write_scalar(writer *out, space *process, typed_value shown);
