/* sleeper HOW: goes to sleep in some awkward way. */
#include "parked.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <ucontext.h>

static volatile int sink;
static pthread_mutex_t lock;
static const char *library;

static void rest(void)
{
    announce_when_parked();
    for (;;)
        pause(); /* @rest */
}

static void *work(void *nothing)
{
    rest(); /* @work */
    return nothing;
}

static void without_leader(void)
{
    start_thread_named("worker", work, NULL);
    pthread_exit(NULL);
}

static void descend(int depth)
{
    volatile unsigned char room[1000] = {0};
    if (depth)
        descend(depth - 1); /* @descend */
    else
        rest();
    sink = room[0];
}

static void deep(void)
{
    descend(2000); /* @deep */
}

static void on_signal(int number)
{
    rest(); /* @on_signal */
    sink = number;
}

static void on_signal_with_info(int number, siginfo_t *info, void *context)
{
    (void)info, (void)context;
    raise(number + 2); /* @on_signal_with_info */
}

static void in_handlers(void)
{
    sigaltstack(&(stack_t){.ss_sp = malloc(1 << 18), .ss_size = 1 << 18}, NULL);
    struct sigaction action = {.sa_sigaction = on_signal_with_info,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGUSR1, &action, NULL);
    signal(SIGUSR1 + 2, on_signal);
    raise(SIGUSR1); /* @in_handlers */
}

static void in_coroutine(void)
{
    static char stack[1 << 16];
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&context, rest, 0);
    setcontext(&context);
}

static int read_to_end(void *unused)
{
    char byte;
    return (int)read(STDIN_FILENO, &byte, 1) + (unused != NULL);
}

/* The parent of a vfork sleeps where no stop reaches it, here until the input ends. */
static void uninterruptible(void)
{
    static char stack[1 << 16];
    start_thread_named("worker", work, NULL);
    clone(read_to_end, stack + sizeof stack, CLONE_VM | CLONE_VFORK, NULL); /* @uninterruptible */
    exit(7);
}

static void against_itself(void)
{
    announce_when_parked();
    pthread_mutex_lock(&lock);
    pthread_mutex_lock(&lock);
}

static void *lock_and_leave(void *nothing)
{
    pthread_mutex_lock(&lock);
    return nothing;
}

static void abandoned(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, lock_and_leave, NULL);
    pthread_join(thread, NULL);
    against_itself();
}

static void in_library(void)
{
    void (*call)(void (*)(void)) = dlsym(dlopen(library, RTLD_NOW), "call_back");
    call(rest); /* @in_library */
}

/* As debuggers and crash reporters do. */
static void mapping_itself(void)
{
    int fd = open("/proc/self/exe", O_RDONLY);
    struct stat file;
    if (fstat(fd, &file) != 0 ||
        mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_PRIVATE, fd, 0) == MAP_FAILED)
        abort();
    rest();
}

static void undumpable(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    rest();
}

static void *doze(void *nothing)
{
    pause();
    return nothing;
}

static void *exec_again(void *nothing)
{
    usleep(500);
    execl("/proc/self/exe", "sleeper", "never", NULL);
    return nothing;
}

static void never(void)
{
    puts("ready");
    for (int i = 0; i < 8; i++)
        start_thread_named("dozing", doze, NULL);
    start_thread_named("execing", exec_again, NULL);
    pause();
}

#define WAY(name)   \
    {               \
#name, name \
    }

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*sleep)(void);
    } ways[] = {WAY(rest),         WAY(without_leader),  WAY(deep),           WAY(in_handlers),
                WAY(in_coroutine), WAY(uninterruptible), WAY(against_itself), WAY(abandoned),
                WAY(in_library),   WAY(mapping_itself),  WAY(undumpable),     WAY(never)};
    library = argv[argc - 1];
    for (size_t i = 0; argc > 1 && i < sizeof ways / sizeof *ways; i++)
        if (strcmp(argv[1], ways[i].name) == 0)
            ways[i].sleep(); /* @main */
    return EXIT_FAILURE;
}
