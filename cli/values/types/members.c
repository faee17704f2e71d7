/* The members of structs and unions, and the names in enums. */
#include "values/types/type_reading.h"

typedef LIST_OF(type_member) growing_members;

static uint64_t byte_offset_of(Dwarf_Die *member)
{
    Dwarf_Attribute location;
    Dwarf_Op *ops;
    size_t count;
    if (!dw.attr(member, DW_AT_data_member_location, &location))
        return 0;
    /* libdw presents a constant as this expression too. */
    bool is_fixed = dw.getlocation(&location, &ops, &count) == 0 && count == 1 &&
                    ops[0].atom == DW_OP_plus_uconst;
    return is_fixed ? ops[0].number : UNKNOWN_COUNT;
}

static uint64_t bit_offset_of(Dwarf_Die *die, const type_member *member)
{
    if (die_has(die, DW_AT_data_bit_offset))
        return die_number(die, DW_AT_data_bit_offset, UNKNOWN_COUNT);
    uint64_t offset = byte_offset_of(die);
    if (offset == UNKNOWN_COUNT)
        return UNKNOWN_COUNT;
    if (!die_has(die, DW_AT_bit_offset))
        return 8 * offset;
    /* This older form counts down from the top bit of the field's storage unit. */
    uint64_t top = 8 * (offset + die_number(die, DW_AT_byte_size, member->type->size));
    return top - die_number(die, DW_AT_bit_offset, 0) - member->bit_size;
}

static type_member read_member(type_context context, Dwarf_Die *die)
{
    type_member member = {.name = dw.diename(die),
                          .type = type_of(context, die),
                          .bit_size = (uint32_t)die_number(die, DW_AT_bit_size, 0),
                          .is_base_class = dw.tag(die) == DW_TAG_inheritance};
    member.bit_offset = bit_offset_of(die, &member);
    if (member.is_base_class)
        member.name = member.type->name;
    return member;
}

static bool takes_room(Dwarf_Die *die)
{
    int tag = dw.tag(die);
    return (tag == DW_TAG_member || tag == DW_TAG_inheritance) && !die_flag(die, DW_AT_declaration);
}

/* C++ libraries derive from many classes that hold nothing. */
static void add_member(type_member member, growing_members *members)
{
    if (!member.is_base_class || member.type->kind != TYPE_STRUCT ||
        type_members(member.type).count)
        LIST_ADD(*members, member);
}

static void add_variants(type_context context, Dwarf_Die *part, growing_members *members)
{
    const type_member *selector = NULL;
    Dwarf_Die die;
    if (die_reference(part, DW_AT_discr, &die)) {
        type_member found = read_member(context, &die);
        selector = copy_in(&context.reader->memory, &found, sizeof found);
    }
    FOR_EACH_CHILD(variant, part) {
        if (dw.tag(&variant) != DW_TAG_variant || dw.child(&variant, &die) != 0)
            continue;
        type_member member = read_member(context, &die);
        member.selector = selector;
        member.selected_by = die_number(&variant, DW_AT_discr_value, 0);
        member.is_default_variant = !die_has(&variant, DW_AT_discr_value);
        LIST_ADD(*members, member);
    }
}

static void read_body(type_body *body)
{
    body->is_read = true; /* first, as damaged entries can make a class its own base */
    growing_members members = {0};
    LIST_OF(enumerator) enumerators = {0};
    FOR_EACH_CHILD(child, &body->die) {
        if (takes_room(&child))
            add_member(read_member(body->context, &child), &members);
        else if (dw.tag(&child) == DW_TAG_variant_part)
            add_variants(body->context, &child, &members);
        else if (dw.tag(&child) == DW_TAG_enumerator && dw.diename(&child))
            LIST_ADD(enumerators,
                     (enumerator){dw.diename(&child), die_number(&child, DW_AT_const_value, 0)});
    }
    arena *memory = &body->context.reader->memory;
    body->members = (member_list){LIST_FINISH_IN(memory, members), members.count};
    body->enumerators = (enumerator_list){LIST_FINISH_IN(memory, enumerators), enumerators.count};
}

static const type_body *body_of(const value_type *type)
{
    static const type_body no_body;
    if (type->body && !type->body->is_read)
        read_body(type->body);
    return type->body ?: &no_body;
}

member_list type_members(const value_type *type)
{
    return body_of(type)->members;
}

enumerator_list type_enumerators(const value_type *type)
{
    return body_of(type)->enumerators;
}
