#include "space/loaded_object.h"

#include "space/self_memory.h"

bool read_object(uintptr_t header_address, loaded_object *out)
{
    ElfW(Ehdr) header;
    if (!self_read(header_address, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    uintptr_t start = UINTPTR_MAX, end = 0, code = UINTPTR_MAX, dynamic = 0, frame_index = 0;
    for (size_t i = 0; i < header.e_phnum; i++) {
        ElfW(Phdr) segment;
        if (!self_read(header_address + header.e_phoff + i * sizeof segment, &segment,
                       sizeof segment))
            return false;
        if (segment.p_type == PT_LOAD) {
            start = end ? start : segment.p_vaddr - segment.p_offset;
            end = segment.p_vaddr + segment.p_memsz;
        }
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X && segment.p_vaddr < code)
            code = segment.p_vaddr;
        dynamic = segment.p_type == PT_DYNAMIC ? segment.p_vaddr : dynamic;
        frame_index = segment.p_type == PT_GNU_EH_FRAME ? segment.p_vaddr : frame_index;
    }
    out->bias = header_address - start;
    out->code = out->bias + code;
    out->dynamic_section = dynamic ? out->bias + dynamic : 0;
    out->found.dlfo_map_start = (void *)header_address;
    out->found.dlfo_map_end = (void *)(out->bias + end);
    out->found.dlfo_eh_frame = frame_index ? (void *)(out->bias + frame_index) : NULL;
    return end != 0;
}
