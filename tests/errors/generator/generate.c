/* generate_try_program SEED PROGRAM.c EXPECTED [no-cleanups] */
#include "coin.h"
#include "program.h"

#include <stdlib.h>

enum { MAX_DEPTH = 4, STATEMENTS_PER_FUNCTION = 40, MAX_STATEMENTS = 4096 };

typedef struct place {
    int function, depth;
    int label; /* of an enclosing LABELLED block, or 0 */
    bool is_in_loop, is_in_catch;
    bool exit_aborts; /* mostly avoided, so that most runs go far */
} place;

static unsigned seed;
static bool has_cleanups;
static function functions[FUNCTIONS];
static statement statements[MAX_STATEMENTS];
static int statement_count, budget;

static int pick(int choices)
{
    return (int)(next_random(&seed) % (unsigned)choices);
}

static bool fits(kind choice, place at)
{
    if (choice >= BREAK && at.exit_aborts && pick(8))
        return false;
    switch (choice) {
    case CALL:
        return at.function + 1 < FUNCTIONS;
    case TRY:
        return functions[at.function].catches && at.depth < MAX_DEPTH && budget > 0;
    case IF:
    case LOOP:
    case SCOPE:
    case LABELLED:
        return at.depth < MAX_DEPTH && budget > 0;
    case CLEANUP:
        return has_cleanups;
    case RETHROW:
    case THROW_AGAIN:
        return at.is_in_catch;
    case BREAK:
    case CONTINUE:
        return at.is_in_loop;
    case GOTO:
        return at.label;
    default:
        return true;
    }
}

static statement *new_list(place at);

static statement *new_statement(kind choice)
{
    if (statement_count == MAX_STATEMENTS)
        abort();
    statement *made = &statements[statement_count++];
    made->kind = choice;
    made->id = statement_count;
    made->variable = pick(VARIABLES);
    made->operand = pick(VARIABLES);
    made->type = 1 + pick(TYPES - 1);
    budget--;
    return made;
}

static statement *on_a_flip(statement *body)
{
    statement *condition = new_statement(IF);
    condition->body = body;
    return condition;
}

/* So that every clause is reached. */
static void add_throw(statement **list, int type, bool is_conditional)
{
    while (*list)
        list = &(*list)->next;
    statement *added = new_statement(THROW);
    added->type = type ? type : added->type;
    *list = is_conditional ? on_a_flip(added) : added;
}

static void fill_try(statement *block, place inside)
{
    bool has_finally = pick(3) == 0;
    inside.exit_aborts |= has_finally;
    block->body = new_list(inside);
    if (has_finally)
        block->finally = new_list(inside);
    inside.is_in_catch = true;
    block->clause_count = pick(MAX_CLAUSES + 1);
    for (int i = 0; i < block->clause_count; i++) {
        block->clause_types[i] = i + 1 == block->clause_count && pick(2) ? 0 : 1 + pick(TYPES - 1);
        block->clauses[i] = new_list(inside);
        add_throw(&block->body, block->clause_types[i], i + 1 < block->clause_count || pick(2));
    }
}

static statement *random_statement(place at)
{
    static const kind choices[] = {
        ASSIGN, ASSIGN,  ASSIGN,   ASSIGN,      SHOW,  CALL,     CALL,  CALL,    CALL,
        IF,     LOOP,    SCOPE,    LABELLED,    TRY,   TRY,      TRY,   TRY,     DEFER,
        CHECK,  CLEANUP, THROW,    DEFER_THROW, THROW, RETHROW,  GOTO,  RETHROW, GOTO,
        BREAK,  RETURN,  CONTINUE, THROW_AGAIN, LOOP,  CONTINUE, BREAK,
    };
    kind choice;
    while (!fits(choice = choices[pick(sizeof choices / sizeof *choices)], at)) {
    }
    statement *made = new_statement(choice);
    made->target = at.label;
    if (choice == CALL)
        made->target = at.function + 1 + (at.function + 2 < FUNCTIONS ? pick(2) : 0);
    at.depth++;
    at.is_in_loop |= choice == LOOP;
    at.label = choice == LABELLED && (!at.label || pick(2)) ? made->id : at.label;
    if (choice == TRY)
        fill_try(made, at);
    else if (choice >= IF && choice <= LABELLED)
        made->body = new_list(at);
    if (choice == IF && pick(2))
        made->otherwise = new_list(at);
    return made;
}

static statement *new_list(place at)
{
    statement *first = NULL, **end = &first;
    for (int left = at.depth ? 1 + pick(4) : 6; left-- > 0; end = &(*end)->next) {
        *end = random_statement(at);
        if ((*end)->kind >= THROW && (left || !at.depth || pick(at.is_in_catch ? 6 : 24)))
            *end = on_a_flip(*end);
    }
    return first;
}

/* So that every function is reached. */
static statement *with_call(statement *first, int callee)
{
    statement *call = new_statement(CALL);
    call->target = callee;
    statement **place_in_try = &first;
    while (*place_in_try && (*place_in_try)->kind != TRY)
        place_in_try = &(*place_in_try)->next;
    statement **list = *place_in_try ? &(*place_in_try)->body : &first;
    call->next = *list;
    *list = call;
    return first;
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    seed = (unsigned)strtoul(argv[1], NULL, 10) * 2654435761U;
    has_cleanups = argc == 4;
    for (int i = 0; i < FUNCTIONS; i++) {
        function *made = &functions[i];
        made->catches = i == 0 || pick(3);
        made->is_guarded = pick(4) == 0;
        made->is_inline = !made->catches && pick(3);
        made->has_stack_arguments = i > 0 && pick(3) == 0;
        budget = made->catches ? STATEMENTS_PER_FUNCTION : STATEMENTS_PER_FUNCTION / 4;
        made->body = new_list((place){.function = i});
        if (i + 1 < FUNCTIONS)
            made->body = with_call(made->body, i + 1);
    }
    FILE *source = fopen(argv[2], "w"), *expected = fopen(argv[3], "w");
    if (!source || !expected)
        return 1;
    print_functions(source, functions);
    bool run_dies[RUNS];
    for (unsigned run = 0; run < RUNS; run++)
        run_dies[run] = model_run(expected, functions, run);
    print_main(source, run_dies);
    return fclose(source) || fclose(expected);
}
