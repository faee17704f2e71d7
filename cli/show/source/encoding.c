#include "show/source/encoding.h"

#include "io/message.h"

#include <errno.h>
#include <sys/param.h>

iconv_t open_encoding(const char *name)
{
    iconv_t encoding = iconv_open("UTF-8", name ?: "UTF-8");
    if ((intptr_t)encoding == -1)
        fail_usage("unknown encoding '%s': `iconv -l` lists the names", name);
    return encoding;
}

conversion convert_text(iconv_t encoding, bytes text, writer *out)
{
    char *next = (char *)text.data;
    size_t left = text.size, first_invalid = SIZE_MAX;
    for (int error = 0; left && error != EINVAL;) {
        char chunk[4096], *end = chunk;
        size_t room = sizeof chunk;
        error = iconv(encoding, &next, &left, &end, &room) == (size_t)-1 ? errno : 0;
        write_bytes(out, chunk, (size_t)(end - chunk));
        if (error == EILSEQ) {
            first_invalid = MIN(first_invalid, text.size - left);
            write_string(out, "\uFFFD");
            next++, left--;
        }
    }
    return (conversion){text.size - left, first_invalid};
}
