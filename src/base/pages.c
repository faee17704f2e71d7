#include "base/pages.h"

#include "base/libc.h"
#include "base/shortage.h"

#include <errno.h>
#include <stdint.h>
#include <sys/mman.h>

enum { FIRST_CAPACITY = 64 * 1024, HUGE_PAGE_SIZE = 2 << 20 };

static void *mapped(void *pages)
{
    if (pages != MAP_FAILED)
        return pages;
    note_failure(errno);
    return NULL;
}

void *pages_alloc(size_t size)
{
    return mapped(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

void *pages_alloc_filled(size_t size)
{
    void *pages = pages_alloc(size);
    if (pages && size >= HUGE_PAGE_SIZE)
        madvise(pages, size, MADV_HUGEPAGE);
    /* One call is cheaper than a fault for each page. A damaged file may claim far more. */
    if (pages && size <= 8 * (size_t)HUGE_PAGE_SIZE)
        madvise(pages, size, MADV_POPULATE_WRITE);
    return pages;
}

void pages_free(void *pages, size_t size)
{
    if (pages)
        munmap(pages, size);
}

bool buffer_reserve(buffer *array, size_t more)
{
    if (more > SIZE_MAX / 2 - array->size)
        return false;
    size_t capacity = array->capacity ? array->capacity : FIRST_CAPACITY;
    while (capacity < array->size + more)
        capacity *= 2;
    if (capacity == array->capacity)
        return true;
    void *data = array->data
                     ? mapped(mremap(array->data, array->capacity, capacity, MREMAP_MAYMOVE))
                     : pages_alloc(capacity);
    if (!data)
        return false;
    array->data = data;
    array->capacity = capacity;
    return true;
}

void buffer_deinit(buffer *array)
{
    pages_free(array->data, array->capacity);
    *array = (buffer){0};
}
