/* name_at FILE ADDRESS...: prints what a trace would call the function at each address. */
#include "symbols/resolve.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    const char *problem;
    binary *program = argc > 1 ? binary_open(argv[1], &problem) : NULL;
    if (!program)
        return EXIT_FAILURE;
    for (int index = 2; index < argc; index++) {
        uint64_t address = strtoull(argv[index], NULL, 0);
        source_call call;
        if (resolve_address(program, address, &call, 1) && call.function)
            printf("%s+%" PRIu64 "\n", call.function, address - call.function_start);
        else
            puts("?");
    }
    binary_free(program);
    return EXIT_SUCCESS;
}
