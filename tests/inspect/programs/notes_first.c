/* notes_first <CORE >CORE: puts the notes of gdb's 64-bit core before its memory, as the kernel
 * does.
 */
#include <elf.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

int main(void)
{
    struct stat file;
    if (fstat(0, &file) != 0)
        return 1;
    char *core = mmap(NULL, (size_t)file.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, 0, 0);
    Elf64_Ehdr *header = (Elf64_Ehdr *)core;
    Elf64_Phdr *segments = (Elf64_Phdr *)(core + header->e_phoff);
    if (segments[0].p_type != PT_NOTE)
        return 1;
    size_t headers_size = header->e_phoff + header->e_phnum * sizeof *segments;
    size_t notes_offset = segments[0].p_offset, notes_size = segments[0].p_filesz;
    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    segments[0].p_offset = headers_size;
    for (size_t i = 1; i < header->e_phnum; i++)
        segments[i].p_offset += notes_size;
    fwrite(core, 1, headers_size, stdout);
    fwrite(core + notes_offset, 1, notes_size, stdout);
    fwrite(core + headers_size, 1, notes_offset - headers_size, stdout);
    return fflush(stdout) != 0;
}
