#include "workload.h"

#undef NDEBUG
#include <assert.h>
#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define STACK (&self->stack)
#define FUNCTION __attribute__((noinline)) static

static const struct {
    const char *name, *path;
} libraries[] = {{"alpha", "./alpha.plugin"},
                 {"beta", "./beta.plugin"},
                 {"gamma", "./gamma.plugin"},
                 {"delta", "./delta.plugin"}};

static int *volatile null_pointer;
static void (*volatile null_function)(void);

FUNCTION void overrun_block(worker *self)
{
    char *volatile block;
    size_t size;
    CALL_INTO(STACK, block, malloc, 2000);
    CALL_INTO(STACK, size, malloc_usable_size, block);
    CALL(STACK, memset, block, 'A', size + sizeof size);
    CALL(STACK, free, block);
}

/* Threads take their memory from here too if the program sets M_ARENA_MAX to 1. */
FUNCTION void wipe_heap(worker *self)
{
    static const unsigned char fillings[] = {0, 'A', 0xff};
    char *end;
    struct mallinfo2 heap;
    CALL_INTO(STACK, heap, mallinfo2);
    CALL_INTO(STACK, end, sbrk, 0);
    int filling = fillings[random_below(&self->random, sizeof fillings)];
    CALL(STACK, memset, end - heap.arena, filling, heap.arena);
    NOTED(STACK, none, *null_pointer = 1);
}

FUNCTION void crash(worker *self)
{
    void *volatile block;
    switch (self->fault) {
    case FAULT_NULL_WRITE:
        NOTED(STACK, none, *null_pointer = 1);
        break;
    case FAULT_NULL_CALL:
        CALL(STACK, null_function);
        break;
    case FAULT_READ_ONLY:
        block = (void *)libraries[0].name;
        CALL(STACK, sprintf, block, "%d", self->id);
        break;
    case FAULT_ABORT:
        CALL(STACK, abort);
    case FAULT_ASSERTION:
        CALL(STACK, assert, null_pointer);
        break;
    case FAULT_DOUBLE_FREE:
        CALL_INTO(STACK, block, malloc, 24);
        CALL(STACK, free, block);
        CALL(STACK, free, block);
        break;
    case FAULT_OVERRUN:
        CALL(STACK, overrun_block, self);
        break;
    default:
        CALL(STACK, wipe_heap, self);
    }
}

__attribute__((noinline)) void allocate(worker *self)
{
    void **block = &self->blocks[random_below(&self->random, KEPT_BLOCKS)];
    size_t size = 1 + random_below(&self->random, 1U << random_below(&self->random, 15));
    if (self->fuse && --self->fuse == 0)
        CALL(STACK, crash, self);
    if (size % 4 == 0) {
        CALL_INTO(STACK, *block, realloc, *block, size);
    } else {
        CALL(STACK, free, *block);
        CALL_INTO(STACK, *block, malloc, size);
    }
}

FUNCTION void use_library(worker *self)
{
    unsigned number = random_below(&self->random, sizeof libraries / sizeof *libraries);
    bool is_other = self->stack.library != libraries[number].name;
    self->stack.library = libraries[number].name;
    struct link_map *library;
    void (**entry)(worker *);
    CALL_INTO(STACK, library, dlopen, libraries[number].path, RTLD_LAZY);
    CALL(STACK, assert, library);
    self->replacements += is_other && library->l_addr == self->last_base;
    self->last_base = library->l_addr;
    CALL_INTO(STACK, entry, dlsym, library, "plugin_entry");
    for (int i = 0; i < 50; i++)
        CALL(STACK, (*entry), self);
    CALL(STACK, dlclose, library);
}

FUNCTION void fork_child(worker *self)
{
    pid_t child;
    CALL_INTO(STACK, child, fork);
    if (child == 0) {
        bool is_right;
        CALL_INTO(STACK, is_right, self->check_child, self);
        CALL(STACK, _exit, !is_right);
    }
    int status = -1;
    CALL(STACK, waitpid, child, &status, 0);
    CALL(STACK, assert, status == 0);
}

FUNCTION void spawn_thread(worker *self)
{
    pthread_t thread;
    int error;
    CALL_INTO(STACK, error, pthread_create, &thread, NULL, (void *(*)(void *))basename, "a/b");
    CALL(STACK, assert, !error);
    CALL(STACK, pthread_join, thread, NULL);
}

FUNCTION void do_job(worker *self)
{
    CALL(STACK, allocate, self);
    if (self->job == JOB_LOAD)
        CALL(STACK, use_library, self);
    else if (self->job == JOB_FORK)
        CALL(STACK, fork_child, self);
    else if (self->job == JOB_SPAWN)
        CALL(STACK, spawn_thread, self);
}

FUNCTION void with_large_frame(worker *self)
{
    volatile char room[5000];
    room[random_below(&self->random, sizeof room)] = 0;
    CALL(STACK, do_job, self);
}

FUNCTION void with_variable_frame(worker *self)
{
    volatile char room[1 + random_below(&self->random, 300)];
    room[0] = (char)random_below(&self->random, 2);
    if (room[0])
        CALL(STACK, with_large_frame, self);
    else
        CALL(STACK, do_job, self);
}

FUNCTION void choose_way(worker *self)
{
    unsigned way = random_below(&self->random, 3);
    if (way == 0)
        CALL(STACK, with_variable_frame, self);
    else if (way == 1)
        CALL(STACK, with_large_frame, self);
    else
        CALL(STACK, do_job, self);
}

void work(worker *self)
{
    while (!self->should_stop) {
        CALL(STACK, choose_way, self);
        self->rounds++;
    }
}
