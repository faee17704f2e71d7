/* Holds the rules that a library's instructions give against those in its tables. Reads lines of an
 * address as linked, and 1 if a call precedes it. Prints "right", "unknown" or "wrong" for each. */
#include "space/self.h"
#include "unwind/machine.h"
#include "unwind/tables.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>

/* Between calls, tables may learn of a push late and of a pop never. */
static bool same_place(cfi_rule found, cfi_rule stated, bool is_exact)
{
    if (found.kind == CFI_UNDEFINED)
        return true;
    if (found.kind == CFI_SAME_VALUE)
        return is_exact || stated.kind == CFI_UNSPECIFIED || stated.kind == CFI_SAME_VALUE;
    return stated.kind == CFI_AT_OFFSET ? stated.value == found.value : is_exact;
}

/* A function with a frame pointer can have two right rules, whose saved registers then agree. */
static bool is_right(const cfi_row *found, const cfi_row *stated, bool is_exact)
{
    if (found->cfa.value == stated->cfa.value && found->cfa_offset != stated->cfa_offset)
        return false;
    if (found->cfa.value != stated->cfa.value && !is_exact &&
        found->registers[native_machine.fp].kind != CFI_AT_OFFSET)
        return false;
    for (unsigned i = 0; i < native_machine.register_count; i++)
        if (native_machine.preserved >> i & 1 &&
            !same_place(found->registers[i], stated->registers[i], is_exact))
            return false;
    return true;
}

static const char *verdict(uint64_t pc, bool is_exact)
{
    module *loaded = self_space.module_at(&self_space, pc);
    frame_rules stated;
    cfi_row found;
    find_frame_rules(loaded, pc - !is_exact, &stated);
    if (stated.result != TABLE_FOUND || stated.row.cfa.kind != CFI_IN_REGISTER ||
        stated.row.registers[native_machine.return_register].kind != CFI_AT_OFFSET)
        return "unusual";
    if (!native_machine.row_from_code(&self_space, loaded->code_start, pc, is_exact, &found))
        return "unknown";
    return is_right(&found, &stated.row, is_exact) ? "right" : "wrong";
}

int main(int argc, char **argv)
{
    struct link_map *library;
    void *handle = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &library) != 0)
        return 1;
    for (char line[64], *rest; fgets(line, sizeof line, stdin);) {
        uint64_t address = strtoumax(line, &rest, 16);
        bool is_exact = !strtoumax(rest, NULL, 10);
        printf("%s %s", verdict(library->l_addr + address, is_exact), line);
    }
    return 0;
}
