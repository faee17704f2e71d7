/* With no call-frame data at all, frame pointers lead on. */
// sources: parts/chain.h
// flags: -fno-exceptions -fno-asynchronous-unwind-tables -fno-unwind-tables
// flags: -fno-omit-frame-pointer
// after: objcopy --remove-section .debug_frame program
// never: ^incomplete
// frames: inner < [middle] < outer < main < ... < _start@* < END
#include "parts/chain.h"

int main(void)
{
    KEEP(outer()); /* @main */
    return 0;
}
