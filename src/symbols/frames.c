#include "symbols/frames.h"

#include "base/file.h"
#include "base/writer.h"
#include "symbols/resolve.h"

#include <limits.h>

enum { USUAL_INLINE_DEPTH = 8 };

static const char *build_id_text(space *process, bytes build_id)
{
    char storage[64];
    writer text = writer_to_memory(storage, sizeof storage);
    write_hex_bytes(&text, build_id);
    const char *copy = build_id.size ? arena_string(process->memory, writer_text(&text)) : NULL;
    writer_deinit(&text);
    return copy;
}

cairn_frame frame_without_names(space *process, located_address where)
{
    cairn_frame frame = {.address = (uintptr_t)where.address.value,
                         .exact = where.address.is_exact,
                         .signal_frame = where.address.is_signal_frame,
                         .origin_ = where.module};
    if (where.module) {
        frame.module = where.module->path;
        frame.build_id = build_id_text(process, where.module->build_id);
        frame.offset = (uintptr_t)(where.address.value - where.module->bias);
    }
    return frame;
}

static int as_int(uint32_t number)
{
    return number <= INT_MAX ? (int)number : 0;
}

/* The strings are copied, since a library's file may be overwritten once it is closed. */
static void add_names(space *process, cairn_frame *frame, const source_call *call)
{
    frame->function = arena_string(process->memory, call->function);
    char *file = arena_string(process->memory, call->file);
    if (file)
        tidy_path(file);
    frame->file = file;
    frame->line = as_int(call->line);
    frame->column = as_int(call->column);
    frame->function_line = as_int(call->function_line);
    frame->function_offset = call->function ? frame->offset - (uintptr_t)call->function_start : 0;
    frame->line_offset =
        call->line && call->line_start ? frame->offset - (uintptr_t)call->line_start : 0;
}

static frame_group *new_group(space *process, located_address where, const source_call *calls,
                              size_t count)
{
    size_t frame_count = count ? count : 1;
    frame_group *group =
        arena_alloc(process->memory, sizeof *group + frame_count * sizeof(cairn_frame));
    if (!group)
        return NULL;
    group->count = frame_count;
    group->ends_in_part = count && calls[count - 1].is_part;
    cairn_frame bare = frame_without_names(process, where);
    for (size_t i = 0; i < frame_count; i++) {
        group->frames[i] = bare;
        group->frames[i].inlined = i + 1 < frame_count;
        if (count)
            add_names(process, &group->frames[i], &calls[i]);
    }
    return group;
}

__attribute__((noinline)) static frame_group *resolve_group(space *process, located_address where)
{
    binary *program = where.module ? module_binary(where.module) : NULL;
    if (!program)
        return where.module ? NULL : new_group(process, where, NULL, 0);
    uint64_t address = lookup_address(where.address) - where.module->bias;
    source_call usual[USUAL_INLINE_DEPTH];
    size_t count = resolve_address(program, address, usual, COUNT_OF(usual));
    if (count <= COUNT_OF(usual))
        return new_group(process, where, usual, count);
    source_call *all = pages_alloc(count * sizeof *all);
    bool is_whole = all && resolve_address(program, address, all, count) == count;
    frame_group *group = is_whole ? new_group(process, where, all, count) : NULL;
    pages_free(all, count * sizeof *all);
    return group;
}

const frame_group *frames_at(space *process, located_address where)
{
    cache *groups =
        &(where.module ? where.module->frames : process->frames)[where.address.is_exact];
    /* A call through a null pointer has an address too. */
    uintptr_t key = ~(uintptr_t)where.address.value;
    frame_group *group = (frame_group *)cache_get(groups, key);
    if (!group && (group = resolve_group(process, where)))
        cache_put(groups, process->memory, key, (uintptr_t)group);
    return group;
}

const module *frame_module(const cairn_frame *frame)
{
    return frame->origin_;
}
