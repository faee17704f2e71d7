/* Prints one trace through two files, with inlined calls and a static function. */
#include "shapes.h"

#include <cairn.h>

__attribute__((noinline)) int report(int size)
{
    cairn_print_stack(1); /* @report */
    return size;
}

__attribute__((noinline)) static int build(int side)
{
    struct shape cube = {.width = side, .height = side, .depth = side};
    if (side > 5)
        return area(&cube);
    return measure(&cube) + 3; /* @build */
}

int main(int argc, char **argv)
{
    (void)argv;
    return build(argc) == 0; /* @main */
}
