/* What the walker's searches in code without tables cost. */
#include "unit.h"

#include "space/self.h"
#include "unwind/walker.h"

/* Nothing here shows the way to a caller, however far back a search goes. */
__asm__(".pushsection .text\n.skip 32768\nbarren_code: .skip 32768\n.popsection");
extern const char barren_code[];

static size_t reads;

static bool count_read(space *process, uint64_t address, void *out, size_t size)
{
    reads++;
    return self_space.read(process, address, out, size);
}

static size_t reads_on_arrival(void)
{
    space counting = self_space;
    counting.read = count_read;
    registers frame = {.pc = (uintptr_t)barren_code};
    register_set(&frame, native_machine.fp, UINT64_MAX);
    walker walk;
    reads = 0;
    assert_true(walker_init(&walk, &counting, &frame, true));
    assert_int_equal(walk.kind, FRAME_UNKNOWN);
    return reads;
}

/* Else a profiler's next signal is due before its handler returns, and the program never moves. */
TEST(a_search_is_not_repeated)
{
    assert_true(reads_on_arrival() > 100);
    assert_in_range(reads_on_arrival(), 0, 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_search_is_not_repeated)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
