/* The namespaces, types and functions that entries lie in. Entries do not name their parents, so a
 * unit is walked once, when it is first asked. */
#pragma once

#include "dwarf/entry.h"

/* The innermost one around `place`, which must be one of those too; no place if there is none. */
entry_place entry_parent(entry_place place);
