/* The trace grows as the error travels. */
// sanitize: yes
// flags: -fno-optimize-sibling-calls
// variant: -DKIND=NOT_INLINED
// variant: '-DKIND=inline __attribute__((always_inline))'
// frames: E@new < D < C < B < A < main < ... < _start@* < END
// frames: E@throw < D < C < B < A < main < ... < _start@* < END
// frames: E@throw < END
// frames: E@throw < D < C < B < END
// frames: E@again < D < C < B < END
// frames: leaf < middle < B@plain < END
// frames: leaf < recurse@bottom < recurse@deeper < recurse@tried < END
// frames: origin < first_pass < second_pass < END
// frames: origin < skipped < first_pass < second_pass < values < main@values_call
// frames: origin < first_pass < second_pass < check < to_value@catching < END
// frames: origin < first_pass < second_pass < check < to_value@catching < pass_kept < END
// output: ^passed$
#include "expect.h"

#ifndef KIND
#define KIND
#endif

static int mode;

static void show(cairn_trace *trace)
{
    cairn_trace_print(trace, 1, &(cairn_format){.keep_recursion = true});
}

CAIRN_CATCHES static void E(void)
{
    cairn_trace *here = cairn_trace_new(0); /* @new */
    CAIRN_DEFER(cairn_trace_free, here);
    CAIRN_TRY {
        CAIRN_THROW(parse_error, "from E"); /* @throw */
    }
    CAIRN_CATCH(parse_error, e) {
        if (mode == 1)
            CAIRN_THROW_AGAIN(e); /* @again */
        show(here);
        show(cairn_error_stack(e));
        show(cairn_error_trace(e));
        CAIRN_RETHROW;
    }
    CAIRN_END;
}

static KIND void D(void)
{
    E(); /* @D */
}

static KIND void C(void)
{
    D(); /* @C */
}

static KIND void leaf(void)
{
    if (mode)
        CAIRN_THROW(parse_error, "from leaf"); /* @leaf */
}

static KIND void middle(void)
{
    leaf(); /* @middle */
}

CAIRN_CATCHES static void B(void)
{
    CAIRN_TRY {
        if (mode == 2)
            middle(); /* @plain */
        C();          /* @B */
    }
    CAIRN_CATCH(parse_error, e) {
        show(cairn_error_trace(e));
    }
    CAIRN_END;
}

static KIND void A(void)
{
    B(); /* @A */
}

/* Only the call at depth 2 catches, with calls of the same function on either side of it. */
CAIRN_CATCHES static void recurse(int depth)
{
    if (depth == 4)
        leaf(); /* @bottom */
    if (depth != 2) {
        if (depth < 4)
            recurse(depth + 1); /* @deeper */
        return;
    }
    CAIRN_TRY {
        recurse(depth + 1); /* @tried */
    }
    CAIRN_CATCH(parse_error, e) {
        show(cairn_error_trace(e));
    }
    CAIRN_END;
}

static KIND cairn_error *origin(void)
{
    return CAIRN_ERROR(io_error, "returned"); /* @origin */
}

static KIND cairn_error *skipped(void)
{
    return origin(); /* @skipped */
}

static KIND cairn_error *first_pass(void)
{
    CAIRN_PASS(NULL);
    CAIRN_PASS(skipped()); /* @first_pass */
    return NULL;
}

static KIND cairn_error *second_pass(void)
{
    CAIRN_PASS(first_pass()); /* @second_pass */
    return NULL;
}

static KIND void check(void)
{
    CAIRN_CHECK(NULL);
    CAIRN_CHECK(second_pass()); /* @check */
}

CAIRN_CATCHES static cairn_error *to_value(void)
{
    CAIRN_TRY {
        check(); /* @catching */
        return NULL;
    }
    CAIRN_CATCH(io_error, e) {
        show(cairn_error_trace(e));
        return cairn_error_keep(e);
    }
    CAIRN_END;
}

static KIND cairn_error *pass_kept(void)
{
    CAIRN_PASS(to_value()); /* @pass_kept */
    return NULL;
}

static KIND void values(void)
{
    cairn_error *error = second_pass(); /* @values */
    show(cairn_error_trace(error));
    show(cairn_error_stack(error));
    cairn_error_free(error);
    error = pass_kept();
    show(cairn_error_trace(error));
    cairn_error_free(error);
}

int main(int argc, char **argv)
{
    (void)argv;
    for (mode = argc - 1; mode < 3; mode++)
        A(); /* @main */
    recurse(0);
    values(); /* @values_call */
    puts("passed");
}
