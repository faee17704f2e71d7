#include "values/types/type_name.h"

#include "base/writer.h"
#include "io/memory.h"

/* Damaged entries can double a name at each level. */
enum { MAX_NAME_PART = 8192 };

static const char *join(arena *memory, const char *first, const char *second, const char *third)
{
    char storage[256];
    writer out = writer_to_memory(storage, sizeof storage);
    write_format(&out, "%.*s%s%.*s", (int)strnlen(first, MAX_NAME_PART), first, second,
                 (int)strnlen(third, MAX_NAME_PART), third);
    return finish_text_in(memory, &out);
}

static const char *space_after(const char *text)
{
    size_t length = strlen(text);
    return length && text[length - 1] != '*' && text[length - 1] != '&' ? " " : "";
}

static void set_name(value_type *type, const char *before, const char *after, arena *memory)
{
    type->before = before;
    type->after = after;
    type->name =
        *after ? join(memory, before, *after == ')' ? "" : space_after(before), after) : before;
}

void name_plainly(value_type *type, const char *keyword, const char *name, arena *memory)
{
    type->ends_in_pointer = false;
    set_name(type, *keyword ? join(memory, keyword, " ", name) : name, "", memory);
}

void name_qualified(value_type *type, const value_type *base, const char *qualifier, arena *memory)
{
    const char *before = base->before;
    /* gcc qualifies both an array and its elements. */
    bool is_repeated = base->after[0] == '[' && strstr(before, qualifier);
    if (!is_repeated)
        before = base->ends_in_pointer ? join(memory, before, " ", qualifier)
                                       : join(memory, qualifier, " ", before);
    type->ends_in_pointer = base->ends_in_pointer;
    set_name(type, before, base->after, memory);
}

void name_pointer(value_type *type, const value_type *target, const char *sign, arena *memory)
{
    const char *before = target->before, *after = target->after;
    if (*after && *after != ')') {
        sign = join(memory, "(", sign, "");
        after = join(memory, ")", after, "");
    }
    type->ends_in_pointer = true;
    set_name(type, join(memory, before, space_after(before), sign), after, memory);
}

void name_with_suffix(value_type *type, const value_type *base, const char *suffix, arena *memory)
{
    type->ends_in_pointer = base->ends_in_pointer;
    set_name(type, base->before, join(memory, suffix, base->after, ""), memory);
}
