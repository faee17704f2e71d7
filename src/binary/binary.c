#include "binary/binary.h"

#include "base/arena.h"
#include "elf/elf.h"

struct binary {
    arena memory;
    const char *path;
    mapped_file file;
    elf_file elf;
};

binary *binary_new(const binary_source *source)
{
    binary *program = pages_alloc(sizeof *program);
    if (!program)
        return NULL;
    program->path = arena_string(&program->memory, source->path);
    program->file = source->file;
    elf_file_init(&program->elf, source->image.size ? source->image : source->file.content);
    return program;
}

void binary_free(binary *program)
{
    if (!program)
        return;
    mapped_file_deinit(&program->file);
    arena_deinit(&program->memory);
    pages_free(program, sizeof *program);
}

bool binary_is_intact(const binary *program)
{
    return !program->path || !mapped_file_was_overwritten(&program->file, program->path);
}

binary_section binary_frame_section(binary *program, frame_section which)
{
    static const char *const names[] = {".eh_frame_hdr", ".eh_frame", ".debug_frame"};
    Elf64_Shdr section = elf_section_named(&program->elf, names[which]);
    if (section.sh_flags & SHF_COMPRESSED)
        return (binary_section){0};
    return (binary_section){elf_section_content(&program->elf, &section), section.sh_addr};
}
