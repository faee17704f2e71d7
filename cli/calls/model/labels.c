#include "calls/model/labels.h"

#include "io/terminal_text.h"

#include <stdlib.h>

/* Graphviz refuses much longer strings. */
enum { MAX_LABEL_WIDTH = 1000 };

typedef enum detail { NAME_ONLY, WITH_FILE, WITH_LINE, WITH_PATH, WITH_NUMBER } detail;

static void set_label(recording *run, recorded_function *function, detail how)
{
    const char *path = function_path(function);
    char *name = printable(function->name, MAX_LABEL_WIDTH);
    char *place = printable(how == WITH_PATH ? path : basename(path), MAX_LABEL_WIDTH);
    free((char *)function->label);
    if (how == NAME_ONLY)
        function->label = new_string("%s", name);
    else if (how == WITH_NUMBER)
        function->label = new_string("%s (%s) #%td", name, place, function - run->functions.items);
    else if (how == WITH_FILE || !function->line)
        function->label = new_string("%s (%s)", name, place);
    else
        function->label = new_string("%s (%s:%u)", name, place, function->line);
    free(name);
    free(place);
}

static int by_label(const void *a, const void *b)
{
    return strcmp((*(recorded_function *const *)a)->label, (*(recorded_function *const *)b)->label);
}

void label_functions(recording *run)
{
    size_t count = run->functions.count;
    recorded_function **unsettled = allocate(count, sizeof(recorded_function *));
    for (size_t i = 0; i < count; i++)
        unsettled[i] = &run->functions.items[i];
    for (detail how = NAME_ONLY; how <= WITH_NUMBER; how++) {
        for (size_t i = 0; i < count; i++)
            set_label(run, unsettled[i], how);
        qsort(unsettled, count, sizeof(recorded_function *), by_label);
        size_t kept = 0;
        bool is_like_last = false;
        for (size_t i = 0; i < count; i++) {
            bool is_like_next = i + 1 < count && by_label(&unsettled[i], &unsettled[i + 1]) == 0;
            if (is_like_last || is_like_next)
                unsettled[kept++] = unsettled[i];
            is_like_last = is_like_next;
        }
        count = kept;
    }
    free(unsettled);
}
