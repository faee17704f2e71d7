/* The diagram of the stack's frames at one step. */
#include "show/output/text.h"

#include "io/terminal_text.h"
#include "unwind/machine.h"

#include <stdlib.h>

enum { LABEL_WIDTH = 24, VALUE_WIDTH = 28, BOX_WIDTH = LABEL_WIDTH + VALUE_WIDTH + 3 };
enum { OUTER_FRAMES = 3, INNER_FRAMES = 9 };

typedef struct diagram {
    writer *out;
    const history *run;
    uint32_t step;
    uint32_t *values; /* of each cell, at that step */
    uint64_t sp, fp;
    int address_width;
} diagram;

uint32_t telling_step(const history *run)
{
    uint32_t best = next_step(run) - 1;
    if (!same_text(run->ending.kind, "exit"))
        return best;
    uint32_t deepest = 0;
    for (uint32_t i = 0; i < run->calls.count; i++)
        deepest = run->calls.items[i].depth > run->calls.items[deepest].depth ? i : deepest;
    for (uint32_t i = 0; i < run->steps.count; i++)
        if (run->steps.items[i].call == deepest && run->steps.items[i].kind == STEP_LINE)
            best = i;
    return best;
}

static void write_cell(writer *out, const diagram *picture, uint64_t address, uint32_t lane)
{
    uint32_t cell = find_cell(picture->run, address, lane);
    uint32_t index = cell == NO_INDEX ? UNASSIGNED_VALUE : picture->values[cell];
    const history_value *value = value_numbered(picture->run, index);
    write_string(out, index == UNASSIGNED_VALUE ? "?" : value->text);
    write_string(out, dangles(picture->run, value, picture->step) ? " (dangling)" : "");
}

/* The column is narrow, so members go without their names. */
static void write_cells(writer *out, const diagram *picture, const type_shape *form,
                        uint64_t address, uint32_t lane)
{
    if (!type_is_aggregate(&form->type)) {
        write_cell(out, picture, address, lane);
        return;
    }
    bool is_array = form->type.kind == TYPE_ARRAY;
    write_char(out, '{');
    for (size_t i = 0;
         i < (is_array ? form->shown : form->member_count) && out->size <= VALUE_WIDTH; i++) {
        write_string(out, i ? ", " : "");
        if (is_array)
            write_cells(out, picture, form->element, address + i * form->element->type.size, lane);
        else
            write_cells(out, picture, form->members[i].shape,
                        address + form->members[i].bit_offset / 8, lane + form->members[i].lane);
    }
    write_char(out, '}');
}

static void write_column(writer *out, const char *text, size_t width)
{
    char *fitted = printable(text, width);
    write_format(out, " %s", fitted);
    write_spaces(out, width - text_width(fitted));
    free(fitted);
}

static char *new_label(const frame_slot *slot)
{
    switch (slot->role) {
    case SLOT_RETURN_ADDRESS:
        return new_string("return address%s", slot->name ? " (copy)" : "");
    case SLOT_SAVED_FRAME_POINTER:
    case SLOT_SAVED_REGISTER:
        return new_string("saved %s", slot->name);
    case SLOT_OUT_OF_SCOPE:
        return new_string("local %s, not in scope", slot->name);
    case SLOT_CANARY:
        return new_string("canary");
    case SLOT_TEMPORARY:
        return new_string("temporary");
    case SLOT_UNKNOWN:
        return new_string("unknown, %s", counted(slot->size, "byte").text);
    case SLOT_PADDING:
        return new_string("padding, %s", counted(slot->size, "byte").text);
    default:
        return new_string("%s %s",
                          slot->role == SLOT_ARGUMENT ? "argument"
                          : slot->role == SLOT_LOCAL  ? "local"
                                                      : "register",
                          slot->name);
    }
}

static void write_slot(const diagram *picture, const history_call *call, const frame_slot *slot)
{
    writer *out = picture->out;
    const machine *cpu = picture->run->machine;
    uint64_t address = call->base + (uint64_t)slot->offset;
    char storage[256], *label = new_label(slot);
    writer value = writer_to_memory(storage, sizeof storage);
    if (slot->role == SLOT_IN_REGISTER) {
        write_spaces(out, (size_t)picture->address_width);
        write_cell(&value, picture, address, slot->lane);
    } else {
        write_string(out, "0x");
        write_hex(out, address, picture->address_width - 2);
    }
    if (slot->role < SLOT_PADDING)
        write_cells(&value, picture, slot->shape, address, 0);
    if (slot->role == SLOT_RETURN_ADDRESS && call->parent != NO_INDEX && !call->via)
        write_format(&value, " (line %u)", call->caller_at.line);
    write_string(out, " │");
    write_column(out, label, LABEL_WIDTH);
    write_column(out, allocated(writer_text(&value)), VALUE_WIDTH);
    write_string(out, " │");
    const char *mark = " ← ";
    if (picture->fp - address < slot->size) {
        write_format(out, "%s%s", mark, cpu->register_names[cpu->fp]);
        mark = ", ";
    }
    if (picture->sp - address < slot->size)
        write_format(out, "%s%s", mark, cpu->register_names[cpu->sp]);
    write_char(out, '\n');
    writer_deinit(&value);
    free(label);
}

static void write_rule(const diagram *picture, const char *left, const char *title,
                       const char *right)
{
    char *fitted = printable(title, BOX_WIDTH - 4);
    write_spaces(picture->out, (size_t)picture->address_width + 1);
    write_format(picture->out, *title ? "%s─ %s " : "%s───%s", left, fitted);
    for (size_t width = text_width(fitted) + 3; width < BOX_WIDTH; width++)
        write_string(picture->out, "─");
    write_format(picture->out, "%s\n", right);
    free(fitted);
}

static void write_frame(const diagram *picture, const history_call *call, uint32_t layout_index)
{
    const frame_layout *layout = layout_numbered(picture->run, layout_index);
    char *title = new_call_text(picture->run, call);
    if (call->via) {
        char *between = new_string("%s (not recorded)", call->via);
        write_rule(picture, "├", between, "┤");
        free(between);
    }
    bool is_outermost = call->parent == NO_INDEX;
    write_rule(picture, is_outermost ? "┌" : "├", title, is_outermost ? "┐" : "┤");
    free(title);
    for (size_t i = 0; i < layout->slot_count; i++)
        write_slot(picture, call, &layout->slots[i]);
}

static void write_frames(const diagram *picture, const history_step *step)
{
    const history_call *calls = picture->run->calls.items;
    LIST_OF(const history_call *) chain = {};
    for (uint32_t call = step->call; call != NO_INDEX; call = calls[call].parent)
        LIST_ADD(chain, &calls[call]);
    for (size_t i = chain.count; i--;) {
        if (i > INNER_FRAMES && i + OUTER_FRAMES + 1 == chain.count) {
            write_rule(picture, "├", counted(i + 1 - INNER_FRAMES, "more frame").text, "┤");
            i = INNER_FRAMES - 1;
        }
        write_frame(picture, chain.items[i], i ? chain.items[i - 1]->caller_layout : step->layout);
    }
    write_rule(picture, "└", "", "┘");
    free(chain.items);
}

void write_frame_diagram(writer *out, const history *run, uint32_t step)
{
    const history_step *at = &run->steps.items[step];
    const frame_layout *layout = layout_numbered(run, at->layout);
    uint64_t base = run->calls.items[at->call].base;
    diagram picture = {.out = out,
                       .run = run,
                       .step = step,
                       .values = allocate(run->cells.count + 1, sizeof(uint32_t)),
                       .sp = base + (uint64_t)layout->sp,
                       .fp = layout->has_fp ? base + (uint64_t)layout->fp : 0,
                       .address_width = run->machine->word_size == 8 ? 14 : 10};
    for (size_t i = 0; i < run->changes.count && run->changes.items[i].step <= step; i++)
        picture.values[run->changes.items[i].cell] = run->changes.items[i].value;
    write_paragraph(out, "The stack at step %u, line %u of %s:", step + 1, at->at.line,
                    run->files.items[at->at.file].name);
    write_frames(&picture, at);
    free(picture.values);
}
