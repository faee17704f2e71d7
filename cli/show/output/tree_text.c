/* The recursion tree. */
#include "show/output/text.h"

#include "format/escape.h"
#include "io/terminal_text.h"

#include <stdlib.h>

enum { MAX_TREE_LINES = 500, MAX_TREE_DEPTH = 30, VALUE_WIDTH = 40 };

typedef struct tree_node {
    uint32_t twins; /* the index of the calls with equal arguments, among all such sets */
    uint32_t turn;  /* among those, from 1 */
    uint32_t end;   /* the first call that is not below it */
    uint32_t last_child;
} tree_node;

char *new_call_text(const history *run, const history_call *call)
{
    const history_function *function = &run->functions.items[call->function];
    char storage[256];
    writer out = writer_to_memory(storage, sizeof storage);
    write_format(&out, "%s(", function->name);
    for (size_t i = 0; i < function->arg_count; i++) {
        char *value = printable(call->args[i].value, VALUE_WIDTH);
        write_format(&out, "%s%s=%s", i ? ", " : "", call->args[i].name, value);
        free(value);
    }
    write_char(&out, ')');
    char *text = printable(allocated(writer_text(&out)), SIZE_MAX);
    writer_deinit(&out);
    return text;
}

/* Equal texts are one string, so their addresses stand for them. */
static uint32_t twins_of(pool *sets, const history *run, const history_call *call)
{
    size_t count = run->functions.items[call->function].arg_count;
    uintptr_t *key = allocate(count + 1, sizeof *key);
    key[count] = call->function;
    for (size_t i = 0; i < count; i++)
        key[i] = (uintptr_t)call->args[i].value;
    uint32_t index = pool_index(sets, key, (count + 1) * sizeof *key);
    free(key);
    return index;
}

static tree_node *new_nodes(const history *run, uint32_t *twin_counts)
{
    const history_call *calls = run->calls.items;
    tree_node *nodes = allocate(run->calls.count, sizeof *nodes);
    pool sets = {};
    for (uint32_t i = 0; i < run->calls.count; i++) {
        uint32_t twins = twins_of(&sets, run, &calls[i]);
        nodes[i] = (tree_node){twins, ++twin_counts[twins], i + 1, NO_INDEX};
    }
    for (size_t i = run->calls.count; i--;) {
        tree_node *parent = calls[i].parent == NO_INDEX ? NULL : &nodes[calls[i].parent];
        if (parent && parent->last_child == NO_INDEX) {
            parent->last_child = (uint32_t)i;
            parent->end = nodes[i].end;
        }
    }
    free(sets.entries.items);
    arena_deinit(&sets.memory);
    return nodes;
}

static void write_branches(writer *out, const history *run, const tree_node *nodes, uint32_t index,
                           bool is_own)
{
    uint32_t parent = run->calls.items[index].parent;
    if (parent == NO_INDEX)
        return;
    write_branches(out, run, nodes, parent, false);
    bool is_last = nodes[parent].last_child == index;
    write_string(out, is_own ? (is_last ? "└─ " : "├─ ") : is_last ? "   " : "│  ");
}

/* Two arguments that have no value are not known to be the same. */
static bool is_repeat(const history *run, const tree_node *nodes, size_t index)
{
    const history_call *call = &run->calls.items[index];
    size_t count = run->functions.items[call->function].arg_count;
    for (size_t i = 0; i < count; i++)
        if (same_text(call->args[i].value, "?") || same_text(call->args[i].value, "<unknown>"))
            return false;
    return count && nodes[index].turn > 1;
}

static void write_outcome(writer *out, const history_call *call)
{
    if (call->returned) {
        char *value = printable(call->returned, VALUE_WIDTH);
        write_format(out, " = %s", value);
        free(value);
    }
    write_string(out, call->is_finished ? "" : "  (did not return)");
    if (call->via) {
        write_string(out, "  (via ");
        write_escaped(out, call->via);
        write_char(out, ')');
    }
}

void write_recursion_tree(writer *out, const history *run)
{
    size_t count = run->calls.count, repeats = 0;
    uint32_t *twin_counts = allocate(count, sizeof *twin_counts), index = 0;
    tree_node *nodes = new_nodes(run, twin_counts);
    for (size_t lines = 0; index < count && lines < MAX_TREE_LINES; lines++) {
        const tree_node *node = &nodes[index];
        char *text = new_call_text(run, &run->calls.items[index]);
        write_branches(out, run, nodes, index, true);
        write_string(out, text);
        free(text);
        write_outcome(out, &run->calls.items[index]);
        if (is_repeat(run, nodes, index))
            write_format(out, "  (again: %u of %u)", node->turn, twin_counts[node->twins]);
        uint32_t next = run->calls.items[index].depth < MAX_TREE_DEPTH ? index + 1 : node->end;
        if (next > index + 1)
            write_format(out, "  ... and %s below it", counted(next - index - 1, "call").text);
        write_char(out, '\n');
        index = next;
    }
    if (index < count)
        write_format(out, "... and %s\n", counted(count - index, "more call").text);
    for (size_t i = 0; i < count; i++)
        repeats += is_repeat(run, nodes, i);
    write_format(out, "\n%s in %s", counted(count, "call").text,
                 counted(run->steps.count, "step").text);
    if (repeats)
        write_format(out, "; %s had the same arguments as an earlier one",
                     number_text(repeats).text);
    write_string(out, ".\n");
    free(nodes);
    free(twin_counts);
}
