/* Sends itself signals, starts threads and waits in epoll_wait until its input ends. Then it prints
 * how many signals it lost and how many waits failed. */
#include "parked.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>

static atomic_bool is_over;
static atomic_long sent, received, failed_waits;

static void on_signal(int number)
{
    received += number != 0;
}

static void *be_brief(void *nothing)
{
    return nothing;
}

static void *churn(void *nothing)
{
    for (pthread_t thread; !is_over; usleep(200))
        if (pthread_create(&thread, NULL, be_brief, NULL) == 0)
            pthread_join(thread, NULL);
    return nothing;
}

static void *signal_self(void *nothing)
{
    for (; !is_over; usleep(50))
        for (int i = 0; i < 10; i++)
            sent += raise(SIGRTMIN) == 0;
    return nothing;
}

static void *await_input(void *nothing)
{
    int poller = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    if (epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &event) != 0)
        abort();
    while (epoll_wait(poller, &event, 1, -1) < 0)
        failed_waits++;
    is_over = true;
    return nothing;
}

int main(void)
{
    signal(SIGRTMIN, on_signal);
    void *(*const bodies[])(void *) = {await_input, churn, signal_self};
    pthread_t threads[12];
    for (size_t i = 0; i < 12; i++)
        pthread_create(&threads[i], NULL, bodies[i < 3 ? i : 0], NULL);
    puts("ready");
    for (size_t i = 0; i < 12; i++)
        pthread_join(threads[i], NULL);
    printf("lost %ld signals, %ld waits failed\n", sent - received, (long)failed_waits);
    return sent == 0;
}
