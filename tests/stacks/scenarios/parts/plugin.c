/* Two libraries, by -DSECOND, whose calls lie at the same offsets but differ in name, line and
 * frame size. */
static void *volatile escaped;

#ifndef SECOND
static __attribute__((noinline)) void apple(void (*callback)(void))
{
    char bytes[200];
    escaped = bytes;
    callback(); /* @apple */
    escaped = 0;
}
#define FRUIT apple
#else
static __attribute__((noinline)) void melon(void (*callback)(void))
{
    char bytes[400];
    escaped = bytes;
    callback(); /* @melon */
    escaped = 0;
}
#define FRUIT melon
#endif

void enter(void (*callback)(void))
{
    FRUIT(callback); /* @enter */
    escaped = 0;
}
