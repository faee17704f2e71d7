/* Throwing: a search for a clause that takes the error, and only then the jump. */
#pragma once

#include "unwind/capture.h"

#include <cairn/error.h>

/* For the library's own errors, which come from the user's call at `site`. */
__attribute__((format(printf, 3, 4))) _Noreturn void
throw_at(const call_site *site, const cairn_error_type *type, const char *format, ...);
