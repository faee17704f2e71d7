#include "calls/export/export.h"

#include "calls/sums/paths.h"
#include "io/message.h"

#include <stdlib.h>

/* Each line repeats its whole stack, so the output grows with the square of the depth. */
enum { MAX_FOLDED_DEPTH = 2000 };

static void write_stack(writer *out, const recording *run, const call_paths *tree, uint32_t node)
{
    uint32_t path[MAX_FOLDED_DEPTH];
    size_t depth = 0;
    for (uint32_t at = node; at; at = tree->all.items[at].caller)
        path[depth++] = tree->all.items[at].function;
    while (depth--) {
        /* The format has no way to quote its separator. */
        const char *rest = run->functions.items[path[depth]].label;
        for (const char *mark; (mark = strchr(rest, ';')); rest = mark + 1)
            write_format(out, "%.*s:", (int)(mark - rest), rest);
        write_string(out, rest);
        write_char(out, depth ? ';' : ' ');
    }
    write_decimal(out, tree->all.items[node].self);
    write_char(out, '\n');
}

void export_folded(writer *out, recording *run)
{
    call_paths tree = find_call_paths(run, MAX_FOLDED_DEPTH);
    if (tree.is_cut)
        message("calls more than %d deep count as their caller at that depth", MAX_FOLDED_DEPTH);
    for (uint32_t node = 1; node < tree.all.count && !out->error; node++)
        write_stack(out, run, &tree, node);
    free(tree.all.items);
}
