#include "calls/export/export.h"

#include "calls/pair_map.h"
#include "io/message.h"

#include <stdlib.h>

/* Each line repeats its whole stack, so the output grows with the square of the depth. */
enum { MAX_FOLDED_DEPTH = 2000 };

typedef struct stack_node {
    uint32_t caller, function;
    uint64_t self;
} stack_node;

typedef struct stack_tree {
    LIST_OF(stack_node) nodes; /* the first is the root */
    pair_map callees;
    bool is_cut;
} stack_tree;

static void enter(void *context, call *frame)
{
    stack_tree *tree = context;
    uint32_t caller = (uint32_t)frame[-1].note;
    tree->is_cut |= frame->depth > MAX_FOLDED_DEPTH;
    frame->note = frame->depth > MAX_FOLDED_DEPTH
                      ? caller
                      : pair_map_get(&tree->callees, caller, frame->function);
    if (!frame->note) {
        frame->note = tree->nodes.count;
        LIST_ADD(tree->nodes, (stack_node){caller, frame->function, 0});
        pair_map_put(&tree->callees, caller, frame->function, (uint32_t)frame->note);
    }
}

static void leave(void *context, call *frame)
{
    stack_tree *tree = context;
    tree->nodes.items[frame->note].self += self_time(frame);
}

static void write_stack(writer *out, const recording *run, const stack_tree *tree, uint32_t node)
{
    uint32_t path[MAX_FOLDED_DEPTH];
    size_t depth = 0;
    for (uint32_t at = node; at; at = tree->nodes.items[at].caller)
        path[depth++] = tree->nodes.items[at].function;
    while (depth--) {
        /* The format has no way to quote its separator. */
        const char *rest = run->functions.items[path[depth]].label;
        for (const char *mark; (mark = strchr(rest, ';')); rest = mark + 1)
            write_format(out, "%.*s:", (int)(mark - rest), rest);
        write_string(out, rest);
        write_char(out, depth ? ';' : ' ');
    }
    write_decimal(out, tree->nodes.items[node].self);
    write_char(out, '\n');
}

void export_folded(writer *out, recording *run)
{
    stack_tree tree = {0};
    LIST_ADD(tree.nodes, (stack_node){0});
    for (size_t i = 0; i < run->threads.count; i++)
        replay_thread(run, &run->threads.items[i], (call_visitor){enter, leave, NULL}, &tree);
    if (tree.is_cut)
        message("calls more than %d deep count as their caller at that depth", MAX_FOLDED_DEPTH);
    for (uint32_t node = 1; node < tree.nodes.count && !out->error; node++)
        write_stack(out, run, &tree, node);
    pair_map_deinit(&tree.callees);
    free(tree.nodes.items);
}
