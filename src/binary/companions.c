#include "binary/companions.h"

#include "base/once.h"
#include "base/writer.h"
#include "binary/lookout.h"
#include "binary/search.h"
#include "dwarf/split.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* With its last slash; 0 if the path has none. */
static int folder_length(const char *path)
{
    return (int)(base_name(path) - path);
}

static int read_descriptor_path(int fd, void *path)
{
    char storage[32];
    writer link = writer_to_memory(storage, sizeof storage);
    write_format(&link, "/proc/self/fd/%d", fd);
    return readlink(writer_text(&link), path, PATH_MAX - 1) > 0 ? 0 : errno;
}

/* realpath(3) may allocate. Gives `path` itself if it cannot be resolved. */
static const char *real_path(binary *program, const char *path)
{
    char *real = arena_alloc(&program->memory, PATH_MAX);
    return real && with_file(path, O_PATH, read_descriptor_path, real) == 0 ? real : path;
}

static const char *own_real_path(binary *program)
{
    return ONCE(&program->real_path, real_path(program, program->own->path));
}

static const char *text_of(binary *program, const char *first, const char *second,
                           const char *third)
{
    char storage[256];
    writer out = writer_to_memory(storage, sizeof storage);
    write_format(&out, "%s%s%s", first, second, third);
    const char *text = arena_string(&program->memory, writer_text(&out));
    writer_deinit(&out);
    return text ?: "";
}

static binary_part *use(binary_part *part)
{
    if (part)
        add_finding(part->owner, FINDING_USED, part->path, "using %s", part->path);
    return part;
}

/* The places that gdb tries, and the top of each of the user's folders. */
static void follow_debug_link(lookout *search, const char *path, const char *name)
{
    int length = folder_length(path);
    look_at(search, "%.*s%s", length, path, name);
    look_at(search, "%.*s.debug/%s", length, path, name);
    const char *folders = debug_path();
    for (bytes folder; next_folder(&folders, &folder);) {
        if (!search->build_id.size)
            look_at(search, "%.*s/%s", (int)folder.size, folder.data, name);
        if (path[0] == '/')
            look_at(search, "%.*s%.*s%s", (int)folder.size, folder.data, length, path, name);
    }
    if (path[0] == '/')
        look_at(search, SYSTEM_DEBUG_FOLDER "%.*s%s", length, path, name);
}

static void look_beside(lookout *search)
{
    const binary_part *own = search->program->own;
    debug_link link = elf_debug_link(&own->elf);
    search->crc = link.crc;
    search->has_crc = link.name != NULL;
    const char *real = own_real_path(search->program);
    if (search->has_crc) {
        follow_debug_link(search, real, link.name);
        if (strcmp(real, own->path) != 0)
            follow_debug_link(search, own->path, link.name);
    } else if (search->build_id.size && strchr(real, '/')) {
        look_at(search, "%s.debug", real);
    }
    search->has_crc = false;
}

binary_part *find_debug_file(binary *program)
{
    lookout search = {
        .program = program,
        .owner = text_of(program, base_name(program->own->path), "'s", ""),
        .build_id = program->build_id,
        .best_worth = worth_of(&program->own->elf),
    };
    /* A file that `strip --strip-debug` left with a few symbols may have a fuller copy. */
    if (search.best_worth > WORTH_HEADERS)
        search.best_worth = WORTH_HEADERS;
    look_in_build_id_folders(&search);
    if (!lookout_is_done(&search))
        look_beside(&search);
    look_everywhere_else(&search);
    return use(search.best);
}

static supplement_link supplement_link_of(const elf_file *elf)
{
    Elf64_Shdr section = elf_section_named(elf, ".gnu_debugaltlink");
    if (!section.sh_size)
        return read_debug_sup(elf);
    cursor in = cursor_at(elf_section_content(elf, &section), 0);
    supplement_link link = {.path = cursor_string(&in)};
    link.id = cursor_bytes(&in, cursor_left(&in));
    return link;
}

static binary_part *find_supplement(binary_part *part)
{
    binary *program = part->owner;
    supplement_link link = supplement_link_of(&part->elf);
    if (!link.id.size || link.is_the_supplement)
        return NULL;
    lookout search = {
        .program = program,
        .owner = text_of(program, "the one that ", base_name(part->path), " needs"),
        .build_id = link.id,
    };
    const char *real = real_path(program, part->path), *folders = debug_path();
    look_at(&search, "%.*s%s", link.path[0] == '/' ? 0 : folder_length(real), real, link.path);
    look_in_build_id_folders(&search);
    look_at(&search, "%.*s%s", folder_length(real), real, base_name(link.path));
    for (bytes folder; next_folder(&folders, &folder);)
        look_at(&search, "%.*s/%s", (int)folder.size, folder.data, base_name(link.path));
    look_everywhere_else(&search);
    if (!search.best)
        add_finding(program, FINDING_DAMAGED, part->path,
                    "%s: some names are in %s, which dwz made and which was not found", part->path,
                    link.path);
    return use(search.best);
}

static binary_part *open_split_file(binary *program, const char *path)
{
    mapped_file file;
    elf_file elf;
    if (!open_candidate(program, path, &file, &elf))
        return NULL;
    binary_part *part = part_new(program, path, file, file.content);
    if (!part)
        mapped_file_deinit(&file);
    return part;
}

/* Tries `name` beside the binary, beside its debug file, and in each of the user's folders, until
 * `accept` takes a file. */
static void *look_for_split_file(binary_part *part, const char *name,
                                 void *(*accept)(binary_part *file, void *context), void *context)
{
    binary *program = part->owner;
    const char *neighbours[] = {own_real_path(program), program->own->path, part->path};
    const char *folders = debug_path();
    void *found = NULL;
    for (size_t step = 0; !found; step++) {
        bytes folder;
        bool is_neighbour = step < COUNT_OF(neighbours);
        if (is_neighbour && step && strcmp(neighbours[step], neighbours[step - 1]) == 0)
            continue;
        if (is_neighbour)
            folder =
                (bytes){(const uint8_t *)neighbours[step], (size_t)folder_length(neighbours[step])};
        else if (!next_folder(&folders, &folder))
            break;
        char storage[256];
        writer path = writer_to_memory(storage, sizeof storage);
        write_format(&path, "%.*s%s%s", (int)folder.size, folder.data, is_neighbour ? "" : "/",
                     name);
        binary_part *file = open_split_file(program, writer_text(&path) ?: "");
        writer_deinit(&path);
        found = file ? accept(file, context) : NULL;
    }
    return found;
}

static void *accept_unit(binary_part *file, void *skeleton)
{
    debug_unit *unit = split_unit_in(&file->debug, skeleton);
    if (unit)
        use(file);
    else
        add_finding(file->owner, FINDING_IGNORED, file->path,
                    "ignoring %s: it is from another build, with no unit %016llx", file->path,
                    (unsigned long long)((debug_unit *)skeleton)->split_id);
    return unit;
}

static void *accept_package(binary_part *file, void *skeleton)
{
    /* A package need not hold every unit, so it is kept for the others. */
    accept_unit(file, skeleton);
    return file;
}

static binary_part *find_package(binary_part *part, debug_unit *skeleton)
{
    const char *name = text_of(part->owner, base_name(own_real_path(part->owner)), ".dwp", "");
    return look_for_split_file(part, name, accept_package, skeleton);
}

static debug_unit *find_split_unit(debug_unit *skeleton)
{
    binary_part *part = (binary_part *)skeleton->info;
    binary *program = part->owner;
    binary_part *package = ONCE(&program->package, find_package(part, skeleton) ?: &no_part);
    debug_unit *unit = package != &no_part ? split_unit_in(&package->debug, skeleton) : NULL;
    if (unit)
        return unit;
    const char *name = skeleton->split_name;
    bool is_relative = name[0] != '/' && skeleton->folder;
    binary_part *file = open_split_file(
        program, is_relative ? text_of(program, skeleton->folder, "/", name) : name);
    unit = file ? accept_unit(file, skeleton) : NULL;
    if (!unit && name[0] != '/' && name != base_name(name))
        unit = look_for_split_file(part, name, accept_unit, skeleton);
    return unit ?: look_for_split_file(part, base_name(name), accept_unit, skeleton);
}

static bytes section_of(debug_info *info, debug_section which, uint64_t needed)
{
    return part_section((binary_part *)info, which, needed);
}

static debug_info *supplement_of(debug_info *info)
{
    binary_part *part = (binary_part *)info;
    binary_part *supplement = ONCE(&part->supplement, find_supplement(part) ?: &no_part);
    return supplement != &no_part ? &supplement->debug : NULL;
}

static void record_damage(debug_info *info, debug_section which, uint64_t offset,
                          const char *problem)
{
    binary_part *part = (binary_part *)info;
    add_finding(part->owner, FINDING_DAMAGED, part->path, "%s: %s at offset 0x%llx: %s", part->path,
                part_section_name(part, which), (unsigned long long)offset, problem);
}

const debug_host part_host = {section_of, supplement_of, find_split_unit, record_damage};
