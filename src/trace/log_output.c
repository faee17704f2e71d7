#include "trace/log_output.h"

#include <cairn/error.h>

#include <fnmatch.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Both change under the lock, so a reader that sees one set takes the lock and looks again. */
static _Atomic(char *) filter; /* patterns, each terminated, then an empty one */
static _Atomic(cairn_log_sink *) sink;
static void *sink_context;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int lock_depth; /* a sink may log, or change the settings */

/* The thread that held it may not exist in the child. */
static void reset_lock(void)
{
    if (!lock_depth)
        pthread_mutex_init(&lock, NULL);
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, reset_lock);
}

/* Returns what give_lock needs. A cancelled holder would never give it back. */
static int take_lock(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (lock_depth++ == 0)
        pthread_mutex_lock(&lock);
    return cancel_state;
}

static void give_lock(int cancel_state)
{
    if (--lock_depth == 0)
        pthread_mutex_unlock(&lock);
    pthread_setcancelstate(cancel_state, NULL);
}

static char *split_patterns(const char *text)
{
    static const char separators[] = ", \t\r\n";
    char *patterns = calloc(strlen(text) + 2, 1), *end = patterns;
    while (patterns && *(text += strspn(text, separators))) {
        size_t size = strcspn(text, separators);
        memcpy(end, text, size);
        end += size + 1;
        text += size;
    }
    return patterns;
}

int cairn_set_log_filter(const char *patterns)
{
    int saved_errno = errno;
    char *split = patterns ? split_patterns(patterns) : NULL;
    if (split || !patterns) {
        CAIRN_DEFER(give_lock, take_lock());
        free(atomic_exchange(&filter, split));
    }
    errno = saved_errno;
    return split || !patterns ? 0 : ENOMEM;
}

bool log_filter_passes(const char *function)
{
    if (!filter)
        return true;
    CAIRN_DEFER(give_lock, take_lock());
    bool has_match = false, is_picked = false, only_silences = true;
    for (const char *pattern = filter; pattern && *pattern; pattern += strlen(pattern) + 1) {
        bool silences = *pattern == '-';
        only_silences &= silences;
        if (fnmatch(pattern + silences, function, 0) == 0) {
            has_match = true;
            is_picked = !silences;
        }
    }
    return has_match ? is_picked : only_silences;
}

void cairn_set_log_sink(cairn_log_sink *function, void *context)
{
    CAIRN_DEFER(give_lock, take_lock());
    sink = function;
    sink_context = context;
}

static bool deliver_to_sink(const cairn_log_record *record)
{
    CAIRN_DEFER(give_lock, take_lock());
    cairn_log_sink *function = sink;
    if (function)
        function(record, sink_context);
    return function != NULL;
}

/* One call of stdio's holds the stream's lock, and keeps our lines in order with the program's. */
void log_deliver(const cairn_log_record *record)
{
    if (!sink || lock_depth || !deliver_to_sink(record))
        fputs(record->text, stderr);
}
