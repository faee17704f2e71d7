/* How an error's trace grows. main calls A, A calls B, and so on down to E, which throws. */
#include <cairn.h>

#include <stdio.h>

CAIRN_ERROR_TYPE(parse_error, cairn_any_error);

static bool starts_anew;

static void show(const char *title, cairn_trace *trace)
{
    printf("%s:", title);
    for (size_t i = 0; i < cairn_trace_count(trace); i++) {
        const cairn_frame *frame = cairn_trace_frame(trace, i);
        printf(" %s:%d", frame->function ? frame->function : "?", frame->line);
    }
    printf("\n");
}

CAIRN_CATCHES static void E(void)
{
    CAIRN_TRY {
        cairn_trace *here = cairn_trace_new(0);
        CAIRN_DEFER(cairn_trace_free, here);
        show("stack in E", here);
        CAIRN_THROW(parse_error, "no value for %s", "port"); /* @throw */
    }
    CAIRN_CATCH(parse_error, e) {
        show("stack of the error", cairn_error_stack(e));
        show("caught in E", cairn_error_trace(e));
        if (starts_anew)
            CAIRN_THROW_AGAIN(e); /* @again */
        CAIRN_RETHROW;
    }
    CAIRN_END;
}

/* Each has work left after its call. A call that ends a function may leave no frame. */
static void D(void)
{
    E();
    puts("D is done");
}

static void C(void)
{
    D();
    puts("C is done");
}

CAIRN_CATCHES static void B(void)
{
    CAIRN_TRY {
        C();
    }
    CAIRN_CATCH(parse_error, e) {
        show(starts_anew ? "thrown again, caught in B" : "rethrown, caught in B",
             cairn_error_trace(e));
    }
    CAIRN_END;
}

static void A(void)
{
    B();
    puts("A is done");
}

int main(void)
{
    A();
    starts_anew = true;
    A();
    return 0;
}
