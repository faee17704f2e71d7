/* Writes the program as C, one statement a line. */
#include "program.h"

#include <stdarg.h>

static FILE *out;
static int line;
static const function *all;

/* Plain locals, a member, one whose address is passed on, the caller's, and a global. */
static const char *const variables[VARIABLES] = {"a", "b", "pair.y", "shared", "*given", "global"};

__attribute__((format(printf, 1, 2))) static void emit(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(out, format, arguments);
    va_end(arguments);
    fputc('\n', out);
    line++;
}

static void print_list(statement *first, int catch_id);

static void print_try(statement *block, int catch_id)
{
    emit("CAIRN_TRY {");
    print_list(block->body, catch_id);
    for (int i = 0; i < block->clause_count; i++) {
        emit("} CAIRN_CATCH(type%d, e%d) { caught(%d, e%d); SHOW(%d);", block->clause_types[i],
             block->id, i, block->id, block->id);
        print_list(block->clauses[i], block->id);
    }
    if (block->finally) {
        emit("} CAIRN_FINALLY { SHOW(%d);", block->id);
        print_list(block->finally, catch_id);
    }
    emit("} CAIRN_END;");
}

static void print_block(statement *at, int catch_id)
{
    int id = at->id;
    if (at->kind == IF)
        emit("if (flip()) {");
    else if (at->kind == LOOP)
        emit("for (unsigned i%d = 0; i%d < 2; i%d++) { a += i%d;", id, id, id, id);
    else if (at->kind == SCOPE && id % 2)
        emit("{ char room%d[b %% 64 + 1]; touch(room%d);", id, id);
    else if (at->kind == SCOPE)
        emit("{ char room%d[64] __attribute__((aligned(64))); touch(room%d);", id, id);
    else
        emit("{");
    print_list(at->body, catch_id);
    if (at->otherwise) {
        emit("} else {");
        print_list(at->otherwise, catch_id);
    }
    if (at->kind == LABELLED)
        emit("} after%d: __attribute__((unused));", id);
    else
        emit("}");
}

static void print_statement(statement *at, int catch_id)
{
    const char *variable = variables[at->variable], *operand = variables[at->operand];
    int id = at->id;
    at->line = line + 1;
    switch (at->kind) {
    case ASSIGN:
        emit("%s = %s * 3 + %d; real += 0.5;", variable, operand, id);
        break;
    case SHOW:
        emit("SHOW(%d);", id);
        break;
    case CALL:
        emit("if (calls_left-- > 0) { %s = f%d(%s, &shared%s); CAIRN_KEEP_FRAME_(); }", variable,
             at->target, operand, all[at->target].has_stack_arguments ? ", 1, 2, 3, 4, a, b" : "");
        break;
    case TRY:
        print_try(at, catch_id);
        break;
    case DEFER:
        emit("CAIRN_DEFER(deferred, %d);", id);
        break;
    case DEFER_THROW:
        emit("CAIRN_DEFER(deferred_throw, %d);", id);
        break;
    case CLEANUP:
        emit("int tidy%d __attribute__((cleanup(cleaned), unused)) = %d;", id, id);
        break;
    case CHECK:
        emit("CAIRN_CHECK(maybe_error(type%d, %d));", at->type, id);
        break;
    case THROW:
        emit(id % 2 ? "CAIRN_THROW(type%d, \"%%u\", %s);"
                    : "CAIRN_THROW(type%d, \"%%s%%s%%s%%u\", \"\", \"\", \"\", %s);",
             at->type, operand);
        break;
    case RETHROW:
        emit("CAIRN_RETHROW;");
        break;
    case THROW_AGAIN:
        emit("CAIRN_THROW_AGAIN(e%d);", catch_id);
        break;
    case BREAK:
        emit("break;");
        break;
    case CONTINUE:
        emit("continue;");
        break;
    case GOTO:
        emit("goto after%d;", at->target);
        break;
    case RETURN:
        emit("return %s;", operand);
        break;
    default:
        print_block(at, catch_id);
    }
}

static void print_list(statement *first, int catch_id)
{
    for (statement *at = first; at; at = at->next)
        print_statement(at, catch_id);
}

void print_functions(FILE *file, function *functions)
{
    out = file;
    all = functions;
    emit("#include \"runtime.h\"");
    for (int i = FUNCTIONS; i-- > 0;) {
        const function *at = &functions[i];
        emit("%s static unsigned f%d(unsigned a, unsigned *__restrict given%s) {",
             at->catches     ? "CAIRN_CATCHES"
             : at->is_inline ? "inline __attribute__((always_inline))"
                             : "",
             i,
             at->has_stack_arguments ? ", int p, int q, int r, int s, unsigned t, unsigned u" : "");
        emit("%s unsigned b = %d, shared = 2; double real = 0;",
             at->is_guarded ? "CAIRN_GUARD;" : "", i);
        emit("struct { unsigned x, y; } pair = {0, 1};");
        if (at->has_stack_arguments)
            emit("b += (unsigned)(p + q + r + s) + t + u;");
        print_list(at->body, 0);
        emit("SHOW(0); return a + b; }");
    }
}

void print_main(FILE *file, const bool *run_dies)
{
    emit("static unsigned start(unsigned run, unsigned *given) {");
    for (int i = 0; i < FUNCTIONS; i++)
        emit("if (run %% %d == %d) return f%d(run, given%s);", FUNCTIONS, i, i,
             all[i].has_stack_arguments ? ", 1, 2, 3, 4, 0, 0" : "");
    emit("abort(); }");
    fputs("int main(void) { return run_all(start, \"", file);
    for (int run = 0; run < RUNS; run++)
        fputc(run_dies[run] ? 'x' : '.', file);
    fputs("\"); }\n", file);
}
