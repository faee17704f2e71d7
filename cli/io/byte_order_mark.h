/* What some editors put before UTF-8 text. */
#pragma once

#include "base/bytes.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* 0 if the text does not begin with one. */
static inline size_t byte_order_mark_size(const char *text)
{
    return has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
}
