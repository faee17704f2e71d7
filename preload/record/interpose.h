/* Stands in for a function of the C library. INTERPOSE declares __wrap_NAME, which takes its calls,
 * and REAL(NAME) is the original. */
#pragma once

#include <dlfcn.h>

#define EXPORT __attribute__((visibility("default")))

#ifdef CAIRN_STATIC
#define INTERPOSE(result, name, parameters) \
    result __real_##name parameters;        \
    result __wrap_##name parameters;        \
    static __typeof__(__real_##name) *const real_##name = __real_##name
#define REAL(name) real_##name
#else
/* Looked up at the start, as a jump may come from a signal handler. The __wrap_ names serve a link
 * that was given the static library's flags. */
#define INTERPOSE(result, name, parameters)                                                     \
    EXPORT result __wrap_##name parameters;                                                     \
    EXPORT result own_##name parameters __asm__(#name) __attribute__((alias("__wrap_" #name))); \
    static __typeof__(__wrap_##name) *real_##name;                                              \
    __attribute__((constructor(101))) static void find_##name(void)                             \
    {                                                                                           \
        real_##name = (__typeof__(real_##name))dlsym(RTLD_NEXT, #name);                         \
    }                                                                                           \
    static void find_##name(void)
#define REAL(name) (real_##name ? real_##name : (find_##name(), real_##name))
#endif
