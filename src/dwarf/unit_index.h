/* Which unit describes an address. */
#pragma once

#include "dwarf/spans.h"
#include "dwarf/unit.h"

/* NULL if none does. Where several do, as for an inline function that each compiled, the first. */
debug_unit *unit_for_address(debug_info *info, uint64_t address);

/* The same for every address, as two maps: the second counts where the first has no owner. */
span_map units_in_aranges(debug_info *info);
span_map units_outside_aranges(debug_info *info);
