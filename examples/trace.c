/* Reports a failed check from the point of view of its caller. */
#include <cairn.h>

#include <stdio.h>
#include <stdlib.h>

static void report(const char *problem)
{
    cairn_trace *trace = cairn_trace_new(1); /* leave out this function, inlined or not */
    const cairn_frame *caller = cairn_trace_frame(trace, 0);
    if (caller && caller->function)
        printf("%s in %s, line %d\n", problem, caller->function, caller->line);

    char *text = cairn_trace_string(trace, &(cairn_format){.style = CAIRN_STYLE_PYTHON});
    if (text)
        printf("%s", text);
    free(text);
    cairn_trace_free(trace);
}

static int withdraw(int balance, int amount)
{
    if (amount > balance) {
        report("overdrawn"); /* @withdraw */
        return balance;
    }
    return balance - amount;
}

int main(void)
{
    printf("%d left\n", withdraw(10, 25)); /* @main */
    return 0;
}
