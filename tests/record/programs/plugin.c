/* A library whose builds differ only in one name. */
#ifndef NAME
#define NAME red
#endif

static int NAME(void)
{
    return 1;
}

int run(void);

int run(void)
{
    return NAME();
}
