/* libdw's functions, and the attributes of its entries. It is loaded on first need, because linking
 * it would make every command map five more libraries at its start. */
#pragma once

#include "base/bytes.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#define LIBDW_FUNCTIONS(X) \
    X(attr)                \
    X(attr_integrate)      \
    X(begin_elf)           \
    X(child)               \
    X(diecu)               \
    X(diename)             \
    X(end)                 \
    X(entrypc)             \
    X(formaddr)            \
    X(formblock)           \
    X(formflag)            \
    X(formref_die)         \
    X(formsdata)           \
    X(formstring)          \
    X(formudata)           \
    X(getlocation)         \
    X(getlocation_addr)    \
    X(getlocation_attr)    \
    X(getlocation_die)     \
    X(getsrclines)         \
    X(haspc)               \
    X(lineaddr)            \
    X(lineendsequence)     \
    X(offdie)              \
    X(onesrcline)          \
    X(ranges)              \
    X(setalt)              \
    X(siblingof)           \
    X(tag)

#define LIBDW_MEMBER(name) __typeof__(dwarf_##name) *(name);

/* `dw.child` is dwarf_child, and so on. */
extern struct libdw {
    LIBDW_FUNCTIONS(LIBDW_MEMBER)
    __typeof__(elf_memory) *elf_memory;
    __typeof__(elf_end) *elf_end;
} dw;

/* If it fails, it says why, once. */
bool libdw_load(void);

/* Blocks and inlined calls that are nested deeper than this are passed over. */
enum { MAX_BLOCK_DEPTH = 1000 };

#define FOR_EACH_CHILD(name, parent)                                                             \
    for (Dwarf_Die name, *name##_next = dw.child(parent, &(name)) ? NULL : &(name); name##_next; \
         name##_next = dw.siblingof(&(name), &(name)) ? NULL : &(name))

/* These also look in the entry's abstract origin and declaration. */
bool die_has(Dwarf_Die *die, unsigned attr);
bool die_flag(Dwarf_Die *die, unsigned attr);
uint64_t die_number(Dwarf_Die *die, unsigned attr, uint64_t otherwise);
bool die_reference(Dwarf_Die *die, unsigned attr, Dwarf_Die *result);

/* Only the forms that say they are signed are extended. False if it is no constant. */
bool attribute_number(Dwarf_Attribute *attr, uint64_t *number);
bool attribute_is_signed(const Dwarf_Attribute *attr);
/* An expression or a block, as opposed to a list of them. */
bool attribute_is_block(const Dwarf_Attribute *attr);

/* The compiler of the entry's unit, with its options; "" if unknown. */
const char *die_producer(Dwarf_Die *die);

/* The entry that all inlined and specialised copies of this one share, which may be itself. */
Dwarf_Die die_origin(Dwarf_Die *die);
