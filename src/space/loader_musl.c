/* musl has no _dl_find_object, and its dl_iterate_phdr takes a lock. But its list for debuggers
 * only grows, since dlclose does nothing, so we follow it once and remember what we found. */
#include "space/loaded_object.h"
#include "space/loader.h"

#ifndef __GLIBC__

#include "base/arena.h"
#include "base/once.h"
#include "base/startup.h"
#include "space/self_memory.h"

#include <errno.h>

/* NULL in a static program. */
extern struct r_debug *_dl_debug_addr __attribute__((weak, visibility("default")));
/* The linker's name for the ELF header of the file that this code is in. */
extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

static _Atomic(loaded_object *) first_object;

static bool has_header_at(const struct link_map *map, uintptr_t address, loaded_object *out)
{
    return read_object(address, out) && out->bias == map->l_addr &&
           out->dynamic_section == (uintptr_t)map->l_ld;
}

/* The list does not say where the header is. Only a file that was linked for a fixed address has it
 * elsewhere than at the bias; musl maps such a library without gaps. */
static void describe(const struct link_map *map, loaded_object *out)
{
    if (has_header_at(map, map->l_addr, out) ||
        has_header_at(map, page_start(auxiliary_value(AT_PHDR)), out))
        return;
    for (uintptr_t page = page_start((uintptr_t)map->l_ld); self_is_readable(page, 1);
         page -= page_size())
        if (has_header_at(map, page, out))
            return;
    out->found.dlfo_map_end = NULL;
}

/* A static program has no list, so we make one: the program, and the vDSO if there is one. */
static struct link_map *static_list(void)
{
    static struct link_map maps[2];
    const uintptr_t headers[] = {(uintptr_t)&__ehdr_start, auxiliary_value(AT_SYSINFO_EHDR)};
    loaded_object file;
    for (size_t i = 0; i < COUNT_OF(maps) && read_object(headers[i], &file); i++) {
        maps[i].l_addr = file.bias;
        maps[i].l_name = "";
        maps[i].l_ld = (void *)file.dynamic_section;
        maps[0].l_next = i ? &maps[i] : maps[0].l_next;
    }
    return maps;
}

/* `previous` is NULL for the first. */
static bool read_next(const struct link_map *previous, loaded_object *out)
{
    struct link_map map;
    if (!previous)
        map.l_next = &_dl_debug_addr ? _dl_debug_addr->r_map : static_list();
    else if (!self_read((uintptr_t)previous, &map, sizeof map))
        return false;
    out->found.dlfo_link_map = map.l_next;
    if (!map.l_next || !self_read((uintptr_t)map.l_next, &map, sizeof map))
        return false;
    describe(&map, out);
    return true;
}

/* A dlopen that fails takes back what it has added. */
bool loader_keeps(const struct link_map *library)
{
    (void)library;
    return !&_dl_debug_addr || _dl_debug_addr->r_state == RT_CONSISTENT;
}

/* Returns the place for the one after it, or NULL if it cannot be remembered. */
static _Atomic(loaded_object *) *remember(_Atomic(loaded_object *) *place,
                                          const loaded_object *learnt)
{
    loaded_object *copy = arena_copy(&process_arena, learnt, sizeof *learnt);
    return copy ? &PUBLISH_ONCE(place, copy)->next : NULL;
}

__attribute__((noinline)) static int
search_list(const void *address, _Atomic(loaded_object *) *place, struct dl_find_object *found)
{
    loaded_object next = {.found.dlfo_link_map = found->dlfo_link_map};
    for (size_t i = 0; i < MAX_MODULES; i++) {
        bool was_settled = loader_keeps(NULL);
        if (!read_next(next.found.dlfo_link_map, &next))
            break;
        place = place && was_settled && loader_keeps(NULL) ? remember(place, &next) : NULL;
        *found = next.found;
        if (object_holds(&next, address))
            return 0;
    }
    return -1;
}

int find_object(void *address, struct dl_find_object *found)
{
    _Atomic(loaded_object *) *place = &first_object;
    found->dlfo_link_map = NULL;
    for (loaded_object *known; (known = *place); place = &known->next) {
        *found = known->found;
        if (object_holds(known, address))
            return 0;
    }
    int saved_errno = errno, result = search_list(address, place, found);
    errno = saved_errno;
    return result;
}

#ifdef CAIRN_LIBGCC_IS_FOR_GLIBC
/* musl-gcc links glibc's build of libgcc, whose unwinder calls this. */
__attribute__((weak, visibility("default"),
               alias("find_object"))) __typeof__(find_object) _dl_find_object;
#endif

#endif
