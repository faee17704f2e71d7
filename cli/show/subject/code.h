/* The user's functions: their instructions and lines, and the breakpoints among them. */
#pragma once

#include "show/arch/convention.h"
#include "values/declarations.h"

typedef struct code_point {
    instruction code; /* first, as its address is the key */
    struct user_function *function;
    const char *path; /* NULL if it has no line */
    uint32_t line;
    uint32_t seen_at_step; /* plus 1 */
    uint8_t first_byte;
    bool begins_row; /* of the line table */
    bool has_breakpoint;
    bool is_cleanup; /* it removes the arguments of the call before it */
} code_point;

typedef struct user_function {
    function_traits traits; /* first, as its start is the key */
    const char *name;
    uint64_t end;
    bool has_own_symbol; /* it is no clone, such as f.isra.0 */
    uint8_t first_byte;
    code_point *points; /* made on first use; an empty one follows the last */
    size_t point_count;
    code_point *body; /* the first instruction after the prologue */

    /* For whoever records its calls. */
    uint32_t index; /* in the history */
    passage result, *arguments;
    const char **argument_names;
    size_t argument_count;
    uint64_t pushed_size;
    bool has_listed_locals;
    LIST_OF(frame_slot) locals; /* of all its blocks, with offsets from the frame pointer */
} user_function;

typedef struct user_code {
    module *program;
    value_reader *reader;
    int memory_fd;
    LIST_OF(user_function) functions; /* by address */
    code_point *lifted;               /* its breakpoint is out until the next stop */
} user_code;

/* Finds the C functions that have lines, and sets a breakpoint at the start of each. */
void user_code_init(user_code *code, module *program, value_reader *reader, int pid);

/* NULL outside the user's functions. */
user_function *user_function_at(const user_code *code, uint64_t address);
code_point *point_around(user_code *code, uint64_t address);
/* NULL unless one of their instructions begins there. */
code_point *point_at(user_code *code, uint64_t address);

void set_breakpoint(user_code *code, code_point *point);
/* Takes one breakpoint out, or none with NULL, and puts back the one that was out before. */
void lift_breakpoint(user_code *code, code_point *point);
/* From a forked copy of the process. */
void remove_breakpoints(const user_code *code, int pid);
/* Leaves in only the breakpoint at that function's start; with NULL, puts all of them back. */
void break_only_at(user_code *code, const char *function);
