/* The other levels of optimisation, also with no index of addresses to units. */
// sources: parts/chain.h
// levels: -O1 -O3 -Os -Og
// flags: -gdwarf-5 -ffunction-sections
// after: objcopy --remove-section .debug_aranges program unindexed
// never: ^incomplete
// frames: inner < [middle] < outer < main
// run: ./program
// run: ./unindexed
#include "parts/chain.h"

int main(void)
{
    KEEP(outer()); /* @main */
    return 0;
}
