/* cairn resolve */
#include "files/debug_path.h"
#include "files/explain.h"
#include "io/message.h"
#include "io/output.h"
#include "logs/log.h"
#include "options/command.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static const char *executable;
static bool explains;

static const command_option options[] = {
    DEBUG_PATH_OPTION,
    {"explain", NULL, "say what debug data each FILE has, and what to install or add",
     .given = &explains},
    {"exe", "e", "look up addresses in this file, as addr2line does", .value = "FILE",
     .text = &executable},
    {0},
};

static int explain_files(operands given)
{
    if (!given.count && !executable)
        fail_usage("--explain needs a program or library");
    bool is_read = !executable || explain_file(standard_output, executable);
    for (int i = 0; i < given.count; i++) {
        write_string(standard_output, i || executable ? "\n" : "");
        flush_standard_output();
        is_read &= explain_file(standard_output, given.words[i]);
    }
    return is_read ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void resolve_named_log(const char *name)
{
    if (strcmp(name, "-") == 0) {
        resolve_log(STDIN_FILENO, "standard input");
        return;
    }
    int fd = open(name, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && strncmp(name, "0x", 2) == 0)
        fail_usage("to look up %s, name its program with -e FILE", name);
    if (fd < 0)
        fail("cannot read %s: %s", name, strerror(errno));
    resolve_log(fd, name);
    close(fd);
}

static int resolve_logs(operands given)
{
    if (!given.count)
        resolve_named_log("-");
    for (int i = 0; i < given.count; i++) {
        resolve_named_log(given.words[i]);
        flush_standard_output();
    }
    return EXIT_SUCCESS;
}

static int run(operands given)
{
    if (explains)
        return explain_files(given);
    if (given.through_link && !executable)
        executable = "a.out";
    if (!executable)
        return resolve_logs(given);
    fail("resolve cannot read addresses yet");
}

const command resolve_command = {
    .name = "resolve",
    .summary = "turn raw traces and addresses into functions and lines",
    .usage = "[--debug-path DIR] [LOG...]\n"
             "-e FILE [-afiCps] [ADDRESS...]\n"
             "--explain FILE...",
    .description =
        "Copies a log, or standard input, with its raw traces resolved: cairn's in any style, "
        "glibc's backtrace_symbols lines and sanitizers' frames. All else passes through "
        "unchanged. Debug files are found by build ID, and are fetched from the servers in "
        "DEBUGINFOD_URLS if that is set.\n"
        "With -e, or when called through a link named addr2line, it takes the options and gives "
        "the output of binutils' addr2line.",
    .options = options,
    .examples =
        (const command_example[]){
            {"cairn resolve --debug-path symbols app.log", "resolve a stripped program's reports"},
            {"tail -f app.log | cairn resolve", "resolve them as they are written"},
            {"cairn resolve -e app -fip 0x11c9", "name one address, with its inlined calls"},
            {"cairn resolve --explain app", "find out why its frames have no lines"},
            {0},
        },
    .link_name = "addr2line",
    .run = run,
};
