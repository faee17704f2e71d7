/* A library that sleeper.c sleeps below. */
static volatile int calls;

void call_back(void (*function)(void));

void call_back(void (*function)(void))
{
    function();
    calls++;
}
