#include "launch/compile.h"

#include "io/memory.h"
#include "io/message.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

static struct {
    char *folder;
    pid_t owner; /* a forked child must leave the folder alone */
    string_list words;
} made;

bool is_c_file(const char *word)
{
    const char *dot = strrchr(word, '.');
    return dot && strcasecmp(dot, ".c") == 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

/* Flags such as -gsplit-dwarf leave more files beside the program. */
static void remove_folder(void)
{
    if (getpid() == made.owner)
        nftw(made.folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}

const char *compile_folder(void)
{
    if (made.folder)
        return made.folder;
    const char *parent = getenv("TMPDIR");
    made.folder = new_string("%s/cairn-XXXXXX", parent && *parent ? parent : P_tmpdir);
    if (!mkdtemp(made.folder))
        fail("cannot make the folder %s: %s; set TMPDIR", made.folder, strerror(errno));
    made.owner = getpid();
    atexit(remove_folder);
    return made.folder;
}

static char *new_program_path(const char *source)
{
    const char *name = basename(source);
    return new_string("%s/%.*s", compile_folder(), (int)(strlen(name) - strlen(".c")) ?: 2, name);
}

static void add_copy(string_list *line, const char *word)
{
    LIST_ADD(*line, allocated(strdup(word)));
}

/* Splits the value as a shell would, so that it may hold several words and quotes. */
static void add_variable(string_list *line, const char *name)
{
    wordexp_t split;
    if (wordexp(getenv(name) ?: "", &split, WRDE_NOCMD) != 0)
        fail("cannot split $%s into words: check its quotes, and quote any of |&;<>(){}", name);
    for (size_t i = 0; i < split.we_wordc; i++)
        add_copy(line, split.we_wordv[i]);
    wordfree(&split);
}

static string_list compiler_line(char **files, size_t count, const char *const *flags,
                                 const char *program)
{
    string_list line = {0};
    add_variable(&line, "CC");
    if (!line.count)
        add_copy(&line, "cc");
    add_copy(&line, "-g");
    add_copy(&line, "-xc"); /* compilers take HANOI.C for C++ */
    for (size_t i = 0; i < count; i++)
        LIST_ADD(line, new_string("%s%s", strchr("-@", *files[i]) ? "./" : "", files[i]));
    add_copy(&line, "-xnone");
    add_variable(&line, "CFLAGS");
    for (; flags && *flags; flags++)
        add_copy(&line, *flags);
    add_copy(&line, "-o");
    add_copy(&line, program);
    add_variable(&line, "LDFLAGS");
    add_variable(&line, "LDLIBS");
    add_copy(&line, "-lm");
    LIST_ADD(line, NULL);
    return line;
}

/* The standard input and output are the program's. Ctrl-C ends the compiler alone, so that the
 * folder is still removed. */
static bool run_compiler(char *const *line)
{
    sigset_t interrupt, before;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigprocmask(SIG_BLOCK, &interrupt, &before);
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &before);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_t streams;
    posix_spawn_file_actions_init(&streams);
    posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&streams, STDERR_FILENO, STDOUT_FILENO);
    pid_t compiler;
    int status, error = posix_spawnp(&compiler, line[0], &streams, &attributes, line, environ);
    if (error)
        fail("cannot run the compiler %s: %s; set CC to a C compiler", line[0], strerror(error));
    posix_spawn_file_actions_destroy(&streams);
    posix_spawnattr_destroy(&attributes);
    if (waitpid(compiler, &status, 0) < 0 || status != 0)
        return false;
    signal(SIGCHLD, on_child);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return true;
}

char **compile_first(char **words, const char *const *flags)
{
    size_t count = 0;
    for (; words[count] && is_c_file(words[count]); count++)
        if (access(words[count], R_OK) != 0)
            fail("cannot read %s: %s", words[count], strerror(errno));
    if (!count)
        return words;
    LIST_ADD(made.words, new_program_path(words[0]));
    string_list line = compiler_line(words, count, flags, made.words.items[0]);
    if (!run_compiler((char *const *)line.items))
        fail("%s did not compile", words[0]);
    for (size_t i = 0; i < line.count; i++)
        free((char *)line.items[i]);
    free(line.items);
    char **rest = words + count;
    for (rest += *rest && strcmp(*rest, "--") == 0; *rest; rest++)
        LIST_ADD(made.words, *rest);
    LIST_ADD(made.words, NULL);
    return (char **)made.words.items;
}
