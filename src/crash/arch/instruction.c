#include "crash/arch/arch.h"

enum { LONGEST_INSTRUCTION = 15 };

fault_action action_of_instruction(space *process, uint64_t pc)
{
    uint8_t code[LONGEST_INSTRUCTION];
    size_t size = 0;
    while (size < sizeof code && process->read(process, pc + size, code + size, 1))
        size++;
    if (process->machine->elf_machine != EM_AARCH64)
        return x86_action((bytes){code, size}, process->machine->elf_machine == EM_X86_64);
    uint32_t instruction;
    memcpy(&instruction, code, sizeof instruction);
    return size < sizeof instruction ? ACTION_UNKNOWN : aarch64_action(instruction);
}
