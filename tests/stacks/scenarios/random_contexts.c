/* Walks from random registers over a stack of random words, between unreadable pages. The words
 * are what misleads an unwinder best: code addresses, and pointers into and around that stack. */
// levels: -O2
// sanitize: yes
// flags(cross): -DWALKS=4000
// once: ^[0-9]+000 walks ended$
#include "scenario.h"

#include <sys/mman.h>
#include <ucontext.h>

#if defined __aarch64__
#define REGISTERS(context) (&(context).uc_mcontext.regs[0])
enum { REGISTER_COUNT = 33, SP = 31, PC = 32 };
#else
#define REGISTERS(context) (context).uc_mcontext.gregs
#if defined __i386__
enum { REGISTER_COUNT = NGREG, SP = REG_ESP, PC = REG_EIP };
#else
enum { REGISTER_COUNT = NGREG, SP = REG_RSP, PC = REG_RIP };
#endif
#endif

static void set_register(ucontext_t *context, size_t number, uintptr_t value)
{
    memcpy((char *)REGISTERS(*context) + number * sizeof value, &value, sizeof value);
}

enum { PAGE = 4096, CAPACITY = 4096 };

#ifndef WALKS
#define WALKS 20000
#endif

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
        for (size_t i = 0; i < REGISTER_COUNT; i++)
            set_register(&context, i, random_word());
        CHECK(cairn_backtrace_context(&context, addresses, CAPACITY) < CAPACITY);
    }

    /* Memory that was readable during the last walk need not be so now. */
    CHECK(munmap(stack, PAGE) == 0);
    context = (ucontext_t){0};
    set_register(&context, PC, (uintptr_t)random_word);
    set_register(&context, SP, (uintptr_t)stack);
    CHECK(cairn_backtrace_context(&context, addresses, CAPACITY) == 1);
    printf("%d walks ended\n", WALKS);
    return 0;
}
