/* Throws from an inlined call, and catches nothing. */
#include <cairn.h>

CAIRN_ERROR_TYPE(test_error, cairn_any_error);

static inline __attribute__((always_inline)) void descend(int depth)
{
    if (depth > 0)
        CAIRN_THROW(test_error, "at depth %d", depth);
}

int main(int argc, char **argv)
{
    (void)argv;
    descend(argc);
}
