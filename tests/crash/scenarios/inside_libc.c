/* A crash in the C library, or in a function that it calls, leads back to the program; so does each
 * thread that waits there. musl has neither unwind tables nor frame pointers for that. */
// link: cairn-crash
// flags: -fno-builtin
// never: trace ends early
#include "cases.h"

#include <poll.h>
#include <semaphore.h>
#include <stdatomic.h>

static char *volatile wild = (char *)0x10;

// run: ./program in_strlen
// status: SIGSEGV
// frames: * < ... < in_strlen < main@*
static void in_strlen(void)
{
    _exit((int)strlen(wild)); /* @in_strlen */
}

// run: ./program in_memcpy
// status: SIGSEGV
// frames: * < ... < in_memcpy < main@*
static void in_memcpy(void)
{
    static char text[5000];
    memcpy(text, wild, sizeof text); /* @in_memcpy */
    KEEP();
}

// run: ./program in_printf
// status: SIGSEGV
// frames: ... < *printf*@* < in_printf < main@*
static void in_printf(void)
{
    printf("%d %s", 1, wild); /* @in_printf */
    KEEP();
}

static int compare(const void *left, const void *right)
{
    return *wild + (left < right); /* @compare */
}

// run: ./program in_callback
// status: SIGSEGV
// frames: compare < ... < *qsort*@* < in_callback < main@*
static void in_callback(void)
{
    int numbers[] = {3, 1, 2};
    qsort(numbers, 3, sizeof *numbers, compare); /* @in_callback */
    KEEP();
}

static void on_alarm(int signal)
{
    *wild = (char)signal; /* @on_alarm */
}

// run: ./program in_handler
// status: SIGSEGV
// frames: on_alarm < ... < *raise@* < in_handler < main@*
static void in_handler(void)
{
    signal(SIGALRM, on_alarm);
    raise(SIGALRM); /* @in_handler */
    KEEP();
}

static atomic_int started;
static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static pthread_t first_thread;

static void *wait_in_libc(void *unused)
{
    pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    sem_t empty;
    int ends[2];
    REQUIRE(sem_init(&empty, 0, 0) == 0 && pipe(ends) == 0 && pthread_mutex_lock(&own) == 0);
    switch (started++) {
    case 0:
        return (void *)(long)pthread_mutex_lock(&held);
    case 1:
        return (void *)(long)pthread_cond_wait(&never, &own);
    case 2:
        return (void *)(long)pthread_join(first_thread, &unused);
    case 3:
        return (void *)(long)sem_wait(&empty);
    case 4:
        return (void *)(long)fgetc(fdopen(ends[0], "r"));
    case 5:
        return (void *)(long)poll(NULL, 0, -1);
    default:
        return (void *)(long)sleep(100);
    }
}

// run: CAIRN_STYLE=json ./program others_wait
// status: SIGSEGV
// check: expect_equal "$(head -n 1 stderr | jq '[.threads[] | select(any(.frames[]; .function == "wait_in_libc"))] | length')" 7
// check: expect_equal "$(head -n 1 stderr | jq '[.threads[].end_reason] | unique | length')" 1
static void others_wait(void)
{
    first_thread = pthread_self();
    pthread_mutex_lock(&held);
    for (int i = 0; i < 7; i++)
        start(wait_in_libc);
    while (started < 7)
        usleep(1000);
    usleep(20000);
    *wild = 0;
}

MAIN(CASE(in_strlen), CASE(in_memcpy), CASE(in_printf), CASE(in_callback), CASE(in_handler),
     CASE(others_wait))
