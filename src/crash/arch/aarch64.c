#include "crash/arch/arch.h"

/* The first that matches counts. From the Arm Architecture Reference Manual, chapter C4. */
static const struct {
    uint32_t mask, value;
    fault_action action;
} patterns[] = {
    {0xffe0001f, 0xd4200000, ACTION_TRAP},    /* brk */
    {0xffffff9f, 0xd503239f, ACTION_RETURN},  /* autiasp and the like, which check a signature */
    {0xfffff000, 0xd65f0000, ACTION_RETURN},  /* ret, retaa, retab */
    {0xfedff000, 0xd61f0000, ACTION_JUMP},    /* br, blr, and their authenticating forms */
    {0xffffffe0, 0xd50b7420, ACTION_WRITE},   /* dc zva */
    {0xfe000000, 0xe4000000, ACTION_WRITE},   /* SVE stores */
    {0x9e000000, 0x84000000, ACTION_READ},    /* SVE loads */
    {0x3fa07c00, 0x08a07c00, ACTION_WRITE},   /* cas */
    {0xbfa07c00, 0x08207c00, ACTION_WRITE},   /* casp */
    {0x3f20fc00, 0x3820c000, ACTION_READ},    /* ldapr */
    {0x3f200c00, 0x38200000, ACTION_WRITE},   /* swp, ldadd and the like */
    {0xff200400, 0xf8200400, ACTION_READ},    /* ldraa, ldrab */
    {0x3b000000, 0x18000000, ACTION_READ},    /* ldr of a literal */
    {0x3b200c00, 0x19000400, ACTION_UNKNOWN}, /* cpy, set */
    {0xff200000, 0xd9200000, ACTION_UNKNOWN}, /* memory tags */
    {0x1e800000, 0x18800000, ACTION_READ},    /* loads that extend the sign */
    {0x0a400000, 0x08400000, ACTION_READ},    /* all other loads */
    {0x0a400000, 0x08000000, ACTION_WRITE},   /* all other stores */
};

fault_action aarch64_action(uint32_t instruction)
{
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if ((instruction & patterns[i].mask) == patterns[i].value)
            return patterns[i].action;
    return ACTION_UNKNOWN;
}
