#include "dwarf/cfi.h"

/* DW_EH_PE_...: the low four bits give the size, the next three what the value is relative to. */
enum {
    ENCODING_WORD = 0x00,
    ENCODING_ULEB = 0x01,
    ENCODING_U16 = 0x02,
    ENCODING_U32 = 0x03,
    ENCODING_U64 = 0x04,
    ENCODING_SLEB = 0x09,
    ENCODING_S16 = 0x0a,
    ENCODING_S32 = 0x0b,
    ENCODING_S64 = 0x0c,
    ENCODING_SIZE_MASK = 0x0f,
    ENCODING_FROM_HERE = 0x10,
    ENCODING_FROM_SECTION = 0x30,
    ENCODING_BASE_MASK = 0x70,
    ENCODING_OMITTED = 0xff,
};

static uint64_t read_number(const cfi_section *section, cursor *in, uint8_t encoding)
{
    switch (encoding & ENCODING_SIZE_MASK) {
    case ENCODING_WORD:
        return cursor_word(in, section->word_size == 8);
    case ENCODING_ULEB:
        return cursor_uleb(in);
    case ENCODING_SLEB:
        return (uint64_t)cursor_sleb(in);
    case ENCODING_U16:
        return cursor_u16(in);
    case ENCODING_S16:
        return (uint64_t)(int16_t)cursor_u16(in);
    case ENCODING_U32:
        return cursor_u32(in);
    case ENCODING_S32:
        return (uint64_t)(int32_t)cursor_u32(in);
    case ENCODING_U64:
    case ENCODING_S64:
        return cursor_u64(in);
    default:
        cursor_fail(in);
        return 0;
    }
}

uint64_t cfi_read_address(const cfi_section *section, cursor *in, uint8_t encoding)
{
    uint64_t base = 0;
    if ((encoding & ENCODING_BASE_MASK) == ENCODING_FROM_HERE)
        base = section->address + cursor_offset(in);
    else if (encoding & ENCODING_BASE_MASK)
        cursor_fail(in);
    uint64_t address = base + read_number(section, in, encoding);
    return section->word_size == 8 ? address : (uint32_t)address;
}

typedef struct record {
    cursor body;
    bool is_common;
    uint64_t common_offset;
} record;

static record read_record(const cfi_section *section, uint64_t offset)
{
    cursor in = cursor_at(section->content, offset);
    uint64_t size = cursor_u32(&in);
    bool is_64_bit = size == UINT32_MAX;
    cursor body = cursor_take(&in, is_64_bit ? cursor_u64(&in) : size);
    uint64_t id_offset = cursor_offset(&body);
    uint64_t id = cursor_word(&body, is_64_bit && section->is_debug_frame);
    if (section->is_debug_frame)
        return (record){body, id == (is_64_bit ? UINT64_MAX : UINT32_MAX), id};
    return (record){body, id == 0, id_offset - id};
}

uint64_t cfi_next_offset(const cfi_section *section, uint64_t offset)
{
    cursor body = read_record(section, offset).body;
    return body.failed ? 0 : cursor_offset(&body) + cursor_left(&body);
}

/* What the common part says about the data that each function's entry adds. */
typedef struct augmentation {
    bool has_data;
    uint8_t cleanups_encoding;
} augmentation;

static bool read_augmentation(const cfi_section *section, const char *letters, cursor data,
                              cfi_entry *entry, augmentation *extra)
{
    for (; *letters; letters++) {
        if (*letters == 'R')
            entry->address_encoding = cursor_u8(&data);
        else if (*letters == 'L')
            extra->cleanups_encoding = cursor_u8(&data);
        else if (*letters == 'P')
            read_number(section, &data, cursor_u8(&data));
        else if (*letters == 'S')
            entry->is_signal_frame = true;
        else if (*letters != 'B' && *letters != 'G') /* AArch64's second key and tagged stack */
            break; /* the size of an unknown letter's data is unknown too */
    }
    return !data.failed;
}

static bool read_common(const cfi_section *section, uint64_t offset, cfi_entry *entry,
                        augmentation *extra)
{
    record common = read_record(section, offset);
    cursor *in = &common.body;
    uint8_t version = cursor_u8(in);
    const char *letters = cursor_string(in);
    if (!common.is_common || (version != 1 && version != 3 && version != 4))
        return false;
    if (version == 4 && (cursor_u8(in) != section->word_size || cursor_u8(in) != 0))
        return false;
    entry->code_alignment = cursor_uleb(in);
    entry->data_alignment = cursor_sleb(in);
    entry->return_register = version == 1 ? cursor_u8(in) : cursor_uleb(in);
    extra->has_data = letters[0] == 'z';
    cursor data = cursor_take(in, extra->has_data ? cursor_uleb(in) : 0);
    entry->initial_instructions = *in;
    return (extra->has_data || strspn(letters, "SBG") == strlen(letters)) &&
           read_augmentation(section, letters + extra->has_data, data, entry, extra);
}

bool cfi_read_entry(const cfi_section *section, uint64_t offset, cfi_entry *entry)
{
    *entry = (cfi_entry){.address_encoding = ENCODING_WORD};
    augmentation extra = {.cleanups_encoding = ENCODING_OMITTED};
    record function = read_record(section, offset);
    cursor *in = &function.body;
    if (in->failed || function.is_common ||
        !read_common(section, function.common_offset, entry, &extra))
        return false;
    entry->start = cfi_read_address(section, in, entry->address_encoding);
    entry->end = entry->start + read_number(section, in, entry->address_encoding);
    cursor data = cursor_take(in, extra.has_data ? cursor_uleb(in) : 0);
    cursor peek = data;
    if (extra.cleanups_encoding != ENCODING_OMITTED &&
        read_number(section, &peek, extra.cleanups_encoding) != 0)
        entry->call_site_table = cfi_read_address(section, &data, extra.cleanups_encoding);
    entry->instructions = *in;
    return !in->failed;
}

/* The layout is the one that libgcc's unwind-c.c and every C++ runtime read. */
cfi_landing cfi_find_landing(const cfi_section *table, const cfi_entry *entry, uint64_t address)
{
    cursor in = cursor_at(table->content, 0);
    uint8_t encoding = cursor_u8(&in);
    uint64_t first_pad =
        encoding == ENCODING_OMITTED ? entry->start : cfi_read_address(table, &in, encoding);
    if (cursor_u8(&in) != ENCODING_OMITTED)
        cursor_uleb(&in); /* where the types of the catch clauses are */
    encoding = cursor_u8(&in);
    for (cursor sites = cursor_take(&in, cursor_uleb(&in)); cursor_left(&sites);) {
        uint64_t start = entry->start + read_number(table, &sites, encoding);
        uint64_t size = read_number(table, &sites, encoding);
        uint64_t pad = read_number(table, &sites, encoding);
        uint64_t action = cursor_uleb(&sites);
        if (address - start < size && !sites.failed)
            return (cfi_landing){!pad || !action, pad ? first_pad + pad : 0};
    }
    /* C goes on from a call that is not listed, but C++ terminates. */
    return (cfi_landing){0};
}

static uint64_t index_field(const cfi_section *header, cursor table, uint64_t field)
{
    cursor_skip(&table, field * sizeof(int32_t));
    return header->address + (uint64_t)(int32_t)cursor_u32(&table);
}

bool cfi_search_header(const cfi_section *header, uint64_t address, uint64_t *entry_address)
{
    cursor in = cursor_at(header->content, 0);
    uint8_t version = cursor_u8(&in);
    uint8_t pointer_encoding = cursor_u8(&in);
    uint8_t count_encoding = cursor_u8(&in);
    uint8_t table_encoding = cursor_u8(&in);
    read_number(header, &in, pointer_encoding);
    uint64_t count = read_number(header, &in, count_encoding);
    /* The only table that linkers write, and that libgcc searches: pairs of 32-bit offsets. */
    if (in.failed || version != 1 || table_encoding != (ENCODING_FROM_SECTION | ENCODING_S32) ||
        count > cursor_left(&in) / (2 * sizeof(int32_t)))
        return false;
    uint64_t first = 0;
    for (uint64_t left = count; left > 1; left -= left / 2)
        first += index_field(header, in, 2 * (first + left / 2)) <= address ? left / 2 : 0;
    bool is_found = count && index_field(header, in, 2 * first) <= address;
    *entry_address = is_found ? index_field(header, in, 2 * first + 1) : 0;
    return true;
}
