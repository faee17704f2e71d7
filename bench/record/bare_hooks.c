/* The least that timed hooks can do: each reads the clock. */
#include "../../preload/record/arch/processor.h"

void __cyg_profile_func_enter(void *function, void *call_site);
void __cyg_profile_func_exit(void *function, void *call_site);

static volatile uint64_t last;

void __cyg_profile_func_enter(void *function, void *call_site)
{
    (void)function, (void)call_site;
    last = read_counter();
}

void __cyg_profile_func_exit(void *function, void *call_site)
{
    (void)function, (void)call_site;
    last = read_counter();
}
