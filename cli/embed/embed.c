#include "embed/embed.h"

#include "binary/findings.h"
#include "embed/block_writer.h"
#include "embed/rewrite.h"
#include "embed/table_writer.h"
#include "format/printer.h"
#include "io/message.h"
#include "io/output.h"
#include "symbols/survey.h"
#include "symbols/table.h"

#include <errno.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <sys/stat.h>

static binary *open_or_fail(const char *path)
{
    const char *problem;
    binary *opened = binary_open(path, &problem);
    if (!opened)
        fail("%s: %s", path, problem);
    return opened;
}

static uint32_t checksum(const elf_file *file)
{
    return libdeflate_crc32(0, file->content.data, file->content.size);
}

static void require_same_build(binary *program, binary *debug)
{
    const elf_file *own = binary_elf(program), *other = binary_elf(debug);
    debug_link link = elf_debug_link(own);
    if (binary_build_id(program).size) {
        if (!bytes_equal(binary_build_id(program), binary_build_id(debug)))
            fail("%s is not the debug file of %s: their build IDs differ", binary_path(debug),
                 binary_path(program));
    } else if (table_build_hash(own) != table_build_hash(other) &&
               !(link.name && link.crc == checksum(other))) {
        fail("cannot tell that %s belongs to %s, which has neither a build ID nor a debug link to "
             "it: link with -Wl,--build-id",
             binary_path(debug), binary_path(program));
    }
}

/* Returns whether the data is whole, and says what it lacks if not. */
static bool require_debug_data(binary *debug)
{
    debug_survey survey = survey_binary(debug);
    bool is_damaged = false;
    for (const finding *each = binary_findings(debug); each; each = finding_next(each)) {
        is_damaged |= each->kind == FINDING_DAMAGED;
        if (each->kind == FINDING_DAMAGED ||
            (each->kind == FINDING_IGNORED && !survey.units_with_lines))
            message("%s", each->text);
    }
    const char *path = binary_path(debug);
    if (!survey.units_with_lines)
        fail("%s has no debug data: compile it with -g, or name its debug file with --from", path);
    if (survey.missing_split_units)
        message("%s: the table lacks the inlined calls of %zu units, whose .dwo files (such as %s) "
                "were not found",
                path, survey.missing_split_units, survey.missing_split_name);
    if (survey.lacks_supplement)
        message("%s: the table lacks names, since the file that dwz made was not found", path);
    else if (is_damaged)
        message("%s: the table lacks what is damaged", path);
    return !survey.missing_split_units && !survey.lacks_supplement && !is_damaged;
}

/* Returns NULL if the data is in that very file already. */
static output_file *copy_debug_data(binary *debug, const char *copy, mode_t program_mode)
{
    file_version old = file_version_of(copy), source = file_version_of(binary_debug_path(debug));
    if (is_same_file(old, source))
        return NULL;
    mapped_file in_the_way;
    if (old.size && (mapped_file_init(&in_the_way, copy) != 0 ||
                     !bytes_equal(bytes_slice(in_the_way.content, 0, SELFMAG),
                                  (bytes){(const uint8_t *)ELFMAG, SELFMAG})))
        fail("%s is in the way, and is no debug file: move it", copy);
    /* It holds the whole program, so nobody may read it who cannot read that. */
    mode_t mask = umask(0);
    umask(mask | (~program_mode & (S_IRWXG | S_IRWXO)));
    output_file *file = output_file_open(copy);
    umask(mask);
    bytes content = binary_debug_elf(debug)->content;
    write_bytes(&file->out, (const char *)content.data, content.size);
    return file;
}

static buffer make_debug_link(const char *name, uint32_t crc)
{
    buffer link = {0};
    append_bytes(&link, name, strlen(name));
    append_bytes(&link, "\0\0\0", sizeof crc - link.size % sizeof crc);
    append_bytes(&link, &crc, sizeof crc);
    return link;
}

static void replace_file(const char *path, const elf_file *file, binary *debug, new_section *added,
                         const section_changes *changes)
{
    struct stat status;
    char *real = realpath(path, NULL);
    if (!real || stat(real, &status) != 0)
        fail("%s: %s", path, strerror(errno));
    char *saved_path = new_string("%s.debug", real);
    buffer link = {0};
    output_file *replacement = output_file_open(real), *saved = NULL;
    if (changes->strips) {
        saved = copy_debug_data(debug, saved_path, status.st_mode);
        link = make_debug_link(base_name(saved_path), checksum(binary_debug_elf(debug)));
        added[1].content = (bytes){link.data, link.size};
    }
    rewrite_elf(&replacement->out, file, changes);
    /* The debug data is safe before the program loses it, but is not saved for a lost cause. */
    if (saved && writer_flush(&replacement->out))
        output_file_commit(saved);
    output_file_commit(replacement);
    buffer_deinit(&link);
    free(saved_path);
    free(real);
}

void embed_table(const char *path, const embed_settings *settings)
{
    binary *program = open_or_fail(path);
    const elf_file *file = binary_elf(program);
    new_section added[] = {{TABLE_SECTION, SHT_NOTE, {0}}, {".gnu_debuglink", SHT_PROGBITS, {0}}};
    section_changes changes = {added, settings->strips ? 2 : 1, settings->strips};
    const char *obstacle = rewrite_obstacle(file, &changes);
    if (obstacle)
        fail("cannot embed in %s: %s", path, obstacle);
    binary *debug = settings->from ? open_or_fail(settings->from) : program;
    if (debug != program)
        require_same_build(program, debug);
    buffer note = binary_debug_info(debug) ? build_table_note(file, debug) : (buffer){0};
    if (!require_debug_data(debug) && binary_table(program))
        fail("keeping the table that %s has, which may be the only whole one", path);
    added[0].content = (bytes){note.data, note.size};
    replace_file(path, file, debug, added, &changes);
    buffer_deinit(&note);
    if (debug != program)
        binary_free(debug);
    binary_free(program);
}
