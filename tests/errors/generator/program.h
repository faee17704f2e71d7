/* A random program of nested try blocks, loops and exits. Its branches follow a stream of coin
 * flips, so one compiled program has many runs. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum { FUNCTIONS = 8, VARIABLES = 6, TYPES = 5, MAX_CLAUSES = 3, RUNS = 480 };

/* Type 0 is cairn_any_error. As in runtime.h. */
static const int parent_type[TYPES] = {-1, 0, 1, 1, 0};

typedef enum kind {
    ASSIGN,
    SHOW,
    CALL,
    IF,
    LOOP,
    SCOPE, /* a block with an array of variable size or a large alignment */
    LABELLED,
    TRY,
    DEFER,
    DEFER_THROW,
    CLEANUP,
    CHECK,
    /* These never go on to the next statement. */
    THROW,
    RETHROW,
    THROW_AGAIN,
    BREAK,
    CONTINUE,
    GOTO,
    RETURN,
} kind;

typedef struct statement {
    kind kind;
    int id;
    int variable, operand;
    int type;
    int target; /* the function of a CALL; the id of the LABELLED block that a GOTO leaves */
    int line;   /* set by printing */
    struct statement *next, *body, *otherwise;
    int clause_count, clause_types[MAX_CLAUSES];
    struct statement *clauses[MAX_CLAUSES], *finally;
} statement;

/* A function calls only those after it. The runs begin at each function in turn. */
typedef struct function {
    statement *body;
    bool catches, is_guarded, is_inline, has_stack_arguments;
} function;

void print_functions(FILE *file, function *functions);
void print_main(FILE *file, const bool *run_dies);

/* Writes what that run must print. Returns whether it ends the process. */
bool model_run(FILE *file, const function *functions, unsigned run);
