#include "show/libc/library_functions.h"

#define ALLOCATES(name, effect, size, count) \
    {                                        \
        name, effect, RESULT, size, count,   \
        {                                    \
        }                                    \
    }
#define FILLS(name, place, size, count)         \
    {                                           \
        name, EFFECT_FILLS, place, size, count, \
        {                                       \
        }                                       \
    }
#define STRING(name, place)                          \
    {                                                \
        name, EFFECT_WRITES_STRING, place, ONE, ONE, \
        {                                            \
        }                                            \
    }
#define OBJECT(name, place, ...)                     \
    {                                                \
        name, EFFECT_WRITES_OBJECT, place, ONE, ONE, \
        {                                            \
            __VA_ARGS__                              \
        }                                            \
    }
#define OTHER(name, effect, place)     \
    {                                  \
        name, effect, place, ONE, ONE, \
        {                              \
        }                              \
    }

static const library_function functions[] = {
    ALLOCATES("malloc", EFFECT_ALLOCATES, FIRST, ONE),
    ALLOCATES("aligned_alloc", EFFECT_ALLOCATES, SECOND, ONE),
    ALLOCATES("memalign", EFFECT_ALLOCATES, SECOND, ONE),
    ALLOCATES("calloc", EFFECT_CLEARS_NEW, FIRST, SECOND),
    {"realloc", EFFECT_REALLOCATES, FIRST, SECOND, ONE, {}},
    {"reallocarray", EFFECT_REALLOCATES, FIRST, SECOND, THIRD, {}},
    OTHER("strdup", EFFECT_DUPLICATES, RESULT),
    OTHER("strndup", EFFECT_DUPLICATES, RESULT),
    OTHER("getline", EFFECT_READS_LINE, FIRST),
    OTHER("getdelim", EFFECT_READS_LINE, FIRST),
    OTHER("free", EFFECT_FREES, FIRST),

    FILLS("memset", FIRST, THIRD, ONE),
    FILLS("bzero", FIRST, SECOND, ONE),
    FILLS("strncpy", FIRST, THIRD, ONE),
    FILLS("read", SECOND, RESULT, ONE),
    FILLS("pread", SECOND, RESULT, ONE),
    FILLS("recv", SECOND, RESULT, ONE),
    FILLS("fread_chk", FIRST, THIRD, RESULT),
    FILLS("fread", FIRST, SECOND, RESULT),
    {"memcpy", EFFECT_COPIES, FIRST, THIRD, ONE, {}},
    {"memmove", EFFECT_COPIES, FIRST, THIRD, ONE, {}},

    STRING("strcpy", FIRST),
    STRING("stpcpy", FIRST),
    STRING("strcat", FIRST),
    STRING("strncat", FIRST),
    STRING("sprintf", FIRST),
    STRING("snprintf", FIRST),
    STRING("vsprintf", FIRST),
    STRING("vsnprintf", FIRST),
    STRING("strftime", FIRST),
    STRING("fgets", RESULT),
    STRING("gets", RESULT),
    STRING("getcwd", RESULT),
    STRING("strtok", RESULT),

    OBJECT("time", FIRST, 4, 8),
    OBJECT("gettimeofday", FIRST, 8, 16),
    OBJECT("clock_gettime", SECOND, 8, 16),
    OBJECT("localtime_r", SECOND, 44, 56),
    OBJECT("gmtime_r", SECOND, 44, 56),
    OBJECT("frexp", FIRST_AFTER_DOUBLE, 4, 4),
    OBJECT("modf", FIRST_AFTER_DOUBLE, 8, 8),
    OBJECT("strtol", SECOND, 4, 8),
    OBJECT("strtoul", SECOND, 4, 8),
    OBJECT("strtoll", SECOND, 4, 8),
    OBJECT("strtoq", SECOND, 4, 8),
    OBJECT("strtoimax", SECOND, 4, 8),
    OBJECT("strtod", SECOND, 4, 8),
    OBJECT("pipe", FIRST, 8, 8),
    OBJECT("wait", FIRST, 4, 4),
    OBJECT("waitpid", SECOND, 4, 4),

    OTHER("scanf", EFFECT_SCANS, FIRST),
    OTHER("fscanf", EFFECT_SCANS, SECOND),
    OTHER("sscanf", EFFECT_SCANS, SECOND),
    OTHER("qsort", EFFECT_PERMUTES, FIRST),
    OTHER("vfork", EFFECT_UNSUPPORTED, ONE),
    OTHER("swapcontext", EFFECT_UNSUPPORTED, ONE),
};

/* The common ones, for which looking for changes would only cost time. */
static const char *const readers[] = {
    "printf", "fprintf", "puts",    "fputs",  "putchar", "putc", "fputc", "fflush", "getchar",
    "strlen", "strcmp",  "strncmp", "strchr", "memcmp",  "rand", "abs",   "sqrt",   "pow"};

/* glibc has variants such as __isoc99_scanf, __memcpy_chk and __memset_avx2_unaligned. */
static bool is_variant(const char *symbol, const char *name)
{
    static const char *const prefixes[] = {"__isoc99_", "__isoc23_", "__libc_", "_IO_", "__"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        const char *rest = has_prefix(symbol, prefixes[i]) ? symbol + strlen(prefixes[i]) : "";
        if (has_prefix(rest, name) && strchr("_.", rest[strlen(name)]))
            return true;
    }
    return same_text(symbol, name);
}

library_function library_function_named(const char *symbol)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (is_variant(symbol, functions[i].name))
            return functions[i];
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (is_variant(symbol, readers[i]))
            return (library_function){.name = readers[i], .effect = EFFECT_NONE};
    bool is_thunk = is_variant(symbol, "x86.get_pc_thunk");
    return (library_function){.name = symbol, .effect = is_thunk ? EFFECT_NONE : EFFECT_UNKNOWN};
}
