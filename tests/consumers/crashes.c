/* A program that knows nothing of cairn. Only a thread with a signal stack can report this. */
#include <pthread.h>

static volatile int deeper = 1;

static void *overflow(void *outer)
{
    char frame[512] = {0};
    if (deeper)
        overflow(frame);
    return deeper ? outer : NULL;
}

int main(void)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, overflow, NULL) || pthread_join(thread, NULL);
}
