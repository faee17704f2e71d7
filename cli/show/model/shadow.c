#include "show/model/shadow.h"

#include "io/memory.h"

#include <sys/param.h>

enum { PAGE = 4096 };

/* Memory past this much of one range is fresh from the kernel, and is never shown. */
#define LONGEST_RANGE ((uint64_t)1 << 28)

/* Whole pages share these two, so a large array costs little until it is written. */
static const uint8_t all_assigned[PAGE];
static const uint8_t none_assigned[PAGE] = {[0 ... PAGE - 1] = UINT8_MAX};

static uintptr_t key_of(uint64_t address)
{
    return address / PAGE * 2 + 2;
}

static const uint8_t *page_of(const shadow *bits, uint64_t address)
{
    return (const uint8_t *)cache_get(&bits->pages, key_of(address)) ?: all_assigned;
}

static bool is_shared(const uint8_t *page)
{
    return page == all_assigned || page == none_assigned;
}

static size_t part_in_page(uint64_t address, uint64_t size)
{
    return MIN(size, PAGE - address % PAGE);
}

static void write_part(shadow *bits, uint64_t address, const uint8_t *in, size_t size)
{
    const uint8_t *page = page_of(bits, address);
    if (page == in || (is_shared(page) && memcmp(page, in, size) == 0))
        return;
    if (is_shared(page)) {
        page = size == PAGE && is_shared(in) ? in : copy_in(&bits->memory, page, PAGE);
        cache_put(&bits->pages, &bits->memory, key_of(address), (uintptr_t)page);
    }
    if (!is_shared(page))
        memcpy((uint8_t *)page + address % PAGE, in, size);
}

void shadow_read(const shadow *bits, uint64_t address, void *out, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        part = part_in_page(address + done, size - done);
        memcpy((uint8_t *)out + done, page_of(bits, address + done) + (address + done) % PAGE,
               part);
    }
}

void shadow_write(shadow *bits, uint64_t address, const void *in, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        part = part_in_page(address + done, size - done);
        write_part(bits, address + done, (const uint8_t *)in + done, part);
    }
}

static void fill(shadow *bits, uint64_t address, uint64_t size, const uint8_t *pattern)
{
    size = MIN(size, LONGEST_RANGE);
    for (size_t done = 0, part; done < size; done += part) {
        part = part_in_page(address + done, size - done);
        write_part(bits, address + done, pattern, part);
    }
}

void mark_assigned(shadow *bits, uint64_t address, uint64_t size)
{
    fill(bits, address, size, all_assigned);
}

void mark_unassigned(shadow *bits, uint64_t address, uint64_t size)
{
    fill(bits, address, size, none_assigned);
}

void shadow_move(shadow *bits, uint64_t to, const shadow *source, uint64_t from, uint64_t size)
{
    uint8_t chunk[PAGE];
    size = MIN(size, LONGEST_RANGE);
    for (size_t done = 0, part; done < size; done += part) {
        part = MIN(size - done, sizeof chunk);
        uint64_t offset = to < from ? done : size - done - part;
        shadow_read(source, from + offset, chunk, part);
        shadow_write(bits, to + offset, chunk, part);
    }
}
