/* Line programs and their lists of files. */
#include "dwarf/lines.h"
#include "support/dwarf.h"
#include "support/fuzz.h"

#include <stdlib.h>

static void read_lines(debug_unit *unit)
{
    const line_table *lines = unit_lines(unit);
    for (const line_row *row = lines->rows; row < lines->rows + lines->count; row++) {
        const line_row *found = line_row_at(lines, row->address);
        if (row->file != NO_FILE && found != row)
            abort();
        use_text(unit_file(unit, row->file));
    }
    line_row_at(lines, 0);
    line_row_at(lines, UINT64_MAX);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    with_each_unit((bytes){data, size}, read_lines);
    return 0;
}
