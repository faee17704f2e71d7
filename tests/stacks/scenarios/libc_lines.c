/* libc's own frames have files and lines, from the debug file that libc6-dbg installs. */
// skip(cross): the debug files of the C library are installed for this machine alone
// frames: compare < ... < *qsort*@* < main
// output: ^#1 .*sort.* at .*sort\.c:[0-9]+
// output: __libc_start_call_main at sysdeps/nptl/libc_start_call_main\.h:[0-9]+
#include "scenario.h"

static int compare(const void *left, const void *right)
{
    SHOW_STACK(); /* @compare */
    return left < right;
}

int main(void)
{
    int numbers[] = {2, 1};
    KEEP(qsort(numbers, COUNT(numbers), sizeof *numbers, compare)); /* @main */
    return 0;
}
