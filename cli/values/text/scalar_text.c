#include "values/text/scalar_text.h"

#include "values/arch/registers.h"
#include "values/text/string_text.h"

#include <stdio.h>
#include <sys/param.h>

/* glibc declares this only for compilers that call the type _Float128. */
extern int format_quad(char *text, size_t size, const char *format,
                       quad_float number) __asm__("strfromf128");

void write_absence(writer *out, value_state state)
{
    static const char *const texts[] = {
        [VALUE_OPTIMIZED_OUT] = "<optimized out>",
        [VALUE_UNREADABLE] = "<unreadable>",
        [VALUE_OUTSIDE_FRAME] = "<frame not set up>",
        [VALUE_THREAD_LOCAL] = "<unknown thread-local>",
        [VALUE_NO_ADDRESS] = "<synthetic pointer>",
        [VALUE_UNASSIGNED] = "?",
        [VALUE_UNKNOWN] = "<unknown>",
    };
    write_string(out, texts[state]);
}

static void write_integer(writer *out, wide_number number, bool is_signed)
{
    if (is_signed && number >> 127) {
        write_char(out, '-');
        number = -number;
    }
    char digits[40], *first = digits + sizeof digits;
    for (; number > UINT64_MAX; number /= 10)
        *--first = (char)('0' + number % 10);
    write_decimal(out, (uint64_t)number);
    write_bytes(out, first, (size_t)(digits + sizeof digits - first));
}

static bool are_flags(enumerator_list names)
{
    for (size_t i = 0; i < names.count; i++)
        if (!powerof2(names.items[i].number) || (int64_t)names.items[i].number < 0)
            return false;
    return names.count;
}

static void write_flags(writer *out, enumerator_list names, uint64_t flags)
{
    const char *before = "(";
    for (size_t i = 0; i < names.count; i++) {
        if (flags & names.items[i].number) {
            write_format(out, "%s%s", before, names.items[i].name);
            flags &= ~names.items[i].number;
            before = " | ";
        }
    }
    if (flags)
        write_format(out, "%sunknown: 0x%llx", before, (unsigned long long)flags);
    write_char(out, ')');
}

static void write_enum(writer *out, const value_type *type, wide_number number)
{
    enumerator_list names = type_enumerators(type);
    for (size_t i = 0; i < names.count && type->size <= sizeof(uint64_t); i++) {
        if (low_bits(names.items[i].number ^ number, 8 * type->size) == 0) {
            write_string(out, names.items[i].name);
            return;
        }
    }
    if (number && number <= UINT64_MAX && are_flags(names))
        write_flags(out, names, (uint64_t)number);
    else
        write_integer(out, number, type->is_signed);
}

/* With as many digits as gdb gives. */
static void write_float(writer *out, const value_type *type, wide_number bits)
{
    union {
        wide_number bits;
        float single;
        double twice;
        long double x87;
        quad_float quad;
    } number = {bits};
    char text[64] = "<unknown>";
    if (type->is_x87)
        (void)snprintf(text, sizeof text, "%.21Lg", number.x87);
    else if (type->size == sizeof number.single)
        (void)snprintf(text, sizeof text, "%.9g", number.single);
    else if (type->size == sizeof number.twice)
        (void)snprintf(text, sizeof text, "%.17g", number.twice);
    else if (type->size == sizeof number.quad)
        format_quad(text, sizeof text, "%.36g", number.quad);
    write_string(out, text);
}

static void write_complex(writer *out, space *process, typed_value shown)
{
    value_type part = *shown.type;
    part.kind = TYPE_FLOAT;
    part.size /= 2;
    shown.type = &part;
    write_scalar(out, process, shown);
    write_string(out, " + ");
    shown.bit_offset += 8 * part.size;
    write_scalar(out, process, shown);
    write_char(out, 'i');
}

void write_scalar(writer *out, space *process, typed_value shown)
{
    const value_type *type = shown.type;
    if (type->kind == TYPE_COMPLEX) {
        write_complex(out, process, shown);
        return;
    }
    wide_number number;
    value_state state = value_number(process, shown, &number);
    if (state != VALUE_KNOWN)
        write_absence(out, state);
    else if (type->size == 0)
        write_string(out, "()"); /* Rust's unit */
    else if (type->kind == TYPE_FLOAT)
        write_float(out, type, number);
    else if (type->kind == TYPE_ENUM)
        write_enum(out, type, number);
    else if (type->kind == TYPE_BOOL && number <= 1)
        write_string(out, number ? "true" : "false");
    else
        write_integer(out, number, type->is_signed);
    if (state == VALUE_KNOWN && type->kind == TYPE_CHARACTER) {
        write_char(out, ' ');
        write_character(out, type, number);
    }
}
