#include "dwarf/lines.h"

#include "base/once.h"
#include "base/sort.h"
#include "dwarf/constants.h"

/* The rows of one contiguous stretch of code, with its end. */
typedef struct sequence {
    uint64_t start;
    size_t first_row, row_count;
} sequence;

typedef struct line_machine {
    const line_header *header;
    debug_info *info;
    buffer *rows, *sequences;
    size_t first_row; /* of the current sequence */
    bool is_unordered, lacks_memory;
} line_machine;

enum { ROWS_PER_SIGNPOST = 16, CACHE_LINE_SIZE = 64 };

static const line_table no_lines;
static const line_row first_state = {.file = 1, .line = 1};

/* Of several rows at one address, the last describes the instruction. */
static inline void add_row(line_machine *machine, line_row *state)
{
    buffer *rows = machine->rows;
    size_t count = rows->size / sizeof *state;
    if (count > machine->first_row) {
        uint64_t previous = ((line_row *)rows->data)[count - 1].address;
        rows->size -= previous == state->address ? sizeof *state : 0;
        machine->is_unordered |= previous > state->address;
    }
    line_row *row = buffer_extend(rows, sizeof *row);
    if (row)
        *row = *state;
    else
        machine->lacks_memory = true;
    state->discriminator = 0;
}

static void end_sequence(line_machine *machine, uint64_t end)
{
    add_row(machine, &(line_row){.address = end, .file = NO_FILE});
    if (machine->lacks_memory)
        return;
    size_t first = machine->first_row, count = machine->rows->size / sizeof(line_row) - first;
    sequence found = {((line_row *)machine->rows->data)[first].address, first, count};
    if (machine->is_unordered || !debug_is_live(machine->info, found.start, end))
        machine->rows->size = first * sizeof(line_row);
    else if (!buffer_append(machine->sequences, &found, sizeof found))
        machine->lacks_memory = true;
    machine->first_row = machine->rows->size / sizeof(line_row);
    machine->is_unordered = false;
}

static inline void run_extended(line_machine *machine, cursor *in, line_row *state)
{
    cursor operands = cursor_take(in, cursor_uleb(in));
    switch (cursor_u8(&operands)) {
    case DW_LNE_end_sequence:
        end_sequence(machine, state->address);
        *state = first_state;
        break;
    case DW_LNE_set_address:
        state->address = cursor_word(&operands, cursor_left(&operands) == 8);
        break;
    case DW_LNE_set_discriminator:
        state->discriminator = (uint32_t)cursor_uleb(&operands);
        break;
    default:
        break;
    }
}

static inline uint64_t special_advance(const line_header *header, uint8_t opcode)
{
    uint8_t instructions = (uint8_t)(opcode - header->opcode_base) / header->line_range;
    return (uint64_t)instructions * header->instruction_size;
}

static inline void run_standard(line_machine *machine, cursor *in, line_row *state, uint8_t opcode)
{
    const line_header *header = machine->header;
    switch (opcode) {
    case 0:
        run_extended(machine, in, state);
        break;
    case DW_LNS_copy:
        add_row(machine, state);
        break;
    case DW_LNS_advance_pc:
        state->address += cursor_uleb(in) * header->instruction_size;
        break;
    case DW_LNS_advance_line:
        state->line += (uint32_t)cursor_sleb(in);
        break;
    case DW_LNS_set_file:
        state->file = (uint32_t)cursor_uleb(in) & INT32_MAX;
        break;
    case DW_LNS_set_column:
        state->column = (uint32_t)cursor_uleb(in);
        break;
    case DW_LNS_negate_stmt:
        break;
    case DW_LNS_const_add_pc:
        state->address += special_advance(header, UINT8_MAX);
        break;
    case DW_LNS_fixed_advance_pc:
        state->address += cursor_u16(in);
        break;
    default:
        for (unsigned left = header->operand_counts.data[opcode - 1]; left; left--)
            cursor_uleb(in);
    }
}

static bool run_program(line_machine *machine)
{
    const line_header *header = machine->header;
    cursor in = header->program;
    line_row state = first_state;
    while (cursor_left(&in)) {
        uint8_t opcode = cursor_u8(&in);
        if (opcode < header->opcode_base) {
            run_standard(machine, &in, &state, opcode);
            continue;
        }
        uint8_t line_step = (uint8_t)(opcode - header->opcode_base) % header->line_range;
        state.address += special_advance(header, opcode);
        state.line += (uint32_t)(header->line_base + line_step);
        add_row(machine, &state);
    }
    if (in.failed)
        debug_damaged(machine->info, DEBUG_LINE, cursor_offset(&in), "the line program is cut off");
    return !in.failed && !machine->lacks_memory;
}

static size_t signpost_count(const line_table *table)
{
    return (table->count + ROWS_PER_SIGNPOST - 1) / ROWS_PER_SIGNPOST;
}

static bool add_signposts(line_table *table, arena *memory)
{
    uint64_t *signposts = arena_array(memory, signpost_count(table), sizeof *signposts);
    for (size_t index = 0; signposts && index < signpost_count(table); index++)
        signposts[index] = table->rows[index * ROWS_PER_SIGNPOST].address;
    table->signposts = signposts;
    return signposts != NULL;
}

/* Where the linker folded identical functions into one, the first sequence counts. */
static const line_table *join_sequences(const line_machine *machine)
{
    sequence *sequences = machine->sequences->data;
    size_t count = machine->sequences->size / sizeof *sequences;
    if (!sort_by_key(sequences, count, sizeof *sequences))
        return &no_lines;
    line_table *table = arena_alloc(machine->info->memory, sizeof *table + machine->rows->size);
    if (!table)
        return &no_lines;
    for (size_t index = 0; index < count; index++) {
        const sequence *next = &sequences[index];
        if (table->count && table->rows[table->count - 1].address > next->start)
            continue;
        memcpy(table->rows + table->count, (line_row *)machine->rows->data + next->first_row,
               next->row_count * sizeof(line_row));
        table->count += next->row_count;
    }
    return add_signposts(table, machine->info->memory) ? table : &no_lines;
}

static const line_table *read_lines(debug_unit *unit)
{
    const line_header *header = unit_line_header(unit);
    workspace *work = header ? workspace_take(unit->info) : NULL;
    if (!work)
        return &no_lines;
    line_machine machine = {.header = header,
                            .info = unit->info,
                            .rows = &work->buffers[0],
                            .sequences = &work->buffers[1]};
    const line_table *table = run_program(&machine) ? join_sequences(&machine) : &no_lines;
    workspace_return(unit->info, work);
    return table;
}

/* Units that were assembled together, as under LTO, share one program. */
static const line_table *shared_lines(debug_unit *unit)
{
    if (unit->lines_offset >= UINTPTR_MAX)
        return read_lines(unit);
    debug_info *info = unit->info;
    uintptr_t key = (uintptr_t)unit->lines_offset + 1;
    const line_table *table = (const void *)cache_get(&info->line_tables, key);
    if (!table && (table = read_lines(unit))->count)
        cache_put(&info->line_tables, info->memory, key, (uintptr_t)table);
    return table;
}

const line_table *unit_lines(debug_unit *unit)
{
    return ONCE(&unit->lines, shared_lines(unit));
}

/* A plain search would wait for memory at each step. This waits once. */
const line_row *line_row_at(const line_table *lines, uint64_t address)
{
    size_t passed =
        count_up_to_key(lines->signposts, signpost_count(lines), sizeof address, address);
    if (passed == 0)
        return NULL;
    size_t first = (passed - 1) * ROWS_PER_SIGNPOST, left = lines->count - first;
    size_t count = left < ROWS_PER_SIGNPOST ? left : ROWS_PER_SIGNPOST;
    const line_row *rows = &lines->rows[first];
    for (size_t offset = 0; offset < count * sizeof *rows; offset += CACHE_LINE_SIZE)
        __builtin_prefetch((const char *)rows + offset);
    const line_row *row = &rows[count_up_to_key(rows, count, sizeof *rows, address) - 1];
    return row->file != NO_FILE ? row : NULL;
}
