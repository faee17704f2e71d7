/* DWARF expressions, assembled byte by byte. */
#include "unit.h"

#include "dwarf/expression.h"

static bool read_register(void *context, uint64_t number, uint64_t *value)
{
    (void)context;
    *value = 0x1000 * number + 0xb;
    return number < 17;
}

static bool read_memory(void *context, uint64_t address, void *out, size_t size)
{
    (void)context;
    memcpy(out, &(uint64_t){~address}, size);
    return address >= 0x1000;
}

static bool run(uint8_t word_size, const char *code, size_t size, uint64_t *result)
{
    expression_inputs inputs = {word_size, read_register, read_memory, NULL};
    return expression_evaluate((bytes){(const uint8_t *)code, size}, NULL, &inputs, result);
}

#define GIVES(word_size, code, expected)                          \
    assert_true(run(word_size, code, sizeof(code) - 1, &result)); \
    assert_int_equal(result, expected)
#define FAILS(code) assert_false(run(8, code, sizeof(code) - 1, &result))

TEST(operations_compute_their_values)
{
    uint64_t result;
    GIVES(8, "\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22", 0x700b + 8 + 8); /* a PLT's frame */
    GIVES(8, "\x76\x78\x06", ~(uint64_t)(0x600b - 8)); /* a realigned stack */
    GIVES(8, "\x76\x00\x94\x01", 0xf4);                /* deref_size 1 */
    GIVES(8, "\x09\xf9\x32\x1b", -3);                  /* -7 / 2 */
    GIVES(4, "\x09\xf9\x31\x26", 0xfffffffc);          /* -7 >> 1, signed */
    GIVES(4, "\x09\xff\x30\x2d", 1);                   /* -1 < 0 */
    GIVES(8, "\x31\x32\x33\x17\x1c\x1c", 3 - (1 - 2)); /* rot */
    GIVES(8, "\x31\x35\x16\x1c", 5 - 1);               /* swap */
    GIVES(8, "\x37\x31\x28\x01\x00\x38", 7);           /* a branch taken */
    GIVES(8, "\x37\x30\x28\x01\x00\x38", 8);
}

TEST(bad_expressions_fail)
{
    uint64_t result;
    FAILS("");
    FAILS("\x31\x22");         /* too few operands */
    FAILS("\x31\x30\x1b");     /* division by zero */
    FAILS("\x30\x06");         /* unreadable memory */
    FAILS("\x92\x40\x00");     /* an unknown register */
    FAILS("\x2f\xfd\xff");     /* an endless loop */
    FAILS("\x31\x2f\xfc\xff"); /* one that fills the stack */
    FAILS("\x31\x2f\x10\x00"); /* a jump out */
    FAILS("\x0c\x01");         /* a cut-off operand */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operations_compute_their_values),
        cmocka_unit_test(bad_expressions_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
