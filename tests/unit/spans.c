#include "dwarf/spans.h"
#include "unit.h"

enum { SPACE = 200, MAX_CLAIMS = 60 };

TEST(the_greatest_claim_owns_each_address)
{
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        uint64_t owners[2 * SPACE] = {0};
        buffer claims = {0}, scratch = {0};
        arena memory = {NULL, NULL};
        for (uint64_t left = next_random(&seed) % MAX_CLAIMS; left; left--) {
            address_claim claim = {.start = next_random(&seed) % SPACE};
            claim.end = claim.start + 1 + next_random(&seed) % (round % 2 ? SPACE : 8);
            claim.owner = 1 + next_random(&seed) % MAX_CLAIMS;
            assert_true(buffer_append(&claims, &claim, sizeof claim));
            for (uint64_t address = claim.start; address < claim.end; address++)
                owners[address] = claim.owner > owners[address] ? claim.owner : owners[address];
        }
        span_map map = span_map_build(&claims, &scratch, &memory);
        for (uint64_t address = 0; address < COUNT_OF(owners); address++)
            assert_int_equal(span_map_owner(map, address), owners[address]);
        buffer_deinit(&claims);
        buffer_deinit(&scratch);
        arena_deinit(&memory);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_greatest_claim_owns_each_address)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
