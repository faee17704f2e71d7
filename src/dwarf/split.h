/* Split units, which -gsplit-dwarf leaves in .dwo files, and dwp gathers into a package. */
#pragma once

#include "dwarf/unit.h"

/* The skeleton's split unit, if this .dwo or .dwp file has it: their IDs must be equal. */
debug_unit *split_unit_in(debug_info *file, debug_unit *skeleton);
