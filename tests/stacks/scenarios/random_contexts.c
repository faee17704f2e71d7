/* Walks from random registers over a stack of random words, between unreadable pages. The words
 * are what misleads an unwinder best: code addresses, and pointers into and around that stack. */
// levels: -O2
// sanitize: yes
// once: ^20000 walks ended$
#include "scenario.h"

#include <sys/mman.h>
#include <ucontext.h>

enum { PAGE = 4096, WALKS = 20000, CAPACITY = 4096 };

static uint32_t seed = 1;
static char *stack;

static uintptr_t random_word(void)
{
    uintptr_t number = next_random(&seed);
    switch (next_random(&seed) % 8) {
    case 0:
        return number * 0x9e3779b97f4a7c15;
    case 1:
        return (uintptr_t)random_word + number % 512;
    case 2:
    case 3:
        return (uintptr_t)qsort + number % 0x80000;
    case 4:
        return (uintptr_t)stack - 64 + number % (PAGE + 128);
    default:
        return (uintptr_t)stack + number % PAGE / sizeof number * sizeof number;
    }
}

int main(void)
{
    static void *addresses[CAPACITY];
    stack = (char *)mmap(NULL, (size_t)3 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    stack += PAGE;
    CHECK(mprotect(stack, PAGE, PROT_READ | PROT_WRITE) == 0);

    ucontext_t context = {0};
    for (int walk = 0; walk < WALKS; walk++) {
        for (size_t i = 0; i < PAGE / sizeof(uintptr_t); i++)
            ((uintptr_t *)stack)[i] = random_word();
        for (int i = 0; i < NGREG; i++)
            context.uc_mcontext.gregs[i] = (greg_t)random_word();
        CHECK(cairn_backtrace_context(&context, addresses, CAPACITY) < CAPACITY);
    }

    /* Memory that was readable during the last walk need not be so now. */
    CHECK(munmap(stack, PAGE) == 0);
    context.uc_mcontext.gregs[REG_RIP] = (greg_t)random_word;
    context.uc_mcontext.gregs[REG_RSP] = (greg_t)stack;
    CHECK(cairn_backtrace_context(&context, addresses, CAPACITY) == 1);
    printf("%d walks ended\n", WALKS);
    return 0;
}
