/* The assertions and error types of the scenarios, for C and C++. */
#ifndef EXPECT_H
#define EXPECT_H

#include <cairn.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

CAIRN_ERROR_TYPE(io_error, cairn_any_error);
CAIRN_ERROR_TYPE(parse_error, cairn_any_error);
CAIRN_ERROR_TYPE(number_error, parse_error);

#define NOT_INLINED __attribute__((noinline))

#define EXPECT(condition) expect_true(condition, #condition, __LINE__)
#define EXPECT_TEXT(actual, expected) expect_text(actual, expected, __LINE__)
/* What was noted since the last time. */
#define EXPECT_EVENTS(expected) (EXPECT_TEXT(events, expected), events[0] = '\0')
/* The functions of a trace, between spaces. */
#define EXPECT_NAMES(trace, expected) (note_names(trace), EXPECT_EVENTS(expected))

static __thread char events[1024];

static inline void expect_true(bool condition, const char *text, int line)
{
    if (!condition) {
        fprintf(stderr, "line %d: not true: %s\n", line, text);
        _Exit(1);
    }
}

static inline void expect_text(const char *actual, const char *expected, int line)
{
    if (!actual || strcmp(actual, expected) != 0) {
        fprintf(stderr, "line %d: '%s' is not '%s'\n", line, actual ? actual : "NULL", expected);
        _Exit(1);
    }
}

static inline void note(const char *event)
{
    size_t size = strlen(events);
    snprintf(events + size, sizeof events - size, size ? " %s" : "%s", event);
}

static inline void note_cleanup(const char *const *event)
{
    note(*event);
}

static inline void note_names(cairn_trace *trace)
{
    for (size_t i = 0; i < cairn_trace_count(trace); i++)
        note(cairn_trace_frame(trace, i)->function ? cairn_trace_frame(trace, i)->function : "?");
}

static inline void note_messages(cairn_error *error)
{
    for (; error; error = cairn_error_cause(error))
        note(cairn_error_message(error));
}

#endif
