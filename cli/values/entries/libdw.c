#include "values/entries/libdw.h"

#include "io/message.h"

#include <dlfcn.h>

enum { MAX_ORIGINS = 16 };

struct libdw dw;

static bool find_functions(void *library)
{
#define FIND(name) (dw.name = dlsym(library, "dwarf_" #name)) &&
    return LIBDW_FUNCTIONS(FIND)(dw.elf_memory = dlsym(library, "elf_memory")) &&
           (dw.elf_end = dlsym(library, "elf_end"));
#undef FIND
}

bool libdw_load(void)
{
    if (dw.elf_end)
        return true;
    void *library = dlopen("libdw.so.1", RTLD_LAZY);
    if (library && find_functions(library))
        return true;
    message_once("values and tail calls need libdw (on Debian, libdw1): %s", dlerror());
    return false;
}

bool die_has(Dwarf_Die *die, unsigned attr)
{
    Dwarf_Attribute found;
    return dw.attr_integrate(die, attr, &found) != NULL;
}

bool die_flag(Dwarf_Die *die, unsigned attr)
{
    Dwarf_Attribute found;
    bool flag;
    return dw.formflag(dw.attr_integrate(die, attr, &found), &flag) == 0 && flag;
}

uint64_t die_number(Dwarf_Die *die, unsigned attr, uint64_t otherwise)
{
    Dwarf_Attribute found;
    uint64_t number;
    return dw.attr_integrate(die, attr, &found) && attribute_number(&found, &number) ? number
                                                                                     : otherwise;
}

bool die_reference(Dwarf_Die *die, unsigned attr, Dwarf_Die *result)
{
    Dwarf_Attribute found;
    return dw.attr_integrate(die, attr, &found) && dw.formref_die(&found, result);
}

bool attribute_is_signed(const Dwarf_Attribute *attr)
{
    return attr->form == DW_FORM_sdata || attr->form == DW_FORM_implicit_const;
}

bool attribute_is_block(const Dwarf_Attribute *attr)
{
    Dwarf_Attribute copy = *attr;
    Dwarf_Block block;
    return dw.formblock(&copy, &block) == 0;
}

bool attribute_number(Dwarf_Attribute *attr, uint64_t *number)
{
    return attribute_is_signed(attr) ? dw.formsdata(attr, (Dwarf_Sword *)number) == 0
                                     : dw.formudata(attr, number) == 0;
}

const char *die_producer(Dwarf_Die *die)
{
    Dwarf_Die unit;
    Dwarf_Attribute attr;
    return dw.formstring(dw.attr(dw.diecu(die, &unit, NULL, NULL), DW_AT_producer, &attr)) ?: "";
}

Dwarf_Die die_origin(Dwarf_Die *die)
{
    Dwarf_Die origin = *die, next;
    Dwarf_Attribute link;
    for (int step = 0; step < MAX_ORIGINS && dw.attr(&origin, DW_AT_abstract_origin, &link) &&
                       dw.formref_die(&link, &next);
         step++)
        origin = next;
    return origin;
}
