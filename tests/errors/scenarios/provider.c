/* An application's own traces. */
// sanitize: yes
// output: ^passed$
#include "expect.h"

static void *capture(void *name)
{
    note("capture");
    return strdup(name);
}

static char *to_string(void *trace, const cairn_format *format, void *name)
{
    EXPECT(format->style != CAIRN_STYLE_AUTO);
    EXPECT_TEXT(trace, name);
    return strdup(trace);
}

static void release(void *trace, void *name)
{
    EXPECT_TEXT(trace, name);
    note(name);
    free(trace);
}

static void choose(const char *name)
{
    cairn_trace_provider own = {sizeof own, capture, to_string, release, (void *)name};
    cairn_set_trace_provider(&own);
}

static void expect_string(cairn_error *error, cairn_style style, const char *part)
{
    char *text = cairn_error_string(error, &(cairn_format){.style = style});
    EXPECT_TEXT(strstr(text, part) ? part : text, part);
    free(text);
}

CAIRN_CATCHES static void test_release_by_maker(void)
{
    cairn_error *ours = CAIRN_ERROR(io_error, "a");
    choose("one");
    cairn_error *first = CAIRN_ERROR_FROM(ours, io_error, "b"), *kept = NULL;
    choose("two");
    CAIRN_TRY {
        CAIRN_THROW_FROM(first, parse_error, "c");
    }
    CAIRN_CATCH(parse_error, e) {
        kept = cairn_error_keep(e);
        cairn_set_trace_provider(NULL);
    }
    CAIRN_END;
    EXPECT_EVENTS("capture capture");
    EXPECT_TEXT(cairn_error_provided_trace(kept), "two");
    EXPECT(!cairn_error_trace(kept) && !cairn_error_stack(kept));
    expect_string(
        kept, CAIRN_STYLE_DEFAULT,
        "parse_error: c\ntwo\ncaused by io_error: b\none\ncaused by io_error: a\n#0 test_");
    expect_string(kept, CAIRN_STYLE_JSON, "\"provided_trace\": \"two\"");
    cairn_error_free(kept);
    EXPECT_EVENTS("two one");
}

static void test_supplied_providers(void)
{
    cairn_set_trace_provider(&cairn_null_provider);
    cairn_error *bare = CAIRN_ERROR(io_error, "bare");
    char *text = cairn_error_string(bare, NULL);
    EXPECT_TEXT(text, "io_error: bare\n");
    EXPECT(cairn_trace_count(cairn_error_trace(bare)) == 0);
    free(text);
    cairn_error_free(bare);

    cairn_set_trace_provider(&cairn_default_provider);
    cairn_error *usual = CAIRN_ERROR(io_error, "usual");
    EXPECT_NAMES(cairn_error_trace(usual), "test_supplied_providers");
    cairn_error_free(usual);
}

static void *capture_through_ours(void *context)
{
    cairn_error_free(CAIRN_ERROR(io_error, "does not ask the provider again"));
    note("wrapped");
    return cairn_default_provider.capture(context);
}

static void test_building_on_ours(void)
{
    cairn_trace_provider wrapper = cairn_default_provider;
    wrapper.capture = capture_through_ours;
    cairn_set_trace_provider(&wrapper);
    cairn_error *error = CAIRN_ERROR(io_error, "x");
    EXPECT_EVENTS("wrapped");
    expect_string(error, CAIRN_STYLE_DEFAULT, "io_error: x\n#0 test_building_on_ours at ");
    cairn_error_free(error);
}

static void *capture_and_throw(void *context)
{
    (void)context;
    CAIRN_THROW(parse_error, "from the provider");
}

CAIRN_CATCHES static void test_provider_that_throws(void)
{
    cairn_set_trace_provider(&(cairn_trace_provider){.capture = capture_and_throw});
    for (int i = 0; i < 2; i++) {
        CAIRN_TRY {
            CAIRN_THROW(io_error, "displaced");
        }
        CAIRN_CATCH(parse_error, e) {
            note_messages(e);
        }
        CAIRN_END;
        EXPECT_EVENTS("from the provider");
    }
}

int main(void)
{
    test_release_by_maker();
    test_supplied_providers();
    test_building_on_ours();
    test_provider_that_throws();
    puts("passed");
}
