/* Lets one program hold many cases, which is cheaper than building many programs. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
/* After a call, so that it is no jump. */
#define KEEP() __asm__ volatile("" ::"i"(__LINE__) : "memory")
#define REQUIRE(condition) ((condition) ? (void)0 : give_up(#condition))

typedef struct named_case {
    const char *name;
    void (*run)(void);
} named_case;

/* clang-format off */
#define CASE(function) {#function, function}
#define MAIN(...)                                                   \
    int main(int count, char **arguments)                           \
    {                                                               \
        static const named_case cases[] = {__VA_ARGS__, {0}};       \
        const named_case *next = cases;                             \
        while (count > 1 && next->name && strcmp(next->name, arguments[1]) != 0) \
            next++;                                                 \
        REQUIRE(next->name);                                        \
        next->run();                                                \
        return 0;                                                   \
    }
/* clang-format on */

static int *volatile nowhere __attribute__((unused));

static inline _Noreturn void give_up(const char *condition)
{
    dprintf(STDOUT_FILENO, "not true: %s\n", condition);
    _exit(99);
}

static inline void say(const char *line)
{
    REQUIRE(write(STDOUT_FILENO, line, strlen(line)) > 0);
}

static inline pthread_t start(void *(*routine)(void *))
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, routine, NULL) == 0);
    return thread;
}
