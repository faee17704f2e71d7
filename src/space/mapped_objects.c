#include "space/mapped_objects.h"

#include "base/arena.h"
#include "base/file.h"
#include "base/startup.h"
#include "space/maps.h"
#include "space/self_memory.h"

_Thread_local const loaded_object *loader_stand_in;

bool stand_in_find(const void *address, struct dl_find_object *found)
{
    const loaded_object *object = loader_stand_in;
    while (object && !object_holds(object, address))
        object = object->next;
    if (object)
        *found = object->found;
    return object != NULL;
}

/* A file that is only being read, by us too, has a header but no code after it. */
static bool begins_object(const mapping *first, const mapping *end, loaded_object *object)
{
    if (first->file_offset || !(first->inode || first->start == auxiliary_value(AT_SYSINFO_EHDR)))
        return false;
    const mapping *code = first;
    while (code < end && !code->is_executable && (code->inode == first->inode || !code->inode))
        code++;
    return code < end && code->is_executable && code->inode == first->inode &&
           read_object((uintptr_t)first->start, object) && object->code >= code->start &&
           object->code < code->end;
}

/* Under the loader's name for it, a module that is known already is not read again. */
static const char *name_for(const loaded_object *object, const char *mapped_path)
{
    struct dl_find_object program = {0};
    find_object((void *)auxiliary_value(AT_ENTRY), &program);
    struct link_map map = {.l_next = program.dlfo_link_map};
    for (size_t i = 0; i < MAX_MODULES && self_read((uintptr_t)map.l_next, &map, sizeof map); i++)
        if (map.l_addr == object->bias && (uintptr_t)map.l_ld == object->dynamic_section &&
            self_is_readable((uintptr_t)map.l_name, 1))
            return map.l_name;
    return mapped_path;
}

static loaded_object *keep(loaded_object *object, const char *mapped_path)
{
    struct link_map map = {.l_addr = object->bias,
                           .l_name = arena_string(&process_arena, name_for(object, mapped_path)),
                           .l_ld = (void *)object->dynamic_section};
    object->found.dlfo_link_map = map.l_name ? arena_copy(&process_arena, &map, sizeof map) : NULL;
    return object->found.dlfo_link_map ? arena_copy(&process_arena, object, sizeof *object) : NULL;
}

static loaded_object *put_before(loaded_object *object, loaded_object *rest)
{
    object->next = rest;
    object->found.dlfo_link_map->l_next = rest ? rest->found.dlfo_link_map : NULL;
    return object;
}

static const loaded_object *list_objects(const mapping *line, const mapping *end)
{
    loaded_object *program = NULL, *libraries = NULL;
    for (uintptr_t passed = 0; line < end; line++) {
        loaded_object read = {}, *object;
        if (line->start < passed || !begins_object(line, end, &read))
            continue;
        if (!(object = keep(&read, line->path)))
            return NULL;
        passed = (uintptr_t)object->found.dlfo_map_end;
        if (object_holds(object, (void *)auxiliary_value(AT_ENTRY)))
            program = object;
        else
            libraries = put_before(object, libraries);
    }
    return program ? put_before(program, libraries) : NULL;
}

const loaded_object *list_mapped_objects(void)
{
    buffer text = {0}, lines = {0};
    bool is_whole = file_read("/proc/self/maps", &text) == 0;
    mapping line;
    for (char *rest = text.data; is_whole && next_mapping(&rest, &line);)
        is_whole = buffer_append(&lines, &line, sizeof line);
    const mapping *first = lines.data;
    const loaded_object *list =
        is_whole && first ? list_objects(first, first + lines.size / sizeof line) : NULL;
    buffer_deinit(&text);
    buffer_deinit(&lines);
    return list;
}
