#include "io/memory.h"

#include "io/message.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void fail_out_of_memory(void)
{
    fail("out of memory");
}

void *allocate(size_t count, size_t item_size)
{
    return allocated(calloc(count ? count : 1, item_size));
}

char *new_string(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return allocated(size < 0 ? NULL : text);
}

void *make_room(void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (count < *capacity)
        return items;
    *capacity = count ? 2 * count : 8;
    return allocated(reallocarray(items, *capacity, item_size));
}
