/* Keeps a child in the recording when the program starts it with an environment of its own making.
 * This may run after vfork or in a signal handler, so it uses no memory but the stack. */
#include "channel.h"
#include "interpose.h"

#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* A variable that must hold `item`, among others that are separated by colons. */
typedef struct setting {
    const char *prefix, *item;
} setting;

enum { CHANNEL, PRELOAD, SANITIZER, SETTING_COUNT };

/* A copy, since some programs write over their first environment. */
static char channel_value[64];

static setting settings[SETTING_COUNT] = {[CHANNEL] = {CHANNEL_VARIABLE "=", channel_value},
                                          [PRELOAD] = {"LD_PRELOAD=", NULL},
                                          [SANITIZER] = {"ASAN_OPTIONS=", ASAN_SETTING}};

__attribute__((constructor(101))) static void remember_settings(void)
{
    const char *value = secure_getenv(CHANNEL_VARIABLE);
    Dl_info own;
    /* The loader splits LD_PRELOAD at these. */
    if (!value || !*value || !dladdr(settings, &own) || strpbrk(own.dli_fname, " :"))
        return;
    strncpy(channel_value, value, sizeof channel_value - 1);
    settings[PRELOAD].item = own.dli_fname;
}

/* The index of the entry with this prefix, or of the list's end. */
static size_t find_entry(char *const *list, const char *prefix)
{
    size_t at = 0;
    while (list[at] && !(prefix && strncmp(list[at], prefix, strlen(prefix)) == 0))
        at++;
    return at;
}

/* A channel that is set already stays, as it may be an inner recorder's. */
static bool is_lacking(char *const *list, size_t index)
{
    const char *entry = list[find_entry(list, settings[index].prefix)];
    return !entry || (index != CHANNEL && !strstr(entry, settings[index].item));
}

/* The bytes that the entries which are lacking will take; 0 if the list is to stay as it is. */
static size_t lacking_size(char *const *list)
{
    size_t size = 0;
    const char *own_channel = list[find_entry(list, settings[CHANNEL].prefix)];
    if (!settings[PRELOAD].item || (own_channel && !strchr(own_channel, ':')))
        return 0;
    for (size_t i = 0; i < SETTING_COUNT; i++)
        if (is_lacking(list, i))
            size += strlen(list[find_entry(list, settings[i].prefix)] ?: settings[i].prefix) +
                    sizeof ":" + strlen(settings[i].item);
    /* After chroot or setuid the loader might not find the library, and would complain. */
    int saved_errno = errno;
    size = size && access(settings[PRELOAD].item, R_OK) == 0 ? size : 0;
    errno = saved_errno;
    return size;
}

static char **complete(char *const *list, size_t count, char **copy, char *text)
{
    memset(mempcpy(copy, list, count * sizeof *copy), 0, (SETTING_COUNT + 1) * sizeof *copy);
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        if (!is_lacking(copy, i))
            continue;
        char **entry = &copy[find_entry(copy, settings[i].prefix)];
        char *end = *entry ? stpcpy(stpcpy(text, *entry), ":") : stpcpy(text, settings[i].prefix);
        *entry = text;
        text = stpcpy(end, settings[i].item) + 1;
    }
    return copy;
}

/* Defines a function with a parameter `env`, and passes on the other arguments unchanged. */
#define INTERPOSE_START(name, parameters, arguments)                                 \
    INTERPOSE(int, name, parameters);                                                \
    int __wrap_##name parameters                                                     \
    {                                                                                \
        char *const *list = env ? env : (char *[]){NULL};                            \
        size_t size = lacking_size(list), count = size ? find_entry(list, NULL) : 0; \
        char *copy[count + SETTING_COUNT + 1], text[size + 1];                       \
        if (size)                                                                    \
            env = complete(list, count, copy, text);                                 \
        return REAL(name) arguments;                                                 \
    }

typedef char *const *strings;

INTERPOSE_START(execve, (const char *path, strings words, strings env), (path, words, env))
INTERPOSE_START(execvpe, (const char *path, strings words, strings env), (path, words, env))
INTERPOSE_START(fexecve, (int fd, strings words, strings env), (fd, words, env))

#define INTERPOSE_SPAWN(name)                                                                  \
    INTERPOSE_START(name,                                                                      \
                    (pid_t * pid, const char *path, const posix_spawn_file_actions_t *actions, \
                     const posix_spawnattr_t *attributes, strings words, strings env),         \
                    (pid, path, actions, attributes, words, env))

INTERPOSE_SPAWN(posix_spawn)
INTERPOSE_SPAWN(posix_spawnp)

/* The C library's own forms of these reach its execve by a way that cannot be interposed. */

EXPORT int execv(const char *path, strings argv)
{
    return __wrap_execve(path, argv, environ);
}

EXPORT int execvp(const char *file, strings argv)
{
    return __wrap_execvpe(file, argv, environ);
}

static int exec_list(__typeof__(execve) *exec, const char *path, const char *first, va_list rest,
                     bool has_environment)
{
    size_t count = 0;
    va_list again;
    va_copy(again, rest);
    for (const char *word = first; word; word = va_arg(again, char *))
        count++;
    va_end(again);
    char *words[count + 1];
    words[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        words[i] = va_arg(rest, char *);
    return exec(path, words, has_environment ? va_arg(rest, strings) : environ);
}

#define DEFINE_LIST_FORM(name, path, exec, has_environment)             \
    EXPORT int name(const char *path, const char *arg, ...)             \
    {                                                                   \
        va_list rest;                                                   \
        va_start(rest, arg);                                            \
        int result = exec_list(exec, path, arg, rest, has_environment); \
        va_end(rest);                                                   \
        return result;                                                  \
    }

DEFINE_LIST_FORM(execl, path, __wrap_execve, false)
DEFINE_LIST_FORM(execle, path, __wrap_execve, true)
DEFINE_LIST_FORM(execlp, file, __wrap_execvpe, false)
