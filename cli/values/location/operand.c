#include "values/location/operand.h"

#include <dwarf.h>

typedef __int128 wide_signed;

static wide_number extended(operand number)
{
    return number.type.kind == OPERAND_SIGNED ? extend_sign(number.bits, 8U * number.type.size)
                                              : number.bits;
}

typedef union float_bits {
    wide_number bits;
    float single;
    double twice;
    long double x87;
} float_bits;

static long double as_real(operand number)
{
    if (number.type.kind != OPERAND_FLOAT)
        return number.type.kind == OPERAND_SIGNED ? (long double)(wide_signed)extended(number)
                                                  : (long double)number.bits;
    float_bits real = {number.bits};
    return number.type.size == sizeof(float)    ? real.single
           : number.type.size == sizeof(double) ? real.twice
                                                : real.x87;
}

static operand from_real(long double number, operand_type type)
{
    float_bits real = {0};
    if (type.size == sizeof(float))
        real.single = (float)number;
    else if (type.size == sizeof(double))
        real.twice = (double)number;
    else
        real.x87 = number;
    return operand_of(real.bits, type);
}

bool operand_convert(operand *number, operand_type type)
{
    if (type.kind == OPERAND_FLOAT) {
        *number = from_real(as_real(*number), type);
    } else if (number->type.kind == OPERAND_FLOAT) {
        long double real = as_real(*number);
        if (!(real >= -0x1p63L && real < 0x1p64L))
            return false;
        *number = operand_of((wide_number)(wide_signed)real, type);
    } else {
        *number = operand_of(extended(*number), type);
    }
    return true;
}

static bool compare(uint8_t code, operand a, operand b)
{
    bool is_real = a.type.kind == OPERAND_FLOAT;
    /* Flipping the top bit orders signed numbers as unsigned ones. */
    wide_number flip = (wide_number)(a.type.kind == OPERAND_SIGNED) << 127;
    wide_number x = extended(a) ^ flip, y = extended(b) ^ flip;
    bool is_less = is_real ? as_real(a) < as_real(b) : x < y;
    bool is_more = is_real ? as_real(a) > as_real(b) : x > y;
    bool is_equal = is_real ? as_real(a) == as_real(b) : x == y;
    return code == DW_OP_ne ? !is_equal
                            : (is_less && (code == DW_OP_lt || code == DW_OP_le)) ||
                                  (is_more && (code == DW_OP_gt || code == DW_OP_ge)) ||
                                  (is_equal && code != DW_OP_lt && code != DW_OP_gt);
}

static bool compute_real(uint8_t code, operand *first, operand second)
{
    long double a = as_real(*first), b = as_real(second), result;
    /* Rounding twice, by way of long double, could change a double's last bit. */
    bool is_short = first->type.size <= sizeof(double);
    double x = (double)a, y = (double)b;
    switch (code) {
    case DW_OP_plus:
        result = is_short ? x + y : a + b;
        break;
    case DW_OP_minus:
        result = is_short ? x - y : a - b;
        break;
    case DW_OP_mul:
        result = is_short ? x * y : a * b;
        break;
    case DW_OP_div:
        result = is_short ? x / y : a / b;
        break;
    case DW_OP_neg:
        result = -a;
        break;
    case DW_OP_abs:
        result = __builtin_fabsl(a);
        break;
    default:
        return false;
    }
    *first = from_real(result, first->type);
    return true;
}

static wide_number divide(uint8_t code, wide_number a, wide_number b, bool is_signed)
{
    if (!is_signed)
        return code == DW_OP_div ? a / b : a % b;
    if ((wide_signed)b == -1)
        return code == DW_OP_div ? -a : 0;
    return (wide_number)(code == DW_OP_div ? (wide_signed)a / (wide_signed)b
                                           : (wide_signed)a % (wide_signed)b);
}

static bool compute_integer(uint8_t code, operand first, operand second, wide_number *result)
{
    wide_number a = extended(first), b = extended(second);
    bool is_signed = first.type.kind == OPERAND_SIGNED;
    switch (code) {
    case DW_OP_plus:
        return *result = a + b, true;
    case DW_OP_minus:
        return *result = a - b, true;
    case DW_OP_mul:
        return *result = a * b, true;
    case DW_OP_div:
    case DW_OP_mod:
        return b && (*result = divide(code, a, b, is_signed), true);
    case DW_OP_and:
        return *result = a & b, true;
    case DW_OP_or:
        return *result = a | b, true;
    case DW_OP_xor:
        return *result = a ^ b, true;
    case DW_OP_not:
        return *result = ~a, true;
    case DW_OP_neg:
        return *result = -a, true;
    case DW_OP_abs:
        return *result = is_signed && (wide_signed)a < 0 ? -a : a, true;
    case DW_OP_shl:
        return *result = b < 128 ? a << b : 0, true;
    case DW_OP_shr:
        return *result = b < 128 ? first.bits >> b : 0, true;
    case DW_OP_shra:
        a = extend_sign(first.bits, 8U * first.type.size);
        return *result = (wide_number)((wide_signed)a >> (b < 128 ? b : 127)), true;
    default:
        return false;
    }
}

bool operand_compute(uint8_t code, operand *first, operand second, operand_type generic)
{
    if (first->type.kind != second.type.kind || first->type.size != second.type.size)
        return false;
    if (code >= DW_OP_eq && code <= DW_OP_ne) {
        *first = operand_of(compare(code, *first, second), generic);
        return true;
    }
    if (first->type.kind == OPERAND_FLOAT)
        return compute_real(code, first, second);
    wide_number result;
    if (!compute_integer(code, *first, second, &result))
        return false;
    *first = operand_of(result, first->type);
    return true;
}
