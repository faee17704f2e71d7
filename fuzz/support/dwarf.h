/* An input of bare DWARF sections, in the order of debug_section: a program's, then those of a file
 * that serves as both its .dwo or .dwp and its dwz file. */
#pragma once

#include "dwarf/unit.h"

void with_each_unit(bytes input, void (*visit)(debug_unit *unit));
