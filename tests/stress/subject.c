/* The code that is traced while memory and files run out, built in each layout of debug data. With
 * PROGRAM it crashes by itself. */

#define INLINE static inline __attribute__((always_inline))

#ifdef __cplusplus
extern "C" void subject(void (*action)(void));
namespace shop
{
#else
void subject(void (*action)(void));
#endif

static volatile int count;

INLINE void innermost(void (*action)(void))
{
    action(); /* @innermost */
    count = 1;
}

INLINE void inner(void (*action)(void))
{
    innermost(action); /* @inner */
    count = 2;
}

__attribute__((noinline)) static void outer(void (*action)(void))
{
    inner(action); /* @outer */
    count = 3;
}

#ifdef __cplusplus
}
using namespace shop;
#endif

void subject(void (*action)(void))
{
    outer(action); /* @subject */
    count = 4;
}

#ifdef PROGRAM
static void crash(void)
{
    *(volatile int *)(long)count = 1;
}

int main(void)
{
    static void (*volatile action)(void) = crash;
    for (int i = 0; i < 3; i++)
        subject(action);
}
#endif
