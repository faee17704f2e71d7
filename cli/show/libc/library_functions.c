#include "show/libc/library_functions.h"

static const library_function functions[] = {
    {"malloc", EFFECT_ALLOCATES, .place = RESULT, .size = FIRST},
    {"aligned_alloc", EFFECT_ALLOCATES, .place = RESULT, .size = SECOND},
    {"memalign", EFFECT_ALLOCATES, .place = RESULT, .size = SECOND},
    {"calloc", EFFECT_CLEARS_NEW, .place = RESULT, .size = FIRST, .count = SECOND},
    {"realloc", EFFECT_REALLOCATES, .place = FIRST, .size = SECOND},
    {"reallocarray", EFFECT_REALLOCATES, .place = FIRST, .size = SECOND, .count = THIRD},
    {"strdup", EFFECT_DUPLICATES, .place = RESULT},
    {"strndup", EFFECT_DUPLICATES, .place = RESULT},
    {"getline", EFFECT_READS_LINE, .place = FIRST},
    {"getdelim", EFFECT_READS_LINE, .place = FIRST},
    {"free", EFFECT_FREES, .place = FIRST},

    {"memset", EFFECT_FILLS, .place = FIRST, .size = THIRD},
    {"bzero", EFFECT_FILLS, .place = FIRST, .size = SECOND},
    {"strncpy", EFFECT_FILLS, .place = FIRST, .size = THIRD},
    {"read", EFFECT_FILLS, .place = SECOND, .size = RESULT},
    {"pread", EFFECT_FILLS, .place = SECOND, .size = RESULT},
    {"recv", EFFECT_FILLS, .place = SECOND, .size = RESULT},
    {"fread_chk", EFFECT_FILLS, .place = FIRST, .size = THIRD, .count = RESULT},
    {"fread", EFFECT_FILLS, .place = FIRST, .size = SECOND, .count = RESULT},
    {"memcpy", EFFECT_COPIES, .place = FIRST, .size = THIRD},
    {"memmove", EFFECT_COPIES, .place = FIRST, .size = THIRD},

    {"strcpy", EFFECT_WRITES_STRING, .place = FIRST},
    {"stpcpy", EFFECT_WRITES_STRING, .place = FIRST},
    {"strcat", EFFECT_WRITES_STRING, .place = FIRST},
    {"strncat", EFFECT_WRITES_STRING, .place = FIRST},
    {"sprintf", EFFECT_WRITES_STRING, .place = FIRST},
    {"snprintf", EFFECT_WRITES_STRING, .place = FIRST},
    {"vsprintf", EFFECT_WRITES_STRING, .place = FIRST},
    {"vsnprintf", EFFECT_WRITES_STRING, .place = FIRST},
    {"strftime", EFFECT_WRITES_STRING, .place = FIRST},
    {"fgets", EFFECT_WRITES_STRING, .place = RESULT},
    {"gets", EFFECT_WRITES_STRING, .place = RESULT},
    {"getcwd", EFFECT_WRITES_STRING, .place = RESULT},
    {"strtok", EFFECT_WRITES_STRING, .place = RESULT},

    {"time", EFFECT_WRITES_OBJECT, .place = FIRST, .object_size = {4, 8}},
    {"gettimeofday", EFFECT_WRITES_OBJECT, .place = FIRST, .object_size = {8, 16}},
    {"clock_gettime", EFFECT_WRITES_OBJECT, .place = SECOND, .object_size = {8, 16}},
    {"localtime_r", EFFECT_WRITES_OBJECT, .place = SECOND, .object_size = {44, 56}},
    {"gmtime_r", EFFECT_WRITES_OBJECT, .place = SECOND, .object_size = {44, 56}},
    {"frexp", EFFECT_WRITES_OBJECT, .place = FIRST_AFTER_DOUBLE, .object_size = {4, 4}},
    {"modf", EFFECT_WRITES_OBJECT, .place = FIRST_AFTER_DOUBLE, .object_size = {8, 8}},
    {"strtol", EFFECT_WRITES_OBJECT, .place = SECOND, .object_size = {4, 8}},
    {"strtoul", EFFECT_WRITES_OBJECT, .place = SECOND, .object_size = {4, 8}},
    {"strtoll", EFFECT_WRITES_OBJECT, .place = SECOND, .object_size = {4, 8}},
    {"strtoq", EFFECT_WRITES_OBJECT, .place = SECOND, .object_size = {4, 8}},
    {"strtoimax", EFFECT_WRITES_OBJECT, .place = SECOND, .object_size = {4, 8}},
    {"strtod", EFFECT_WRITES_OBJECT, .place = SECOND, .object_size = {4, 8}},
    {"pipe", EFFECT_WRITES_OBJECT, .place = FIRST, .object_size = {8, 8}},
    {"wait", EFFECT_WRITES_OBJECT, .place = FIRST, .object_size = {4, 4}},
    {"waitpid", EFFECT_WRITES_OBJECT, .place = SECOND, .object_size = {4, 4}},

    {"scanf", EFFECT_SCANS, .place = FIRST},
    {"fscanf", EFFECT_SCANS, .place = SECOND},
    {"sscanf", EFFECT_SCANS, .place = SECOND},
    {"qsort", EFFECT_PERMUTES, .place = FIRST},
    {"vfork", .effect = EFFECT_UNSUPPORTED},
    {"swapcontext", .effect = EFFECT_UNSUPPORTED},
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
