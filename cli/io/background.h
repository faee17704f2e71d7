/* Work that goes on beside the command's own, on a second thread. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

typedef struct background {
    pthread_t thread;
    bool is_running;
} background;

/* If no thread can be started, the work is done before this returns. */
static inline background start_in_background(void *(*work)(void *context), void *context)
{
    background job;
    job.is_running = pthread_create(&job.thread, NULL, work, context) == 0;
    if (!job.is_running)
        work(context);
    return job;
}

static inline void await_background(background job)
{
    if (job.is_running)
        pthread_join(job.thread, NULL);
}
