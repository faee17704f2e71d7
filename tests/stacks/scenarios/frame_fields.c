/* Each field of a frame, and errno, which no call may change even when its files are missing. */
// sanitize: yes
// run: CAIRN_DEBUG_PATH=/absent ./program >fields && cat fields
// check: expect_match fields "^$PWD/program $(readelf -n program | sed -n 's/.*Build ID: //p')$"
// check: expect_equal "$(nm program | awk '/ capture$/ { print $1 }')" "$(tail -n 1 fields)"
// flags: -Wl,--build-id
#include "scenario.h"

#include <errno.h>

#define KEEPS_ERRNO(call)     \
    do {                      \
        errno = EDOM;         \
        call;                 \
        CHECK(errno == EDOM); \
    } while (0)

enum { CAPTURE_LINE = __LINE__ + 1 };
static NOINLINE cairn_trace *capture(void)
{
    cairn_trace *trace = (cairn_trace_new)(0);
    KEEP();
    return trace;
}

static void check_fields(const cairn_frame *frame)
{
    CHECK(strcmp(frame->function, "capture") == 0);
    CHECK(strcmp(frame->file, __FILE__) == 0);
    CHECK(frame->line == CAPTURE_LINE + 2 && frame->function_line == CAPTURE_LINE);
    CHECK(frame->column == 26 || frame->column == 27);
    CHECK(frame->function_offset == frame->address - (uintptr_t)capture);
    CHECK(frame->line_offset > 0 && frame->line_offset <= frame->function_offset);
    CHECK(!frame->inlined && !frame->exact && !frame->signal_frame);
    printf("%s %s\n", frame->module, frame->build_id);
    printf("%0*tx\n", (int)sizeof(void *) * 2, frame->offset - frame->function_offset);
}

int main(void)
{
    void *addresses[8];
    cairn_trace *trace;
    const cairn_frame *frame;
    KEEPS_ERRNO((void)cairn_backtrace(addresses, COUNT(addresses)));
    KEEPS_ERRNO(trace = capture());
    KEEPS_ERRNO(frame = cairn_trace_frame(trace, 0));
    KEEPS_ERRNO(CHECK(!cairn_trace_frame(trace, cairn_trace_count(trace))));
    KEEPS_ERRNO(free(cairn_trace_string(trace, NULL)));
    KEEPS_ERRNO(cairn_trace_print(trace, -1, NULL));
    KEEPS_ERRNO(cairn_print_stack(-1));
    KEEPS_ERRNO(cairn_trace_free(trace));
    check_fields(frame);
    return 0;
}
