/* Huge, cyclic, deep and wild data. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

struct node {
    int number;
    struct node *next;
};

/* 16 million members, in one byte. */
#define WIDER(outer, inner)           \
    typedef union {                   \
        inner a, b, c, d, e, f, g, h; \
    } outer
typedef unsigned char level0;
WIDER(level1, level0);
WIDER(level2, level1);
WIDER(level3, level2);
WIDER(level4, level3);
WIDER(level5, level4);
WIDER(level6, level5);
WIDER(level7, level6);
WIDER(level8, level7);

enum { PAGE = 4096, GIGABYTE = 1 << 30 };

static void *map(size_t size)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
                0);
}

// shows: crash unset = @(<unknown length>|<unreadable>|{*})
static void crash(int length)
{
    *(volatile int *)NULL = length;
    int unset[length][length];
    (void)unset;
}

// shows: main cycle = {number = 1, next = 0x+([0-9a-f])}
// shows: main head = 0x* -> {number = 1, next = 0x+([0-9a-f])}
// shows: main itself = 0x* -> 0x+([0-9a-f])
// shows: main null = NULL
// shows: main wild = 0x10 <unreadable>
// shows: main wild_text = 0x20 <unreadable>
// shows: main wild_code = 0x30 <unreadable>
// shows: main unended = 0x* "eee"<unreadable>
// shows: main straddling = 0x* -> {number = 1701143909, next = <unreadable>}
// shows: main longest = 0x* "+(l)"
// shows: main too_long = 0x* "+(l)"...
// shows: main hostile = 0x* "\\033\[2J\\n\\377\\342\\200\\256é</script>"
// shows: main stale = "hi\\000"...
// shows: main zeros = {0 <repeats 100000 times>}
// shows: main counting = {0, 1, 2, *, 198, 199...}
// shows: main huge = 0x* -> {{0 <repeats 16384 times>} <repeats *...}
// shows: main wide = {a = {a = *...}
// shows: main deep = {{{{{{{{{{{{{{{{{{{{{...}}}}}}}}}}}}}}}}}}}}}
// shows: main odd = 2
// type: main cycle = struct node
// type: main wild_text = const char * const
// type: main wild_code = char *(*)(int, ...)
// type: main huge = int (*)[16384][16384]
// type: main handlers = void (* volatile [2])(void)
// type: main wide = level8
int main(void)
{
    setrlimit(RLIMIT_AS, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
    struct node cycle = {1, &cycle}, *head = &cycle, *null = NULL, *wild = (struct node *)0x10;
    void **itself = (void **)&itself;
    const char *const wild_text = (char *)0x20;
    char *(*wild_code)(int, ...) = (char *(*)(int, ...))0x30;
    char *unended = memset(map(2 * PAGE), 'e', PAGE);
    struct node *straddling = (struct node *)(unended + PAGE - sizeof(void *));
    unended += PAGE - 3;
    static char letters[202];
    char *too_long = memset(letters, 'l', 201), *longest = too_long + 1;
    const char *hostile = "\033[2J\n\377\342\200\256é</script>";
    char stale[16] = "hi\0secret";
    int zeros[100000] = {0}, counting[1000];
    for (int i = 0; i < 1000; i++)
        counting[i] = i;
    int(*huge)[1 << 14][1 << 14] = map(GIGABYTE);
    level8 wide;
    memset(&wide, 0, sizeof wide);
    int deep[1][1][1][1][1][1][1][1][1][1][1][1][1][1][1][1][1][1][1][1][1][1] = {0};
    _Bool odd;
    memset(&odd, 2, 1);
    void (*volatile handlers[2])(void) = {abort};
    munmap(unended + 3, PAGE);
    crash(3);
    return 0;
}
