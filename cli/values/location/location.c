#include "values/arch/registers.h"
#include "values/entries/scope.h"
#include "values/location/evaluation.h"
#include "values/location/frame_registers.h"
#include "values/location/slots.h"
#include "values/types/type_reading.h"

static place_piece computed_piece(const frame_view *frame, const void *content, size_t size)
{
    return (place_piece){PIECE_COMPUTED, .content = {copy_in(frame->memory, content, size), size}};
}

static place_piece constant_piece(const frame_view *frame, Dwarf_Attribute *constant)
{
    Dwarf_Block block;
    uint64_t number;
    if (dw.formblock(constant, &block) == 0)
        return (place_piece){PIECE_COMPUTED, .content = {block.data, block.length}};
    if (attribute_number(constant, &number)) {
        wide_number bits = attribute_is_signed(constant) ? extend_sign(number, 64) : number;
        return computed_piece(frame, &bits, sizeof bits);
    }
    const char *text = dw.formstring(constant);
    return text
               ? (place_piece){PIECE_COMPUTED, .content = {(const uint8_t *)text, strlen(text) + 1}}
               : missing_piece(VALUE_OPTIMIZED_OUT);
}

static place_piece register_piece(const frame_view *frame, unsigned number, uint64_t size)
{
    bytes content = register_content(frame, number);
    if (is_x87_register(frame->reader->process->machine, number))
        content = x87_as_size(content, size, frame->memory);
    if (!content.size)
        return missing_piece(VALUE_OPTIMIZED_OUT);
    place_piece piece = computed_piece(frame, content.data, content.size);
    piece.kind = PIECE_REGISTER;
    piece.register_number = number;
    return piece;
}

static const value_type *type_in(const frame_view *frame, Dwarf_Die *variable)
{
    return type_of((type_context){frame->reader, frame->function->is_c, NULL, 0}, variable);
}

static typed_value referenced_value(const frame_view *frame, Dwarf_Die *variable)
{
    frame_view inner = *frame;
    Dwarf_Die copy = scope_copy_of(frame->scope, variable);
    typed_value found = {type_in(frame, &copy), missing_place(VALUE_OPTIMIZED_OUT), 0, 0};
    if (++inner.depth <= MAX_LOCATION_DEPTH && --*inner.steps_left >= 0)
        found.place = locate_variable(&inner, &copy, found.type);
    return found;
}

static place_piece pointer_piece(const frame_view *frame, expression code)
{
    Dwarf_Die target;
    if (dw.getlocation_die(&code.attr, code.ops, &target) != 0)
        return missing_piece(VALUE_OPTIMIZED_OUT);
    /* The offset is signed, but libdw reads it as unsigned: one byte's range is safe. */
    enum { LARGEST_CERTAIN_OFFSET = 63 };
    typed_value pointed = referenced_value(frame, &target);
    uint64_t offset = code.ops->number2;
    if (offset > LARGEST_CERTAIN_OFFSET && (offset >> (63 - __builtin_clzll(offset)) / 7 * 7) & 64)
        pointed.place = missing_place(VALUE_OPTIMIZED_OUT);
    return (place_piece){PIECE_POINTER, .bit_offset = 8 * offset, .target = pointed.place};
}

/* Before DWARF 4 there is no DW_OP_stack_value, and LLVM simply leaves it out. */
static bool may_be_a_value(const frame_view *frame, expression code)
{
    uint8_t first = code.ops->atom;
    bool is_memory = frame->is_sized_late || first == DW_OP_fbreg || first == DW_OP_addr ||
                     is_tls_op(&code.ops[code.count - 1]);
    return frame->function->is_from_llvm && frame->function->version < 4 && !is_memory;
}

/* `code` describes one piece, of `size` bytes. */
static place_piece locate_piece(const frame_view *frame, expression code, uint64_t size)
{
    if (code.count == 0)
        return missing_piece(VALUE_OPTIMIZED_OUT);
    uint8_t last = code.ops[code.count - 1].atom;
    unsigned number;
    Dwarf_Attribute constant;
    if (code.count == 1) {
        if (names_register(code.ops, &number))
            return register_piece(frame, number, size);
        if (last == DW_OP_implicit_pointer || last == DW_OP_GNU_implicit_pointer)
            return pointer_piece(frame, code);
        if (last == DW_OP_implicit_value &&
            dw.getlocation_attr(&code.attr, code.ops, &constant) == 0)
            return constant_piece(frame, &constant);
    }
    /* clang writes constants that are wider than the stack. */
    if (code.count == 2 && last == DW_OP_stack_value && size == sizeof code.ops->number &&
        (code.ops->atom == DW_OP_constu || code.ops->atom == DW_OP_consts))
        return computed_piece(frame, &code.ops->number, size);
    if (may_be_a_value(frame, code))
        return missing_piece(VALUE_OPTIMIZED_OUT);
    operand result;
    code.count -= last == DW_OP_stack_value;
    value_state state = evaluate(frame, code, &result);
    if (state != VALUE_KNOWN)
        return missing_piece(state);
    if (last == DW_OP_stack_value)
        return computed_piece(frame, &result.bits, result.type.size);
    return (place_piece){PIECE_MEMORY, .address = (uint64_t)result.bits};
}

static value_place place_of_piece(const frame_view *frame, place_piece piece)
{
    if (piece.kind == PIECE_MEMORY)
        return (value_place){.address = piece.address};
    piece.bit_size = ALL_BITS;
    return (value_place){.pieces = copy_in(frame->memory, &piece, sizeof piece), .piece_count = 1};
}

static bool ends_piece(const Dwarf_Op *op)
{
    return op->atom == DW_OP_piece || op->atom == DW_OP_bit_piece;
}

static value_place locate(const frame_view *frame, expression code, const value_type *type)
{
    size_t count = 0;
    for (size_t i = 0; i < code.count; i++)
        count += ends_piece(&code.ops[i]);
    if (count == 0)
        return place_of_piece(frame, locate_piece(frame, code, type->size));
    place_piece *pieces = allocate_in(frame->memory, count, sizeof *pieces), *next = pieces;
    const Dwarf_Op *first = code.ops;
    for (const Dwarf_Op *op = code.ops; op < code.ops + code.count; op++) {
        if (!ends_piece(op))
            continue;
        uint64_t bit_size = op->atom == DW_OP_piece ? 8 * op->number : op->number;
        *next =
            locate_piece(frame, (expression){code.attr, first, (size_t)(op - first)}, bit_size / 8);
        next->bit_size = bit_size;
        next->bit_offset += op->atom == DW_OP_bit_piece ? op->number2 : 0;
        next++;
        first = op + 1;
    }
    return (value_place){.pieces = pieces, .piece_count = count};
}

value_place locate_variable(const frame_view *frame, Dwarf_Die *variable, const value_type *type)
{
    frame_view view = *frame;
    view.is_sized_late = type->kind == TYPE_ARRAY && type->is_variable;
    Dwarf_Attribute attr;
    if (!dw.attr(variable, DW_AT_location, &attr)) {
        if (dw.attr_integrate(variable, DW_AT_const_value, &attr))
            return place_of_piece(frame, constant_piece(frame, &attr));
        /* The origin's location is a static variable's, or else one in another copy's frame. */
        view.is_static = true;
        if (!dw.attr_integrate(variable, DW_AT_location, &attr))
            return missing_place(VALUE_OPTIMIZED_OUT);
    }
    expression code;
    if (!expression_at(&view, &attr, &code))
        return missing_place(VALUE_OPTIMIZED_OUT);
    value_place place = locate(&view, code, type);
    return !view.is_static && is_outside_frame(&view, code, place)
               ? missing_place(VALUE_OUTSIDE_FRAME)
               : place;
}

bool read_variable(const frame_view *frame, Dwarf_Die *variable, uint64_t *number)
{
    typed_value found = referenced_value(frame, variable);
    wide_number bits;
    bool is_known = value_number(frame->reader->process, found, &bits) == VALUE_KNOWN;
    *number = (uint64_t)bits;
    return is_known && found.type->size;
}

bool compute_bound(const frame_view *frame, Dwarf_Attribute *bound, uint64_t *number)
{
    Dwarf_Die variable;
    if (dw.formref_die(bound, &variable))
        return read_variable(frame, &variable, number);
    operand result;
    if (evaluate_attribute(frame, bound, &result) != VALUE_KNOWN)
        return false;
    *number = (uint64_t)result.bits;
    return true;
}
