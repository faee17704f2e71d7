/* The first capture of a process, and its first resolved trace, come from inside malloc. */
// flags: -fno-builtin
// frames: on_allocation < malloc < *strdup@* < main
// frames: on_allocation < malloc < ... < worker
#include "scenario.h"

#include <pthread.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

static _Thread_local volatile bool wanted, inside;

static NOINLINE void on_allocation(void)
{
    CHECK(!inside);
    if (!wanted)
        return;
    void *addresses[64];
    inside = true;
    CHECK(cairn_backtrace(addresses, COUNT(addresses)) > 3);
    cairn_print_stack(STDOUT_FILENO); /* @on_allocation */
    inside = wanted = false;
}

void *malloc(size_t size)
{
    on_allocation(); /* @malloc */
    return __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    CHECK(!inside);
    return __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    CHECK(!inside);
    return __libc_realloc(ptr, size);
}

static void *worker(void *text)
{
    wanted = true;
    free(strdup(text)); /* @worker */
    return NULL;
}

int main(void)
{
    wanted = true;
    free(strdup("text")); /* @main */
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, worker, "text") == 0);
    return pthread_join(thread, NULL);
}
