/* Call-frame data with no index, or only among the debug data. */
// sources: parts/chain.h
// variant: -Wl,--no-eh-frame-hdr
// variant: -Wl,--no-eh-frame-hdr -static
// variant: -fno-exceptions -fno-asynchronous-unwind-tables -fno-unwind-tables
// variant: -fno-exceptions -fno-asynchronous-unwind-tables -fno-unwind-tables -gz
// skip(i386): libdeflate is installed for this machine alone
// never: ^incomplete
// frames: inner < [middle] < outer < main < ... < _start@* < END
#include "parts/chain.h"

int main(void)
{
    KEEP(outer()); /* @main */
    return 0;
}
