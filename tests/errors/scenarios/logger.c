/* The logger and cairn_caller. */
// sanitize: yes
// run: ./program
// output: ^passed$
// once: ^\[place_order\] order placed$
// once: ^\[inlined\] inlined$
// once: ^\[sink_that_logs\] from the sink$
// frames: with_stack@stack < main@with_stack < ...
// run: strip -o stripped program && ./stripped names
// once: ^\[place_order\] order placed$
// once: ^\[inlined\] inlined$
// once: ^\[0x[0-9a-f]+ in stripped\] warning: wrapped 7$
// run: ./program threads 2>&1 | cat
// check: expect_count output '^\[chatter\] (a+|b+|c+|d+)$' 400
// check: expect_equal "$(wc -c <output)" $((400 * 5011))
// check: expect_count output '' 400
#include "expect.h"

#include <pthread.h>
#include <unistd.h>

NOT_INLINED static void place_order(void)
{
    cairn_log("order placed");
}

static inline __attribute__((always_inline)) void inlined(void)
{
    cairn_log("inlined");
}

__attribute__((format(printf, 1, 2))) static void my_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    cairn_vlog_from(cairn_caller(1), CAIRN_LEVEL_WARNING, format, arguments);
    va_end(arguments);
}

NOT_INLINED static void audit(const char *action)
{
    cairn_log_from(cairn_caller(1), CAIRN_LEVEL_INFO, "%s", action);
}
#define audit(action) CAIRN_KEEP_CALLER(audit(action))

NOT_INLINED static void ends_with_wrapper(void)
{
    audit("last");
}

static void note_text(const cairn_log_record *record, void *context)
{
    EXPECT_TEXT(context, "context");
    note(record->text);
    errno = EIO;
}

static int evaluated;

static void at_each_level(void)
{
    CAIRN_LOG_DEBUG("d%d", ++evaluated);
    CAIRN_LOG_INFO("i");
    CAIRN_LOG_WARN("w");
    CAIRN_LOG_ERROR("e");
}

static void test_levels(void)
{
    at_each_level();
    EXPECT_EVENTS("[at_each_level] i\n [at_each_level] warning: w\n [at_each_level] error: e\n");
    cairn_set_log_level(CAIRN_LEVEL_ERROR);
    at_each_level();
    place_order();
    EXPECT_EVENTS("[at_each_level] error: e\n");
    cairn_set_log_level(CAIRN_LEVEL_OFF);
    at_each_level();
    EXPECT(!events[0] && !evaluated && !cairn_log_is_enabled(CAIRN_LEVEL_ERROR));
    cairn_set_log_level(CAIRN_LEVEL_DEBUG);
    CAIRN_LOG_DEBUG("d");
    EXPECT_EVENTS("[test_levels] debug: d\n");
}

static void test_text(void)
{
    errno = ENOENT;
    cairn_log("one\n[forged] \033[2J %m\n");
    EXPECT(errno == ENOENT);
    EXPECT_EVENTS("[test_text] one\n    [forged] \\x1b[2J No such file or directory\n");
    (cairn_log)("as a function");
    my_warning("wrapped %d", 7);
    cairn_log_from(NULL, CAIRN_LEVEL_INFO, "nameless");
    EXPECT_EVENTS("[test_text] as a function\n [test_text] warning: wrapped 7\n [?] nameless\n");
    ends_with_wrapper();
    EXPECT_EVENTS("[ends_with_wrapper] last\n");
    cairn_set_log_location(true);
    char expected[64];
    snprintf(expected, sizeof expected, "[test_text logger.c:%d] here\n", __LINE__ + 1);
    cairn_log("here");
    EXPECT_EVENTS(expected);
    cairn_set_log_location(false);
}

static void expect_heard(const char *patterns, const char *expected)
{
    EXPECT(cairn_set_log_filter(patterns) == 0);
    place_order();
    inlined();
    EXPECT_EVENTS(expected);
}

static void test_filter(void)
{
    expect_heard("place_*", "[place_order] order placed\n");
    expect_heard("-place_order", "[inlined] inlined\n");
    expect_heard(" *, -in* ,", "[place_order] order placed\n");
    expect_heard("-*,inl?ned", "[inlined] inlined\n");
    expect_heard("place", "");
    expect_heard("", "[place_order] order placed\n [inlined] inlined\n");
    expect_heard(NULL, "[place_order] order placed\n [inlined] inlined\n");
}

static void note_fields(const cairn_log_record *record, void *unused)
{
    (void)unused;
    EXPECT(strstr(record->file, "logger.c") && record->line > 0);
    note(record->function);
    note(record->message);
    note(record->stack ? cairn_trace_frame(record->stack, 0)->function : "-");
}

static void test_stack_level(void)
{
    cairn_set_log_sink(note_fields, NULL);
    cairn_set_log_stack_level(CAIRN_LEVEL_WARNING);
    my_warning("w");
    CAIRN_LOG_INFO("i");
    cairn_set_log_stack_level(CAIRN_LEVEL_OFF);
    EXPECT_EVENTS("test_stack_level w test_stack_level test_stack_level i -");
}

static void sink_that_logs(const cairn_log_record *record, void *unused)
{
    (void)unused;
    if (record->level == CAIRN_LEVEL_ERROR)
        CAIRN_THROW(io_error, "thrown");
    cairn_log("from the sink");
}

static void count_without_a_lock(const cairn_log_record *record, void *count)
{
    int before = *(int *)count;
    usleep(20);
    *(int *)count = before + (strlen(record->message) == 5000);
}

static void *chatter(void *letter)
{
    char text[5001] = "";
    memset(text, (int)(long)letter, sizeof text - 1);
    for (int i = 0; i < 100; i++)
        cairn_log("%s", text);
    return NULL;
}

static void run_chatter(void)
{
    pthread_t threads[4];
    for (long i = 0; i < 4; i++)
        EXPECT(pthread_create(&threads[i], NULL, chatter, (void *)('a' + i)) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

CAIRN_CATCHES static void test_sinks(void)
{
    cairn_set_log_sink(sink_that_logs, NULL);
    CAIRN_TRY {
        CAIRN_LOG_STACK(CAIRN_LEVEL_ERROR, "%5000s", "");
    }
    CAIRN_CATCH(io_error, e) {
        cairn_log("reaches the sink");
    }
    CAIRN_END;
    int count = 0;
    cairn_set_log_sink(count_without_a_lock, &count);
    run_chatter();
    EXPECT(count == 400);
    cairn_set_log_sink(NULL, NULL);
}

static inline __attribute__((always_inline)) void expect_callers_to_match_the_trace(void)
{
    cairn_trace *trace = cairn_trace_new(0);
    int count = (int)cairn_trace_count(trace);
    EXPECT_TEXT(cairn_caller(0)->function, __func__);
    for (int up = 1; up < count; up++)
        EXPECT(cairn_caller(up)->line == cairn_trace_frame(trace, (size_t)up)->line);
    EXPECT(count > 50 && !cairn_caller(count) && !cairn_caller(-1));
    cairn_trace_free(trace);
}

NOT_INLINED static void test_caller(int depth)
{
    if (depth)
        test_caller(depth - 1);
    else
        expect_callers_to_match_the_trace();
    CAIRN_KEEP_FRAME_();
}

NOT_INLINED static void with_stack(void)
{
    CAIRN_LOG_STACK(CAIRN_LEVEL_INFO, "here"); /* @stack */
}

int main(int argc, char **argv)
{
    if (argc > 1 && argv[1][0] == 't') {
        run_chatter();
        return 0;
    }
    place_order();
    inlined();
    my_warning("wrapped %d", 7);
    if (argc > 1)
        return 0;
    with_stack(); /* @with_stack */
    cairn_set_log_sink(note_text, "context");
    test_levels();
    test_text();
    test_filter();
    test_stack_level();
    test_sinks();
    test_caller(50);
    puts("passed");
}
