#include "inspect/ptrace/harm.h"

#include "base/file.h"
#include "elf/elf.h"
#include "inspect/ptrace/procfs.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define NO_LEAK_CHECK "detect_leaks=0"

/* The kernel hides the file of a program that its user may run but not read, as sudo often is. */
static bool has_privileges(const char *program)
{
    struct stat file;
    if (geteuid() == 0)
        return false;
    if (stat(program, &file) != 0)
        return errno == EACCES;
    return (file.st_mode & S_ISUID && file.st_uid != geteuid()) ||
           (file.st_mode & S_ISGID && file.st_gid != getegid()) ||
           getxattr(program, "security.capability", NULL, 0) > 0;
}

/* Sanitizers start from .preinit_array, which other programs seldom have. */
static bool has_leak_check(const char *program)
{
    mapped_file file;
    elf_file elf;
    bool has_check = false;
    if (mapped_file_init(&file, program) == 0 && !elf_file_init(&elf, file.content) &&
        elf_section_of_type(&elf, SHT_PREINIT_ARRAY).sh_size) {
        static const char *const signs[] = {"__asan_init", "__lsan_init", "__lsan_do_leak_check"};
        for (size_t i = 0; i < COUNT_OF(signs) && !has_check; i++)
            has_check = elf_has_string(&elf, ".dynstr", signs[i]) ||
                        elf_has_string(&elf, ".strtab", signs[i]);
    }
    mapped_file_deinit(&file);
    return has_check;
}

static bool leak_check_is_off(int pid)
{
    static const char *const names[] = {"ASAN_OPTIONS=", "LSAN_OPTIONS="};
    buffer text = {0};
    bool is_off = false;
    read_task_file(pid, "environ", &text);
    for (size_t at = 0; at < text.size; at += strlen((const char *)text.data + at) + 1) {
        const char *entry = (const char *)text.data + at;
        for (size_t i = 0; i < COUNT_OF(names); i++)
            is_off |= has_prefix(entry, names[i]) && strstr(entry, NO_LEAK_CHECK);
    }
    buffer_deinit(&text);
    return is_off;
}

tracing_harm harm_of_tracing(int pid)
{
    char *program = new_string("/proc/%d/exe", pid);
    tracing_harm harm = HARMLESS;
    if (has_privileges(program))
        harm = LOSES_PRIVILEGES;
    else if (has_leak_check(program) && !leak_check_is_off(pid))
        harm = FAILS_LEAK_CHECK;
    free(program);
    return harm;
}

/* AddressSanitizer reads these options after its own. */
void turn_leak_check_off(void)
{
    const char *before = getenv("LSAN_OPTIONS");
    char *options = new_string("%s%s" NO_LEAK_CHECK, before ?: "", before ? ":" : "");
    setenv("LSAN_OPTIONS", options, true);
    free(options);
}
