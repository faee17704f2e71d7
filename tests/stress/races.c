/* races FILE: threads that trace, throw, log and set up crash reports at once, from the first call
 * on. It and the library are built with ThreadSanitizer. FILE is a library with a `subject`. */
#include <cairn.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { WAVES = 4, THREAD_COUNT = 6, ROUNDS = 60 };

#define EXPECT(condition)                                                   \
    do {                                                                    \
        if (!(condition)) {                                                 \
            fprintf(stderr, "line %d: not so: %s\n", __LINE__, #condition); \
            _exit(EXIT_FAILURE);                                            \
        }                                                                   \
    } while (0)

CAIRN_ERROR_TYPE(test_error, cairn_any_error);

static void (*subject)(void (*action)(void));
static pthread_barrier_t start;
static int nowhere;
static cairn_trace *shared_trace;
static cairn_error *shared_error;
static _Atomic(cairn_error *) passed_on;
static unsigned long logged; /* a sink is called by one thread at a time */

/* ThreadSanitizer does not see mremap, and would take pages that it gave up for the old ones. */
void *__wrap_mremap(void *old, size_t old_size, size_t size, int flags);
void *__wrap_mremap(void *old, size_t old_size, size_t size, int flags)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(pages != MAP_FAILED && flags == MREMAP_MAYMOVE && size > old_size);
    memcpy(pages, old, old_size);
    munmap(old, old_size);
    return pages;
}

static void expect_text(char *text, const char *part)
{
    EXPECT(text && strstr(text, part));
    free(text);
}

static void trace(void)
{
    cairn_trace *own = cairn_trace_new(0);
    expect_text(cairn_trace_string(own, NULL), "innermost");
    cairn_trace_free(own);
    expect_text(cairn_trace_string(shared_trace, NULL), "innermost");
    cairn_print_stack(nowhere);
    EXPECT(strstr(cairn_caller(1)->function, "innermost"));
}

static void fail(void)
{
    CAIRN_GUARD;
    CAIRN_THROW_FROM(cairn_error_keep(shared_error), test_error, "from %d", gettid());
}

CAIRN_CATCHES static void throw_and_pass_on(void)
{
    CAIRN_TRY {
        subject(fail);
    }
    CAIRN_CATCH(test_error, error) {
        cairn_error *others = atomic_exchange(&passed_on, cairn_error_keep(error));
        if (others)
            expect_text(cairn_error_string(others, NULL), "the cause");
        cairn_error_free(others);
    }
    CAIRN_END;
    expect_text(cairn_error_string(shared_error, NULL), "the cause");
}

static void count_message(const cairn_log_record *record, void *count)
{
    EXPECT(strstr(record->text, "message"));
    ++*(unsigned long *)count;
}

static void log_messages(void)
{
    (cairn_log)("a message");
    CAIRN_LOG_STACK(CAIRN_LEVEL_ERROR, "a message with its stack");
}

static void change_settings(void)
{
    static atomic_uint changes;
    bool is_odd = changes++ % 2;
    cairn_set_style(is_odd ? CAIRN_STYLE_AUTO : CAIRN_STYLE_JSON);
    cairn_set_debug_path(is_odd ? "." : NULL);
    cairn_set_log_sink(count_message, &logged);
    EXPECT(cairn_set_log_filter(is_odd ? "log_*" : NULL) == 0);
    cairn_set_log_location(is_odd);
    cairn_set_log_level(is_odd ? CAIRN_LEVEL_DEBUG : CAIRN_LEVEL_INFO);
    cairn_set_recursion_limit(is_odd ? 500 : 1000);
    cairn_set_trace_provider(is_odd ? &cairn_default_provider : NULL);
    cairn_set_uncaught_handler(NULL, NULL);
}

static void *run_thread(void *first)
{
    static void (*const actions[])(void) = {trace, throw_and_pass_on, log_messages,
                                            change_settings};
    pthread_barrier_wait(&start);
    cairn_report_uncaught(shared_error);
    EXPECT(cairn_crash_thread_init() == 0);
    for (size_t round = 0; round < ROUNDS; round++)
        subject(actions[((size_t)first + round) % (sizeof actions / sizeof *actions)]);
    return NULL;
}

static void make_shared_objects(void)
{
    shared_trace = cairn_trace_new(0);
    shared_error = CAIRN_ERROR(test_error, "the cause");
}

/* Later waves take over what the ended threads have left. */
static void run_wave(void)
{
    pthread_t threads[THREAD_COUNT];
    subject(make_shared_objects);
    for (size_t i = 0; i < THREAD_COUNT; i++)
        EXPECT(pthread_create(&threads[i], NULL, run_thread, (void *)i) == 0);
    pthread_barrier_wait(&start);
    EXPECT(cairn_crash_install(&(cairn_crash_options){.dump_signal = SIGUSR1}) == 0);
    EXPECT(cairn_set_report_file("reports") == 0);
    for (size_t i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], NULL);
    cairn_trace_free(shared_trace);
    cairn_error_free(shared_error);
}

int main(int argc, char **argv)
{
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    EXPECT(library && (subject = dlsym(library, "subject")));
    nowhere = open("/dev/null", O_WRONLY);
    pthread_barrier_init(&start, NULL, THREAD_COUNT + 1);
    cairn_set_log_sink(count_message, &logged);
    for (int wave = 0; wave < WAVES; wave++)
        run_wave();
    cairn_error_free(passed_on);
    printf("%lu messages\n", logged);
    return EXIT_SUCCESS;
}
