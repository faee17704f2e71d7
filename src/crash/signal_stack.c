#include "crash/signal_stack.h"

#include "base/bytes.h"
#include "base/pages.h"
#include "crash/roster.h"

#include <cairn/crash.h>

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

/* A multiple of every page size. */
enum { GUARD_SIZE = 64 * 1024 };

/* Saves three system calls for each short-lived thread. */
static _Atomic(void *) spare_stacks[8];

static pthread_key_t thread_end;
static int key_error;
static _Thread_local void *own_stack;

void *guarded_stack_new(size_t size)
{
    char *pages =
        mmap(NULL, GUARD_SIZE + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    if (mprotect(pages + GUARD_SIZE, size, PROT_READ | PROT_WRITE) == 0)
        return pages + GUARD_SIZE;
    pages_free(pages, GUARD_SIZE + size);
    return NULL;
}

void *signal_stack_new(void)
{
    for (size_t i = 0; i < COUNT_OF(spare_stacks); i++) {
        void *stack = spare_stacks[i] ? atomic_exchange(&spare_stacks[i], NULL) : NULL;
        if (stack)
            return stack;
    }
    return guarded_stack_new(SIGNAL_STACK_SIZE);
}

void signal_stack_free(void *stack)
{
    for (size_t i = 0; stack && i < COUNT_OF(spare_stacks); i++)
        if (atomic_compare_exchange_strong(&spare_stacks[i], &(void *){NULL}, stack))
            return;
    if (stack)
        pages_free((char *)stack - GUARD_SIZE, GUARD_SIZE + SIGNAL_STACK_SIZE);
}

/* The program's own destructors may come after this one, so it waits for a second round. */
static void on_thread_end(void *round)
{
    if (round == &thread_end && pthread_setspecific(thread_end, &own_stack) == 0)
        return;
    roster_leave();
    stack_t current;
    sigaltstack(NULL, &current);
    if (current.ss_sp == own_stack && sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) != 0)
        return;
    signal_stack_free(own_stack);
    own_stack = NULL;
}

static void create_key(void)
{
    key_error = pthread_key_create(&thread_end, on_thread_end);
}

int signal_stack_adopt(void *stack)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    int error = key_error ? key_error : pthread_setspecific(thread_end, &thread_end);
    stack_t current = {0};
    if (!error) {
        roster_join();
        sigaltstack(NULL, &current);
    }
    bool is_needed = current.ss_flags & SS_DISABLE;
    if (is_needed && !own_stack)
        own_stack = stack;
    else
        signal_stack_free(stack);
    if (!is_needed)
        return error;
    stack_t ours = {.ss_sp = own_stack, .ss_size = SIGNAL_STACK_SIZE};
    return own_stack && sigaltstack(&ours, NULL) == 0 ? 0 : ENOMEM;
}

int cairn_crash_thread_init(void)
{
    int saved_errno = errno;
    int error = signal_stack_adopt(signal_stack_new());
    errno = saved_errno;
    return error;
}
