#include "calls/sums/matching.h"

#include <stdlib.h>

/* What functions must share besides their name, in the order in which it is tried. */
typedef enum likeness { NAME_ALONE, PATH, PATH_AND_LINE, FILE_NAME, FILE_NAME_AND_LINE } likeness;

typedef struct single {
    const function_profile *profile;
    int side;
} single;

static int compare_numbers(uintptr_t a, uintptr_t b)
{
    return (a > b) - (a < b);
}

static int compare_by(likeness how, const single *first, const single *second)
{
    const recorded_function *a = first->profile->function, *b = second->profile->function;
    int order = strcmp(a->name, b->name);
    if (order || how == NAME_ALONE)
        return order;
    order = how >= FILE_NAME ? strcmp(basename(function_path(a)), basename(function_path(b)))
                             : strcmp(function_path(a), function_path(b));
    return order || how == PATH || how == FILE_NAME ? order : compare_numbers(a->line, b->line);
}

static int like_ones_together(const void *first, const void *second, void *how)
{
    const single *a = first, *b = second;
    int order = compare_by(*(likeness *)how, a, b) ?: a->side - b->side;
    order = order ?: compare_by(PATH_AND_LINE, a, b);
    return order ?: compare_numbers((uintptr_t)a->profile, (uintptr_t)b->profile);
}

/* Like functions are matched in the order of their places if both runs have as many of them, since
 * an edit moves their lines. Returns how many singles are left. */
static size_t match_like_ones(match_list *matches, single *singles, size_t count, likeness how)
{
    qsort_r(singles, count, sizeof *singles, like_ones_together, &how);
    size_t left = 0;
    for (size_t first = 0, end; first < count; first = end) {
        size_t on_side[2] = {0};
        for (end = first; end < count && compare_by(how, &singles[first], &singles[end]) == 0;
             end++)
            on_side[singles[end].side]++;
        size_t half = on_side[0];
        if (half == on_side[1] && (how != NAME_ALONE || half == 1)) {
            for (size_t i = first; i < first + half; i++)
                LIST_ADD(*matches,
                         (function_match){{singles[i].profile, singles[i + half].profile}});
        } else {
            for (size_t i = first; i < end; i++)
                singles[left++] = singles[i];
        }
    }
    return left;
}

match_list match_functions(const profile *before, const profile *after)
{
    single *singles = allocate(before->used_functions + after->used_functions, sizeof *singles);
    size_t count = 0;
    for (int side = 0; side < 2; side++) {
        const profile *sums = side ? after : before;
        for (size_t i = 0; i < sums->run->functions.count; i++)
            if (sums->functions[i].max_recursion)
                singles[count++] = (single){&sums->functions[i], side};
    }
    match_list matches = {0};
    for (likeness how = NAME_ALONE; how <= FILE_NAME_AND_LINE; how++)
        count = match_like_ones(&matches, singles, count, how);
    for (size_t i = 0; i < count; i++) {
        function_match lone = {0};
        lone.sides[singles[i].side] = singles[i].profile;
        LIST_ADD(matches, lone);
    }
    free(singles);
    return matches;
}
