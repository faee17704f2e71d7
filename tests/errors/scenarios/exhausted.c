/* Throwing when neither the heap nor the kernel has memory to give. qemu-user ignores
 * RLIMIT_AS, so there the address space is made small and then filled. */
// run: ulimit -s 1024; QEMU_RESERVED_VA=44M ./program
// output: ^passed$
// run: ulimit -s 1024; QEMU_RESERVED_VA=44M ./program uncaught
// status: SIGABRT
// output: ^number_error: 600 +deep
#include "expect.h"

#include <sys/mman.h>
#include <sys/resource.h>

enum { KEPT = 1000, SPARE_SIZE = 4 << 20 };

static struct rlimit usual;
static void **hoard, *spare;

NOT_INLINED static void grow_stack(void)
{
    volatile char room[512 * 1024];
    room[0] = 0;
    (void)room;
}

static void *map(size_t size)
{
    return mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void exhaust_memory(void)
{
    grow_stack();
    spare = map(SPARE_SIZE);
    getrlimit(RLIMIT_AS, &usual);
    EXPECT(setrlimit(RLIMIT_AS, &(struct rlimit){1, usual.rlim_max}) == 0);
    for (size_t size = SPARE_SIZE; size >= 4096; size /= 2)
        while (map(size) != MAP_FAILED) {
        }
    for (size_t size = 4096; size >= sizeof hoard; size -= sizeof hoard)
        for (void **block; (block = malloc(size)); hoard = block)
            *block = hoard;
    EXPECT(map(1) == MAP_FAILED);
}

NOT_INLINED static void descend(int depth, int whole_depth)
{
    CAIRN_GUARD;
    if (depth > 0)
        descend(depth - 1, whole_depth);
    if (depth == 0)
        CAIRN_THROW(number_error, "%-*d deep%*s", 4, whole_depth, whole_depth * 10, "");
}

CAIRN_CATCHES static cairn_error *catch_from(int depth)
{
    CAIRN_TRY {
        CAIRN_TRY {
            CAIRN_DEFER(note, "deferred");
            descend(depth, depth);
        }
        CAIRN_CATCH(parse_error, e) {
            CAIRN_THROW(io_error, "wrapped");
        }
        CAIRN_END;
    }
    CAIRN_CATCH(io_error, e) {
        EXPECT_EVENTS("deferred");
        return cairn_error_keep(e);
    }
    CAIRN_END;
    return NULL;
}

CAIRN_CATCHES static void use_up_the_reserve(void)
{
    static cairn_error *kept[KEPT];
    for (int i = 0; i < KEPT; i++)
        kept[i] = CAIRN_ERROR(io_error, "%d", i);
    CAIRN_TRY {
        CAIRN_CHECK(kept[KEPT - 1]);
    }
    CAIRN_CATCH(cairn_memory_error, e) {
        note("last resort");
    }
    CAIRN_END;
    EXPECT_EVENTS("last resort");
    for (int i = 0; i < KEPT - 1; i++)
        cairn_error_free(kept[i]);
}

int main(int argc, char **argv)
{
    (void)argv;
    exhaust_memory();
    if (argc > 1)
        descend(600, 600);
    use_up_the_reserve();
    for (int i = 0; i < KEPT; i++)
        cairn_error_free(catch_from(1));
    cairn_error *shallow = catch_from(1), *deep = catch_from(600);
    cairn_log("%2000s", "the logger goes on");
    setrlimit(RLIMIT_AS, &usual);
    munmap(spare, SPARE_SIZE);

    EXPECT_TEXT(cairn_error_message(shallow), "wrapped");
    EXPECT_NAMES(cairn_error_trace(cairn_error_cause(shallow)), "descend descend catch_from");
    cairn_error *cause = cairn_error_cause(deep);
    EXPECT(strncmp(cairn_error_message(cause), "600  deep", 9) == 0);
    EXPECT(cairn_trace_count(cairn_error_trace(cause)) > 50);
    EXPECT(cairn_trace_stop_reason(cairn_error_trace(cause)));
    puts("passed");
}
