/* Builds the names of types by C's rules for declarators. Private to values/. */
#pragma once

#include "base/arena.h"
#include "values/model/type.h"

/* Each sets the name of `type`, from that of the type that it is made from. */
void name_plainly(value_type *type, const char *keyword, const char *name, arena *memory);
void name_qualified(value_type *type, const value_type *base, const char *qualifier, arena *memory);
void name_pointer(value_type *type, const value_type *target, const char *sign, arena *memory);
/* `suffix` is an array's brackets or a function's parameters. */
void name_with_suffix(value_type *type, const value_type *base, const char *suffix, arena *memory);
