/* bank [KIND] [crash]: two threads deadlock on mutexes of that kind, and others wait harmlessly. */
#include "parked.h"

#include <semaphore.h>

static pthread_mutex_t checking, savings, lonely;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t both_hold;
static bool has_timeout;
static volatile int sink;

static void *pay(void *nothing)
{
    volatile int amount = 120;
    pthread_mutex_lock(&checking);
    pthread_barrier_wait(&both_hold);
    if (has_timeout)
        pthread_mutex_timedlock(&savings, &(struct timespec){.tv_sec = time(NULL) + 3600});
    pthread_mutex_lock(&savings); /* @pay */
    sink = amount;
    return nothing;
}

static void *save(void *nothing)
{
    pthread_mutex_lock(&savings);
    pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(&checking); /* @save */
    sink++;
    return nothing;
}

static void *audit(void *nothing)
{
    pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(&checking);
    return nothing;
}

static void *idle(void *nothing)
{
    pthread_mutex_lock(&lonely);
    pthread_cond_wait(&never, &lonely); /* @idle */
    sink++;
    return nothing;
}

static void *await_semaphore(void *nothing)
{
    sem_t empty;
    sem_init(&empty, 0, 0);
    sem_wait(&empty);
    return nothing;
}

static void set_up_mutexes(const char *kind)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    if (strcmp(kind, "recursive") == 0)
        pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    if (strcmp(kind, "checked") == 0)
        pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
    if (strcmp(kind, "robust") == 0)
        pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&savings, &attributes);
    /* The kernel refuses to close a cycle of these. */
    if (strcmp(kind, "inheriting") == 0)
        pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&checking, &attributes);
    has_timeout = strcmp(kind, "timed") == 0;
}

int main(int argc, char **argv)
{
    set_up_mutexes(argc > 1 ? argv[1] : "");
    pthread_barrier_init(&both_hold, NULL, 3);
    start_thread_named("paying", pay, NULL);
    start_thread_named("saving", save, NULL);
    start_thread_named("auditing", audit, NULL);
    start_thread_named("semaphore", await_semaphore, NULL);
    for (int i = 0; i < 3; i++)
        start_thread_named("idle", idle, NULL);
    if (argc > 2) {
        announce(NULL);
        *(volatile int *)(size_t)sink = argc; /* @crash */
    }
    announce_when_parked();
    for (;;)
        pause(); /* @main */
}
