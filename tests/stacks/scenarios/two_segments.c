/* Code in a second executable segment, far from the first. */
// flags: -Wl,--section-start=far_code=0x4000000
// variant: -pie
// variant: -no-pie
// variant: -static
// after: (($(readelf -lW program | grep -c 'LOAD.* R E') >= 2))
// never: ^incomplete
// frames: near < far < main < ... < _start@* < END
#include "scenario.h"

static NOINLINE void near(void)
{
    SHOW_STACK(); /* @near */
}

static NOINLINE __attribute__((section("far_code"))) void far(void)
{
    KEEP(near()); /* @far */
}

int main(void)
{
    KEEP(far()); /* @main */
    return 0;
}
