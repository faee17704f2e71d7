#include "show/output/json.h"

#include "page/json.h"
#include "unwind/machine.h"

#include <stdlib.h>
#include <sys/param.h>

static void write_index(writer *out, const char *key, uint32_t index)
{
    write_key(out, key);
    if (index == NO_INDEX)
        write_string(out, "null");
    else
        write_decimal(out, index);
}

static void write_carriers(writer *out, carriers used)
{
    write_char(out, '[');
    for (size_t i = 0; more_items(out, i, used.names[1] ? 2 : used.names[0] != NULL); i++)
        write_json_string(out, used.names[i]);
}

static void write_function(writer *out, const history_function *function)
{
    open_object(out, "name", function->name);
    write_index(out, "file", function->at.file);
    write_index(out, "line", function->at.line);
    write_text(out, "returns", function->returns);
    write_key(out, "result_in");
    write_carriers(out, function->result_in);
    EACH_IN_LIST(out, "args_in", i, function->arg_count)
        write_carriers(out, function->args_in[i]);
    write_char(out, '}');
}

static void write_member(writer *out, const shape_member *member)
{
    open_object(out, "name", member->name);
    write_index(out, "type", member->shape->index);
    write_number(out, "offset", (int64_t)member->bit_offset / 8);
    write_index(out, "lane", member->lane);
    if (member->bit_size)
        write_index(out, "bits", member->bit_size);
    write_char(out, '}');
}

static void write_shape(writer *out, const type_shape *form)
{
    static const char *const kinds[TYPE_FUNCTION + 1] = {[TYPE_CHARACTER] = "char",
                                                         [TYPE_POINTER] = "pointer",
                                                         [TYPE_ARRAY] = "array",
                                                         [TYPE_STRUCT] = "struct",
                                                         [TYPE_UNION] = "union"};
    open_object(out, "name", form->type.name);
    write_number(out, "size", (int64_t)form->type.size);
    write_text(out, "kind", kinds[form->type.kind] ?: "scalar");
    if (form->type.kind == TYPE_ARRAY) {
        write_index(out, "element", form->element->index);
        write_number(out, "count", (int64_t)form->type.count);
        write_number(out, "shown", (int64_t)form->shown);
    } else if (type_is_aggregate(&form->type)) {
        EACH_IN_LIST(out, "members", i, form->member_count)
            write_member(out, &form->members[i]);
    }
    write_char(out, '}');
}

static void write_slot(writer *out, const frame_slot *slot)
{
    static const char *const roles[] = {
        "argument", "return_address", "saved_frame_pointer", "saved_register", "local",
        "local",    "canary",         "temporary",           "padding",        "unknown"};
    if (slot->role == SLOT_IN_REGISTER) {
        open_object(out, "name", slot->name);
        write_index(out, "lane", slot->lane);
    } else {
        open_object(out, "role", roles[slot->role]);
        write_number(out, "offset", slot->offset);
        write_number(out, "size", (int64_t)slot->size);
        if (slot->name)
            write_text(out, "name", slot->name);
        if (slot->role == SLOT_OUT_OF_SCOPE)
            write_string(out, ",\"out_of_scope\":true");
    }
    if (slot->shape)
        write_index(out, "type", slot->shape->index);
    write_char(out, '}');
}

static void write_layout(writer *out, const frame_layout *layout)
{
    size_t in_memory = 0;
    while (in_memory < layout->slot_count && layout->slots[in_memory].role != SLOT_IN_REGISTER)
        in_memory++;
    write_format(out, "{\"sp\":%lld", (long long)layout->sp);
    if (layout->has_fp)
        write_number(out, "fp", layout->fp);
    else
        write_index(out, "fp", NO_INDEX);
    EACH_IN_LIST(out, "slots", i, in_memory)
        write_slot(out, &layout->slots[i]);
    if (in_memory < layout->slot_count) {
        EACH_IN_LIST(out, "in_registers", i, layout->slot_count - in_memory)
            write_slot(out, &layout->slots[in_memory + i]);
    }
    write_char(out, '}');
}

static void write_call(writer *out, const history *run, const history_call *call)
{
    const history_function *function = &run->functions.items[call->function];
    open_object(out, "function", function->name);
    write_index(out, "function_index", call->function);
    write_index(out, "parent", call->parent);
    EACH_IN_LIST(out, "args", i, function->arg_count) {
        open_object(out, "name", call->args[i].name);
        write_text(out, "type", call->args[i].type);
        write_text(out, "value", call->args[i].value);
        write_char(out, '}');
    }
    write_text(out, "returned", call->returned);
    write_index(out, "first", call->first);
    write_index(out, "last", call->last);
    write_number(out, "base", (int64_t)call->base);
    write_index(out, "caller_line", call->caller_at.line);
    write_index(out, "caller_file", call->caller_at.file);
    write_index(out, "caller_layout", call->caller_layout);
    if (call->via)
        write_text(out, "via", call->via);
    write_string(out, call->is_finished ? "}" : ",\"unfinished\":true}");
}

static void write_steps(writer *out, const history_step *steps, size_t count)
{
    write_number(out, "step_count", (int64_t)count);
    write_string(out, ",\"steps\":{\"kind\":\"");
    for (size_t i = 0; i < count; i++)
        write_char(out, (char)steps[i].kind);
    write_char(out, '"');
    EACH_IN_LIST(out, "call", i, count)
        write_decimal(out, steps[i].call);
    EACH_IN_LIST(out, "layout", i, count)
        write_decimal(out, steps[i].layout);
    EACH_IN_LIST(out, "file", i, count)
        write_decimal(out, steps[i].at.file);
    EACH_IN_LIST(out, "line", i, count)
        write_decimal(out, steps[i].at.line);
    write_char(out, '}');
}

static void write_global(writer *out, const history_global *global)
{
    open_object(out, "kind", global->kind);
    write_text(out, "name", global->name);
    if (global->function)
        write_text(out, "function", global->function);
    write_number(out, "address", (int64_t)global->address);
    write_index(out, "type", global->shape->index);
    write_char(out, '}');
}

static void write_block(writer *out, const history_block *block)
{
    open_object(out, "allocator", block->allocator);
    write_number(out, "address", (int64_t)block->address);
    write_number(out, "size", (int64_t)block->size);
    write_index(out, "type", block->shape ? block->shape->index : NO_INDEX);
    write_index(out, "call", block->call);
    write_index(out, "line", block->line);
    write_index(out, "first", block->first);
    write_index(out, "freed", block->freed);
    write_char(out, '}');
}

static void write_cells(writer *out, const history *run)
{
    cell_histories sorted = sort_histories(run);
    size_t count = run->cells.count;
    write_string(out, ",\"cells\":{\"start\":[");
    for (size_t i = 0; more_items(out, i, count + 1); i++)
        write_decimal(out, sorted.starts[i]);
    EACH_IN_LIST(out, "address", i, count)
        write_decimal(out, sorted.cells[i]->address);
    EACH_IN_LIST(out, "lane", i, count)
        write_decimal(out, sorted.cells[i]->lane);
    EACH_IN_LIST(out, "step", i, run->changes.count)
        write_decimal(out, sorted.changes[i].step);
    EACH_IN_LIST(out, "value", i, run->changes.count)
        write_decimal(out, sorted.changes[i].value);
    write_char(out, '}');
    free(sorted.cells);
    free(sorted.starts);
    free(sorted.changes);
}

static void write_recorded_value(writer *out, const history *run, uint32_t index)
{
    static const char *const owners[] = {NULL, "call", "block", "global"};
    const history_value *value = value_numbered(run, index);
    if (index == UNASSIGNED_VALUE) {
        write_string(out, "null");
    } else if (value->owner_kind == OWNER_NONE) {
        write_json_string(out, value->text);
    } else {
        open_object(out, "text", value->text);
        write_number(out, "to", (int64_t)value->to);
        write_index(out, owners[value->owner_kind], value->owner);
        write_char(out, '}');
    }
}

static void write_console(writer *out, const history *run)
{
    static const char *const streams[] = {"in", "out", "err"};
    char storage[256];
    writer output = writer_to_memory(storage, sizeof storage);
    EACH_IN_LIST(out, "console", i, run->console.count) {
        const console_piece *piece = &run->console.items[i];
        open_object(out, "stream", streams[piece->stream]);
        write_index(out, "step", MIN(piece->step, next_step(run) - 1));
        write_key(out, "text");
        write_json_bytes(out, piece->text, piece->size);
        write_char(out, '}');
        write_bytes(&output, piece->text, piece->stream == STREAM_OUT ? piece->size : 0);
    }
    write_key(out, "output");
    write_json_bytes(out, allocated(writer_text(&output)), output.size);
    writer_deinit(&output);
}

static void write_ending(writer *out, const history *run)
{
    write_key(out, "ending");
    open_object(out, "kind", run->ending.kind);
    write_text(out, "text", run->ending.text);
    if (run->ending.status >= 0)
        write_number(out, "status", run->ending.status);
    if (run->ending.signal)
        write_text(out, "signal", run->ending.signal);
    write_char(out, '}');
    EACH_IN_LIST(out, "notes", i, run->notes.count)
        write_json_string(out, run->notes.items[i]);
}

static void write_program(writer *out, const history *run)
{
    const machine *cpu = run->machine;
    EACH_IN_LIST(out, "command", i, run->command.count)
        write_json_string(out, run->command.items[i]);
    write_format(out, ",\"machine\":{\"word_size\":%d", cpu->word_size);
    write_text(out, "stack_pointer", cpu->register_names[cpu->sp]);
    write_text(out, "frame_pointer", cpu->register_names[cpu->fp]);
    write_char(out, '}');
    EACH_IN_LIST(out, "files", i, run->files.count) {
        open_object(out, "name", run->files.items[i].name);
        write_text(out, "text", run->files.items[i].text);
        write_char(out, '}');
    }
    EACH_IN_LIST(out, "functions", i, run->functions.count)
        write_function(out, &run->functions.items[i]);
    EACH_IN_LIST(out, "types", i, run->shapes.all.count)
        write_shape(out, run->shapes.all.items[i]);
}

void write_history_json(writer *out, const history *run)
{
    write_string(out, "{\"version\":1");
    write_program(out, run);
    EACH_IN_LIST(out, "layouts", i, run->layouts.entries.count)
        write_layout(out, layout_numbered(run, (uint32_t)i));
    EACH_IN_LIST(out, "calls", i, run->calls.count)
        write_call(out, run, &run->calls.items[i]);
    write_steps(out, run->steps.items, run->steps.count);
    EACH_IN_LIST(out, "globals", i, run->globals.count)
        write_global(out, &run->globals.items[i]);
    EACH_IN_LIST(out, "blocks", i, run->blocks.count)
        write_block(out, run->blocks.items[i]);
    write_cells(out, run);
    EACH_IN_LIST(out, "values", i, run->values.entries.count)
        write_recorded_value(out, run, (uint32_t)i);
    write_console(out, run);
    write_ending(out, run);
    write_string(out, "}\n");
}
