#include "unwind/arch/aarch64.h"
#include "unwind/arch/x86.h"

const machine *machine_for(uint16_t elf_machine, bool is_64_bit)
{
    static const machine *const all[] = {&x86_64_machine, &i386_machine, &aarch64_machine};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i]->elf_machine == elf_machine && is_64_bit == (all[i]->word_size == 8))
            return all[i];
    return NULL;
}
