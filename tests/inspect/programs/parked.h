/* Lets a program say that its threads have gone to sleep. */
#pragma once

#include <dirent.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

/* Where Yama lets only ancestors trace. */
__attribute__((constructor)) static void allow_tracing(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    setlinebuf(stdout);
}

static inline int count_awake(void)
{
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *task; tasks && (task = readdir(tasks));) {
        char path[300], text[512];
        snprintf(path, sizeof path, "/proc/self/task/%s/stat", task->d_name);
        FILE *file = *task->d_name != '.' ? fopen(path, "r") : NULL;
        count += file && fgets(text, sizeof text, file) && strstr(text, ") R ");
        if (file)
            fclose(file);
    }
    if (tasks)
        closedir(tasks);
    return count;
}

static inline void *announce(void *nothing)
{
    for (int calm = 0; calm<2; calm = count_awake()> 1 ? 0 : calm + 1)
        usleep(1000);
    puts("ready");
    return nothing;
}

/* From a thread of its own, which then ends. */
static inline void announce_when_parked(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, announce, NULL);
    pthread_detach(thread);
}

static inline void start_thread_named(const char *name, void *(*body)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, argument) != 0)
        abort();
    pthread_setname_np(thread, name);
}
