#include "base/sort.h"

#include "base/pages.h"

static size_t end_of_run(const char *items, size_t first, size_t count, size_t size)
{
    size_t end = first + (first < count);
    while (end < count && key_at(items, end - 1, size) <= key_at(items, end, size))
        end++;
    return end;
}

/* Merges each pair of neighbouring runs, and returns how many runs that leaves. */
static size_t merge_runs(const char *from, char *to, size_t count, size_t size)
{
    size_t runs = 0;
    for (size_t left = 0; left < count; runs++) {
        size_t middle = end_of_run(from, left, count, size);
        size_t end = end_of_run(from, middle, count, size);
        for (size_t right = middle; left < middle || right < end; to += size) {
            bool takes_left = right == end || (left < middle && key_at(from, left, size) <=
                                                                    key_at(from, right, size));
            memcpy(to, from + (takes_left ? left++ : right++) * size, size);
        }
        left = end;
    }
    return runs;
}

bool sort_by_key(void *items, size_t count, size_t item_size)
{
    if (end_of_run(items, 0, count, item_size) == count)
        return true;
    char *spare = pages_alloc(count * item_size);
    if (!spare)
        return false;
    while (merge_runs(items, spare, count, item_size) > 1)
        merge_runs(spare, items, count, item_size);
    memcpy(items, spare, count * item_size);
    pages_free(spare, count * item_size);
    return true;
}
