#include "values/types/type_reading.h"

#include "values/arch/registers.h"
#include "values/types/type_name.h"

enum { MAX_TYPE_DEPTH = 100, MAX_DIMENSIONS = 32 };

/* No array is larger than the address space; an unset length can be. */
#define MAX_ARRAY_SIZE ((uint64_t)1 << 47)

static const value_type void_type = {TYPE_VOID, "void", .before = "void", .after = ""};
static const value_type unknown_type = {TYPE_UNKNOWN, "?", .before = "?", .after = ""};

static arena *memory_of(type_context context)
{
    return context.frame ? context.frame->memory : &context.reader->memory;
}

static const value_type *keep(type_context context, value_type type)
{
    return copy_in(memory_of(context), &type, sizeof type);
}

static type_kind kind_of_encoding(uint64_t coding)
{
    switch (coding) {
    case DW_ATE_signed:
    case DW_ATE_unsigned:
        return TYPE_INTEGER;
    case DW_ATE_signed_char:
    case DW_ATE_unsigned_char:
    case DW_ATE_UTF:
        return TYPE_CHARACTER;
    case DW_ATE_boolean:
        return TYPE_BOOL;
    case DW_ATE_float:
        return TYPE_FLOAT;
    case DW_ATE_complex_float:
        return TYPE_COMPLEX;
    default:
        return TYPE_UNKNOWN;
    }
}

static bool is_wide_character(const char *name)
{
    return !strcmp(name, "wchar_t") || !strcmp(name, "char16_t") || !strcmp(name, "char32_t");
}

static value_type named_like(type_context context, value_type type, Dwarf_Die *die)
{
    name_plainly(&type, "", dw.diename(die) ?: "?", memory_of(context));
    if (type.kind == TYPE_INTEGER && is_wide_character(type.name))
        type.kind = TYPE_CHARACTER;
    return type;
}

static value_type read_base(type_context context, Dwarf_Die *die)
{
    uint64_t coding = die_number(die, DW_AT_encoding, 0);
    value_type type = {.kind = kind_of_encoding(coding),
                       .size = die_number(die, DW_AT_byte_size, 0),
                       .is_signed = coding == DW_ATE_signed || coding == DW_ATE_signed_char};
    type = named_like(context, type, die);
    /* Only its name tells a 16-byte long double from a __float128. */
    bool is_long = type.size > (type.kind == TYPE_COMPLEX ? 16 : 8);
    type.is_x87 = is_long && type.kind != TYPE_INTEGER && !strstr(type.name, "128") &&
                  has_x87(context.reader->process->machine);
    if (die_number(die, DW_AT_endianity, DW_END_default) == DW_END_big ||
        (type.is_x87 && !CAN_READ_X87))
        type.kind = TYPE_UNKNOWN;
    return type;
}

static value_type read_qualified(type_context context, Dwarf_Die *die, const char *qualifier)
{
    const value_type *base = type_of(context, die);
    value_type type = *base;
    name_qualified(&type, base, qualifier, memory_of(context));
    return type;
}

static value_type read_pointer(type_context context, Dwarf_Die *die, const char *sign)
{
    value_type type = {.kind = *sign == '*' ? TYPE_POINTER : TYPE_REFERENCE,
                       .size = context.reader->process->machine->word_size,
                       .target = type_of(context, die)};
    type.is_variable = type.target->is_variable;
    if (dw.diename(die))
        return named_like(context, type, die);
    name_pointer(&type, type.target, sign, memory_of(context));
    return type;
}

static bool is_signed_enum(type_context context, Dwarf_Die *die)
{
    if (die_has(die, DW_AT_type))
        return type_of(context, die)->is_signed;
    Dwarf_Attribute number;
    uint64_t bits;
    FOR_EACH_CHILD(child, die)
        if (dw.attr(&child, DW_AT_const_value, &number) && attribute_is_signed(&number) &&
            attribute_number(&number, &bits) && (int64_t)bits < 0)
            return true;
    return false;
}

static value_type read_tagged(type_context context, Dwarf_Die *die, type_kind kind,
                              const char *keyword)
{
    Dwarf_Die definition;
    if (die_reference(die, DW_AT_signature, &definition))
        return *type_at(context, &definition);
    const char *name = dw.diename(die);
    value_type type = {.size = die_number(die, DW_AT_byte_size, 0)};
    name_plainly(&type, context.is_c || !name ? keyword : "", name ?: "{...}", memory_of(context));
    Dwarf_Attribute flag;
    if (dw.attr(die, DW_AT_declaration, &flag) && (kind != TYPE_ENUM || !type.size))
        return type;
    type.kind = kind;
    type.is_signed = kind == TYPE_ENUM && is_signed_enum(context, die);
    type_body body = {.context = {context.reader, context.is_c, NULL, 0}, .die = *die};
    type.body = copy_in(&context.reader->memory, &body, sizeof body);
    return type;
}

static uint64_t read_count(type_context context, Dwarf_Die *range, bool *is_variable)
{
    Dwarf_Attribute bound;
    bool is_count = dw.attr_integrate(range, DW_AT_count, &bound) != NULL;
    if (!is_count && !dw.attr_integrate(range, DW_AT_upper_bound, &bound))
        return UNKNOWN_COUNT;
    uint64_t number;
    if (!attribute_number(&bound, &number)) {
        *is_variable = true;
        if (!context.frame || !compute_bound(context.frame, &bound, &number))
            return UNKNOWN_COUNT;
    }
    /* An empty array's upper bound is -1. */
    return as_word(context.reader->process, is_count ? number : number + 1);
}

static value_type array_of(type_context context, const value_type *element, Dwarf_Die *range)
{
    value_type type = {.kind = TYPE_ARRAY, .target = element};
    type.count = read_count(context, range, &type.is_variable);
    bool lacks_stride = element->kind == TYPE_ARRAY && element->count == UNKNOWN_COUNT;
    if (type.count > MAX_ARRAY_SIZE / (element->size ?: 1) || lacks_stride)
        type.count = UNKNOWN_COUNT;
    char storage[32];
    writer suffix = writer_to_memory(storage, sizeof storage);
    if (type.count == UNKNOWN_COUNT) {
        write_string(&suffix, type.is_variable ? "[*]" : "[]");
    } else {
        type.size = type.count * element->size;
        write_format(&suffix, "[%llu]", (unsigned long long)type.count);
    }
    type.is_variable |= element->is_variable;
    name_with_suffix(&type, element, writer_text(&suffix), memory_of(context));
    return type;
}

static value_type read_array(type_context context, Dwarf_Die *die)
{
    Dwarf_Die ranges[MAX_DIMENSIONS];
    size_t count = 0;
    FOR_EACH_CHILD(child, die) {
        if (count == MAX_DIMENSIONS)
            return unknown_type;
        if (dw.tag(&child) == DW_TAG_subrange_type)
            ranges[count++] = child;
    }
    if (count == 0)
        return unknown_type;
    const value_type *element = type_of(context, die);
    while (--count)
        element = keep(context, array_of(context, element, &ranges[count]));
    return array_of(context, element, &ranges[0]);
}

static value_type read_function(type_context context, Dwarf_Die *die)
{
    bool is_prototyped = die_flag(die, DW_AT_prototyped);
    char storage[256];
    writer suffix = writer_to_memory(storage, sizeof storage);
    write_char(&suffix, '(');
    FOR_EACH_CHILD(child, die) {
        const char *comma = suffix.size > 1 ? ", " : "";
        if (dw.tag(&child) == DW_TAG_formal_parameter)
            write_format(&suffix, "%s%s", comma, type_of(context, &child)->name);
        else if (dw.tag(&child) == DW_TAG_unspecified_parameters && (*comma || !context.is_c))
            write_format(&suffix, "%s...", comma);
    }
    write_string(&suffix, suffix.size == 1 && is_prototyped ? "void)" : ")");
    value_type type = {.kind = TYPE_FUNCTION, .target = type_of(context, die)};
    name_with_suffix(&type, type.target, allocated(writer_text(&suffix)), memory_of(context));
    writer_deinit(&suffix);
    return type;
}

static value_type read_type(type_context context, Dwarf_Die *die)
{
    switch (dw.tag(die)) {
    case DW_TAG_base_type:
        return read_base(context, die);
    case DW_TAG_typedef:
        return named_like(context, *type_of(context, die), die);
    case DW_TAG_const_type:
        return read_qualified(context, die, "const");
    case DW_TAG_volatile_type:
        return read_qualified(context, die, "volatile");
    case DW_TAG_restrict_type:
        return read_qualified(context, die, "restrict");
    case DW_TAG_atomic_type:
        return read_qualified(context, die, "_Atomic");
    case DW_TAG_pointer_type:
    case DW_TAG_unspecified_type: /* nullptr_t */
        return read_pointer(context, die, "*");
    case DW_TAG_reference_type:
        return read_pointer(context, die, "&");
    case DW_TAG_rvalue_reference_type:
        return read_pointer(context, die, "&&");
    case DW_TAG_structure_type:
        return read_tagged(context, die, TYPE_STRUCT, "struct");
    case DW_TAG_class_type:
        return read_tagged(context, die, TYPE_STRUCT, "class");
    case DW_TAG_union_type:
        return read_tagged(context, die, TYPE_UNION, "union");
    case DW_TAG_enumeration_type:
        return read_tagged(context, die, TYPE_ENUM, "enum");
    case DW_TAG_array_type:
        return read_array(context, die);
    case DW_TAG_subroutine_type:
        return read_function(context, die);
    default:
        return named_like(context, unknown_type, die);
    }
}

const value_type *type_at(type_context context, Dwarf_Die *die)
{
    value_reader *reader = context.reader;
    if (++context.depth > MAX_TYPE_DEPTH)
        return &unknown_type;
    const value_type *type = (const value_type *)cache_get(&reader->types, (uintptr_t)die->addr);
    if (!type) {
        type_context lasting = context;
        lasting.frame = NULL;
        type = keep(lasting, read_type(lasting, die));
        remember(reader, &reader->types, (uintptr_t)die->addr, type);
    }
    return type->is_variable && context.frame ? keep(context, read_type(context, die)) : type;
}

const value_type *type_of(type_context context, Dwarf_Die *typed)
{
    Dwarf_Die die;
    if (die_reference(typed, DW_AT_type, &die))
        return type_at(context, &die);
    return die_has(typed, DW_AT_type) ? &unknown_type : &void_type;
}
