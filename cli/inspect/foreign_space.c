#include "inspect/foreign_space.h"

#include "base/sort.h"
#include "binary/search.h"
#include "elf/elf.h"

#include <cairn/trace.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    CODE_REACH = 8, /* a module's code is among its first few mappings */
    MAX_NOTES_SIZE = 64 * 1024,
    MAX_COPIED_SIZE = 256 * 1024 * 1024,
};

void add_note(foreign_space *foreign, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    LIST_ADD(foreign->notes, allocated(size < 0 ? NULL : text));
}

void add_debug_root(const char *root)
{
    char *folder = new_string("%s" SYSTEM_DEBUG_FOLDER, root);
    char *all = new_string("%s%s%s", debug_path(), *debug_path() ? ":" : "", folder);
    if (access(folder, F_OK) == 0)
        cairn_set_debug_path(all);
    free(all);
    free(folder);
}

region *region_at(foreign_space *foreign, uint64_t address)
{
    size_t below =
        count_up_to_key(foreign->regions.items, foreign->regions.count, sizeof(region), address);
    region *found = below ? &foreign->regions.items[below - 1] : NULL;
    return found && address < found->line.end ? found : NULL;
}

static bool read_pages(space *process, uint64_t address, void *out, size_t size)
{
    foreign_space *foreign = (foreign_space *)process;
    for (uint8_t *next = out; size;) {
        size_t offset = address % PAGE_BYTES;
        size_t part = size < PAGE_BYTES - offset ? size : PAGE_BYTES - offset;
        const uint8_t *page = foreign->page_at(foreign, address - offset);
        if (!page)
            return false;
        memcpy(next, page + offset, part);
        next += part, address += part, size -= part;
    }
    return true;
}

/* Empty unless all of it can be read. */
static bytes copy_memory(foreign_space *foreign, uint64_t address, uint64_t size, size_t limit)
{
    uint8_t *copy = size && size <= limit ? arena_alloc(&foreign->memory, (size_t)size) : NULL;
    bool is_read = copy && read_pages(&foreign->space, address, copy, (size_t)size);
    return is_read ? (bytes){copy, (size_t)size} : (bytes){0};
}

static bool is_vdso(const mapping *line)
{
    return strcmp(line->path, "[vdso]") == 0;
}

static elf_file headers_of(const foreign_module *loaded)
{
    elf_file elf;
    elf_file_init(&elf, loaded->image);
    return elf;
}

/* It has its program's build ID, but none of its code. */
static bool is_debug_file(const elf_file *elf)
{
    for (size_t i = 0; i < elf->section_count; i++) {
        Elf64_Shdr section = elf_section(elf, i);
        if (section.sh_flags & SHF_EXECINSTR)
            return section.sh_type == SHT_NOBITS;
    }
    return false;
}

static bool is_same_build(const foreign_module *loaded, const mapped_file *file,
                          const elf_file *elf, uint64_t inode)
{
    if (loaded->base.build_id.size)
        return bytes_equal(elf_build_id(elf), loaded->base.build_id);
    size_t size = file->content.size < PAGE_BYTES ? file->content.size : PAGE_BYTES;
    return (!inode || inode == file->version.inode) &&
           memcmp(file->content.data, loaded->image.data, size) == 0;
}

bool module_try_file(foreign_module *loaded, const char *path, uint64_t inode)
{
    mapped_file file;
    if (loaded->source.file.content.size || mapped_file_init(&file, path) != 0)
        return false;
    elf_file elf;
    bool is_same = !elf_file_init(&elf, file.content) && is_same_build(loaded, &file, &elf, inode);
    loaded->saw_other_build |= !is_same && strcmp(path, loaded->base.path) == 0;
    if (!is_same || is_debug_file(&elf)) {
        mapped_file_deinit(&file);
        return false;
    }
    loaded->source.path = allocated(arena_string(loaded->base.space->memory, path));
    loaded->source.file = file;
    return true;
}

static bool try_debug_path_file(const char *path, void *loaded)
{
    return module_try_file(loaded, path, 0);
}

bool module_lacks_file(const module *loaded)
{
    const binary_source *source = &((const foreign_module *)loaded)->source;
    return !source->file.content.size && !source->image.size;
}

/* With the tables at hand, no step of a walk has to ask whether the file is still intact. Without a
 * file, a live process still has them. */
static void find_tables(foreign_space *foreign, foreign_module *loaded)
{
    elf_file elf = headers_of(loaded);
    module *base = &loaded->base;
    bytes file = loaded->source.image.size ? loaded->source.image : loaded->source.file.content;
    for (size_t i = 0; base->loaded_header && i < elf.segment_count; i++) {
        Elf64_Phdr segment = elf_segment(&elf, i);
        if (segment.p_type != PT_LOAD || base->loaded_header - segment.p_vaddr >= segment.p_filesz)
            continue;
        bytes content = file.size ? bytes_slice(file, segment.p_offset, segment.p_filesz)
                                  : copy_memory(foreign, base->bias + segment.p_vaddr,
                                                segment.p_filesz, MAX_COPIED_SIZE);
        base->loaded_tables = (binary_section){content, segment.p_vaddr};
    }
}

static void open_module(foreign_module *loaded)
{
    if (loaded->is_opened)
        return;
    loaded->is_opened = true;
    foreign_space *foreign = (foreign_space *)loaded->base.space;
    loaded->source = (binary_source){.path = loaded->base.path, .build_id = loaded->base.build_id};
    if (is_vdso(&loaded->first))
        loaded->source.image = loaded->image;
    else
        foreign->find_file(foreign, loaded);
    if (module_lacks_file(&loaded->base) && loaded->base.build_id.size)
        visit_debug_path(loaded->base.build_id, try_debug_path_file, loaded);
    if (module_lacks_file(&loaded->base))
        add_note(foreign, "%s %s: put the build that ran in a folder named with --debug-path",
                 loaded->base.path,
                 loaded->saw_other_build ? "is now another build, and is not used" : "is missing");
    find_tables(foreign, loaded);
    loaded->base.binary = allocated(binary_new(&loaded->source));
}

static module *module_at(space *process, uint64_t address)
{
    const region *mapped = region_at((foreign_space *)process, address);
    if (!mapped || !mapped->module)
        return NULL;
    open_module(mapped->module);
    return &mapped->module->base;
}

static binary *open_binary(space *process, module *wanted)
{
    (void)process;
    foreign_module *loaded = (foreign_module *)wanted;
    if (loaded->is_opened) /* so its file has been overwritten since */
        return binary_new(&(binary_source){.path = wanted->path, .build_id = wanted->build_id});
    open_module(loaded);
    return atomic_exchange(&wanted->binary, NULL);
}

const uint8_t *page_from_file(const region *mapped, uint64_t address)
{
    foreign_module *loaded = mapped->module;
    if (!loaded)
        return NULL;
    open_module(loaded);
    elf_file elf = headers_of(loaded);
    bytes file = loaded->source.image.size ? loaded->source.image : loaded->source.file.content;
    for (size_t i = 0; i < elf.segment_count; i++) {
        Elf64_Phdr segment = elf_segment(&elf, i);
        uint64_t before = segment.p_offset % PAGE_BYTES;
        uint64_t distance = address - (loaded->base.bias + segment.p_vaddr - before);
        /* A mapped file is readable to the end of its last page. */
        if (segment.p_type == PT_LOAD && !(segment.p_flags & PF_W) && distance % PAGE_BYTES == 0 &&
            distance < before + segment.p_filesz)
            return bytes_slice(file, segment.p_offset - before + distance, 1).data;
    }
    return NULL;
}

static bool may_start_module(const foreign_space *foreign, size_t index)
{
    const region *first = &foreign->regions.items[index];
    if (first->module || first->line.file_offset || first->line.start % PAGE_BYTES ||
        (first->line.path[0] != '/' && !is_vdso(&first->line)))
        return false;
    /* Reading a mapped data file could wait for a disk or a network. */
    for (size_t i = 0; i < CODE_REACH && index + i < foreign->regions.count; i++)
        if (first[i].line.is_executable &&
            (!*first[i].line.path || strcmp(first[i].line.path, first->line.path) == 0))
            return true;
    return false;
}

/* As opposed to a file that was mapped to be read. Code that a program has moved to huge pages is
 * anonymous. */
static bool is_loaded(foreign_space *foreign, const foreign_module *loaded,
                      const Elf64_Phdr *segment)
{
    uint64_t address = loaded->base.bias + segment->p_vaddr;
    const region *mapped = region_at(foreign, address);
    if (!mapped || (segment->p_flags & PF_X && !mapped->line.is_executable))
        return false;
    const mapping *line = &mapped->line;
    return !*line->path || (strcmp(line->path, loaded->first.path) == 0 &&
                            line->file_offset + (address - line->start) == segment->p_offset);
}

static bool read_segments(foreign_space *foreign, foreign_module *loaded)
{
    elf_file elf = headers_of(loaded);
    module *base = &loaded->base;
    for (size_t i = 0; i < elf.segment_count; i++) {
        Elf64_Phdr segment = elf_segment(&elf, i);
        if (segment.p_type == PT_LOAD && !base->end)
            base->bias = loaded->first.start - (segment.p_vaddr - segment.p_offset);
        if (segment.p_type == PT_LOAD && segment.p_filesz && !is_loaded(foreign, loaded, &segment))
            return false;
        module_add_segment(base, &segment);
    }
    base->entry = elf.entry ? base->bias + elf.entry : 0;
    for (size_t i = 0; base->end && i < elf.segment_count; i++) {
        Elf64_Phdr segment = elf_segment(&elf, i);
        if (segment.p_type == PT_GNU_EH_FRAME)
            base->loaded_header = segment.p_vaddr;
        if (segment.p_type == PT_NOTE && !base->build_id.size)
            base->build_id = elf_find_note(copy_memory(foreign, base->bias + segment.p_vaddr,
                                                       segment.p_filesz, MAX_NOTES_SIZE),
                                           segment.p_align, ELF_NOTE_GNU, NT_GNU_BUILD_ID);
    }
    return base->code_end != 0;
}

static foreign_module *new_module(foreign_space *foreign, const mapping *line)
{
    foreign_module loaded = {.base.space = &foreign->space, .first = *line};
    uint64_t size = is_vdso(line) ? line->end - line->start : PAGE_BYTES;
    loaded.image = copy_memory(foreign, line->start, size, MAX_COPIED_SIZE);
    if (!read_segments(foreign, &loaded))
        return NULL;
    loaded.base.path = loaded.first.path = allocated(arena_string(&foreign->memory, line->path));
    return allocated(arena_copy(&foreign->memory, &loaded, sizeof loaded));
}

static foreign_module *known_module(const foreign_space *foreign, const mapping *line)
{
    for (size_t i = 0; i < foreign->all_modules.count; i++) {
        foreign_module *known = (foreign_module *)foreign->all_modules.items[i];
        if (known->first.start == line->start && known->first.inode == line->inode &&
            strcmp(known->first.path, line->path) == 0)
            return known;
    }
    return NULL;
}

void find_modules(foreign_space *foreign)
{
    foreign->modules.count = 0;
    size_t known_count = foreign->all_modules.count;
    region *regions = foreign->regions.items;
    for (size_t i = 0; i < foreign->regions.count; i++) {
        if (!may_start_module(foreign, i))
            continue;
        foreign_module *loaded = known_count ? known_module(foreign, &regions[i].line) : NULL;
        if (!loaded && (loaded = new_module(foreign, &regions[i].line)))
            LIST_ADD(foreign->all_modules, &loaded->base);
        if (!loaded)
            continue;
        LIST_ADD(foreign->modules, &loaded->base);
        for (size_t j = i; j < foreign->regions.count && regions[j].line.start < loaded->base.end;
             j++)
            if (!*regions[j].line.path || strcmp(regions[j].line.path, loaded->base.path) == 0)
                regions[j].module = loaded;
    }
}

void foreign_space_init(foreign_space *foreign)
{
    *foreign = (foreign_space){.space = {.memory = &foreign->memory,
                                         .read = read_pages,
                                         .module_at = module_at,
                                         .open_binary = open_binary}};
}

void foreign_space_deinit(foreign_space *foreign)
{
    for (size_t i = 0; i < foreign->all_modules.count; i++)
        binary_free(foreign->all_modules.items[i]->binary);
    for (size_t i = 0; i < foreign->notes.count; i++)
        free((char *)foreign->notes.items[i]);
    free(foreign->notes.items);
    free(foreign->all_modules.items);
    free(foreign->modules.items);
    free(foreign->regions.items);
    arena_deinit(&foreign->memory);
}
