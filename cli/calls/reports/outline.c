#include "calls/reports/outline.h"

static uint64_t mix(uint64_t shape, uint64_t more)
{
    const uint64_t odd = 0x9e3779b97f4a7c15;
    shape = (shape * odd + more + 1) * odd;
    return shape ^ shape >> 29;
}

static uint64_t shape_of(const outline_entry *entries, size_t count)
{
    uint64_t shape = 0;
    for (size_t i = 0; i < count; i++)
        shape = mix(shape, entries[i].shape);
    return shape;
}

/* Adds the times of the nodes from `repeat` on to those just before them, and drops the former. */
static void merge_repeat(call_outline *tree, size_t repeat)
{
    size_t count = tree->nodes.count - repeat;
    for (outline_node *node = tree->nodes.items + repeat; node < tree->nodes.items + repeat + count;
         node++)
        if (node->function != NO_FUNCTION)
            (node - count)->value += node->value;
    tree->nodes.count = repeat;
}

static void count_round(call_outline *tree, outline_entry *loop)
{
    loop->shape = mix(loop->body_shape, ++tree->nodes.items[loop->start].value);
    tree->entries.count = (size_t)(loop + 1 - tree->entries.items);
}

/* Makes the entries from `first` on, which are all the nodes from theirs on, a loop of one round.
 */
static void start_loop(call_outline *tree, outline_entry *first, size_t length)
{
    size_t size = tree->nodes.count - first->start;
    LIST_ADD(tree->nodes, (outline_node){0});
    outline_node *loop = tree->nodes.items + first->start;
    memmove(loop + 1, loop, size * sizeof *loop);
    *loop = (outline_node){1, NO_FUNCTION, size & MAX_OUTLINE_SIZE, 0, false, false};
    first->body_shape = shape_of(first, length);
    first->body_length = (uint32_t)length;
}

/* Tries the last `length` entries as one more round of what comes before them. */
static inline bool fold_round(call_outline *tree, size_t length, uint32_t first_sibling)
{
    outline_entry *round = tree->entries.items + tree->entries.count - length, *before = round - 1;
    size_t size = tree->nodes.count - round->start;
    if (before->body_length == length && round->start - before->start == size + 1 &&
        before->body_shape == shape_of(round, length)) {
        merge_repeat(tree, round->start);
        count_round(tree, before);
        return true;
    }
    if (tree->entries.count < 2 * length)
        return false;
    before = round - length;
    if (before->shape != round->shape || before->start < first_sibling ||
        round->start - before->start != size || shape_of(before, length) != shape_of(round, length))
        return false;
    merge_repeat(tree, round->start);
    start_loop(tree, before, length);
    count_round(tree, before);
    return true;
}

static void fold(call_outline *tree, uint32_t first_sibling)
{
    for (size_t length = 1;
         length <= LONGEST_LOOP && length < tree->entries.count &&
         tree->entries.items[tree->entries.count - length - 1].start >= first_sibling;)
        length = fold_round(tree, length, first_sibling) ? 1 : length + 1;
}

void outline_close(call_outline *tree, uint32_t index, const call *frame, uint32_t first_sibling,
                   bool folds)
{
    tree->nodes.items[index] = (outline_node){
        frame->duration, frame->function,   (tree->nodes.count - index - 1) & MAX_OUTLINE_SIZE,
        frame->end & 3U, frame->is_resumed, false};
    if (!folds)
        return;
    uint64_t shape = (uint64_t)frame->function << 3 | (uint64_t)frame->end << 1 | frame->is_resumed;
    shape = mix(0, shape);
    while (tree->entries.count && tree->entries.items[tree->entries.count - 1].start > index)
        shape = mix(shape, tree->entries.items[--tree->entries.count].shape);
    LIST_ADD(tree->entries, (outline_entry){.shape = shape, .start = index});
    fold(tree, first_sibling);
}
