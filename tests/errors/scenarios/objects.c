/* What an error holds, and how long. */
// sanitize: yes
// output: ^passed$
#include "expect.h"

#include <pthread.h>

static void test_types(void)
{
    cairn_error *error = CAIRN_ERROR(number_error, "%s at %d%%", "bad digit", 7);
    EXPECT_TEXT(cairn_error_name(error), "number_error");
    EXPECT_TEXT(cairn_error_message(error), "bad digit at 7%");
    EXPECT(cairn_error_is(error, number_error) && cairn_error_is(error, parse_error));
    EXPECT(cairn_error_is(error, cairn_any_error) && !cairn_error_is(error, io_error));
    EXPECT(!cairn_error_errno(error) && !cairn_error_cause(error));
    static const cairn_error_type twin = {"number_error", parse_error};
    static const cairn_error_type namesake = {"number_error", io_error};
    EXPECT(cairn_error_is(error, &twin) && !cairn_error_is(error, &namesake));
    cairn_error_free(error);
}

static void test_null(void)
{
    EXPECT(!cairn_error_name(NULL) && !cairn_error_message(NULL) && !cairn_error_errno(NULL));
    EXPECT(!cairn_error_cause(NULL) && !cairn_error_trace(NULL) && !cairn_error_stack(NULL));
    EXPECT(!cairn_error_is(NULL, cairn_any_error) && !cairn_error_keep(NULL));
    cairn_error_free(NULL);
}

static void test_message_sizes(void)
{
    static const int sizes[] = {1, 254, 255, 256, 257, 2048, 1000000};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        cairn_error *error = CAIRN_ERROR(io_error, "%*d", sizes[i], 7);
        EXPECT_TEXT(cairn_error_message(error) + sizes[i] - 1, "7");
        cairn_error_free(error);
    }
}

static const char *change_errno(void)
{
    errno = EPERM;
    return "file";
}

CAIRN_CATCHES static void test_errno(void)
{
    CAIRN_TRY {
        errno = ENOENT;
        CAIRN_THROW_ERRNO(io_error, "cannot open %s", change_errno());
    }
    CAIRN_CATCH(io_error, e) {
        EXPECT(cairn_error_errno(e) == ENOENT && errno == EPERM);
        free(cairn_error_string(e, NULL));
    }
    CAIRN_END;
    EXPECT(errno == EPERM);
    cairn_error *error = CAIRN_ERROR_ERRNO(io_error, "%m");
    EXPECT(cairn_error_errno(error) == EPERM);
    EXPECT_TEXT(cairn_error_message(error), strerror(EPERM));
    cairn_error_free(error);
}

CAIRN_CATCHES static void test_named_causes(void)
{
    cairn_error *kept = NULL;
    CAIRN_TRY {
        CAIRN_THROW_FROM(CAIRN_ERROR_FROM(CAIRN_ERROR(io_error, "a"), io_error, "b"), io_error,
                         "c");
    }
    CAIRN_CATCH(io_error, e) {
        kept = CAIRN_ERROR_FROM(e, parse_error, "d");
    }
    CAIRN_END;
    note_messages(kept);
    EXPECT_EVENTS("d c b a");
    CAIRN_TRY {
        CAIRN_THROW_AGAIN(kept);
    }
    CAIRN_CATCH(parse_error, e) {
        note_messages(e);
    }
    CAIRN_END;
    EXPECT_EVENTS("d c b a");
}

static void *release_long_chain(void *length)
{
    cairn_error *error = NULL;
    for (long i = 0; i < (long)length; i++)
        error = CAIRN_ERROR_FROM(error, io_error, "link");
    cairn_error_free(error);
    return NULL;
}

static void test_long_chain_on_small_stack(void)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, (size_t)128 * 1024);
    pthread_t thread;
    EXPECT(pthread_create(&thread, &small, release_long_chain, (void *)20000) == 0);
    pthread_join(thread, NULL);
}

NOT_INLINED static void fail(void)
{
    CAIRN_THROW(parse_error, "kept");
}

CAIRN_CATCHES static void *throw_elsewhere(void *error)
{
    CAIRN_TRY {
        CAIRN_CHECK(error);
    }
    CAIRN_CATCH(parse_error, e) {
        EXPECT_NAMES(cairn_error_trace(e), "fail keep_and_rethrow throw_elsewhere");
        EXPECT_TEXT(cairn_trace_frame(cairn_error_stack(e), 2)->function, "test_keeping");
        return cairn_error_keep(e);
    }
    CAIRN_END;
    return NULL;
}

static cairn_trace *early_trace;

CAIRN_CATCHES static void keep_and_rethrow(cairn_error **kept)
{
    CAIRN_TRY {
        fail();
    }
    CAIRN_CATCH(parse_error, e) {
        *kept = cairn_error_keep(e);
        early_trace = cairn_error_trace(e);
        CAIRN_RETHROW;
    }
    CAIRN_END;
}

CAIRN_CATCHES static void test_keeping(void)
{
    cairn_error *kept = NULL;
    CAIRN_TRY {
        keep_and_rethrow(&kept);
    }
    CAIRN_CATCH(parse_error, e) {
        EXPECT_NAMES(cairn_error_trace(e), "fail keep_and_rethrow test_keeping");
        EXPECT_NAMES(early_trace, "fail keep_and_rethrow");
        EXPECT(cairn_error_trace(e) == cairn_error_trace(e));
        cairn_trace_free(cairn_error_trace(e)); /* borrowed, so this does nothing */
    }
    CAIRN_END;
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        EXPECT(pthread_create(&threads[i], NULL, throw_elsewhere, cairn_error_keep(kept)) == 0);
    EXPECT_NAMES(cairn_error_trace(kept), "fail keep_and_rethrow");
    cairn_error_free(kept);
    for (int i = 0; i < 4; i++) {
        void *returned;
        pthread_join(threads[i], &returned);
        EXPECT_TEXT(cairn_error_message(returned), "kept");
        cairn_error_free(returned);
    }
}

CAIRN_CATCHES static cairn_error *pass_from_catch(void)
{
    CAIRN_TRY {
        fail();
    }
    CAIRN_CATCH(parse_error, e) {
        CAIRN_PASS(e);
    }
    CAIRN_END;
    return NULL;
}

int main(void)
{
    test_types();
    test_null();
    test_message_sizes();
    test_errno();
    test_named_causes();
    test_long_chain_on_small_stack();
    test_keeping();
    cairn_error *passed = pass_from_catch();
    EXPECT_NAMES(cairn_error_trace(passed), "fail pass_from_catch pass_from_catch");
    cairn_error_free(passed);
    puts("passed");
}
