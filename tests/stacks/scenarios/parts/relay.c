/* A function for the link-time optimiser to inline into another file. */
__attribute__((always_inline)) inline void relay(void (*callback)(void))
{
    callback(); /* @relay */
    __asm__ volatile("");
}

extern void relay(void (*callback)(void));
