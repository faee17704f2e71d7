/* Does what tracers are known to disturb, and prints what it sees. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef ROUNDS
#define ROUNDS 1
#endif

#ifndef PLUGIN
#define PLUGIN "plugin.so"
#endif

#ifndef __SANITIZE_ADDRESS__
/* The loader and the C library call these too, even before main. */
static _Alignas(16) char heap[1 << 22];
static size_t used;

void *malloc(size_t size)
{
    used += (size + 15) / 16 * 16;
    return heap + used - (size + 15) / 16 * 16;
}

void *calloc(size_t nmemb, size_t size)
{
    return malloc(nmemb * size);
}

void *realloc(void *ptr, size_t size)
{
    return ptr ? memmove(malloc(size), ptr, size) : malloc(size);
}

void free(void *ptr)
{
    (void)ptr;
}

/* The recorder itself calls this one. */
size_t strnlen(const char *string, size_t maxlen)
{
    const char *end = memchr(string, 0, maxlen);
    return end ? (size_t)(end - string) : maxlen;
}
#endif

__attribute__((noinline)) static long double mix(float a, double b, long double c, double d)
{
    return a * b + c / d;
}

__attribute__((noinline)) static void fail_with(int error)
{
    errno = error;
}

__attribute__((noinline)) static const void *return_address(void)
{
    return __builtin_return_address(0);
}

int main(void)
{
    printf("first free descriptor: %d\n", open("/dev/null", O_RDONLY));
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    if (chdir("/") != 0 || clearenv() != 0)
        return 1;
    free(strdup("by the C library"));
    long double sum = 0;
    int kept = 0;
    for (int i = 1; i <= ROUNDS; i++) {
        sum += mix(0.5F, i, 1.0L, 8);
        fail_with(i);
        kept += errno == i;
    }
    printf("sum %Lf, errno kept %d times, exceptions %d\n", sum, kept, fetestexcept(FE_ALL_EXCEPT));
    printf("returns to main+%td\n", (const char *)return_address() - (const char *)main);
    void *plugin = dlopen(PLUGIN, RTLD_NOW);
    printf("plugin: %s\n", plugin ? "found" : dlerror());
    for (int number = 1; number < SIGSYS; number++) {
        struct sigaction action;
        sigset_t blocked;
        sigprocmask(SIG_BLOCK, NULL, &blocked);
        sigaction(number, NULL, &action);
        printf("%d%d ", action.sa_handler == SIG_IGN, sigismember(&blocked, number));
    }
    printf("\ninput: %c\n", getchar());
    return 7;
}
