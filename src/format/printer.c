#include "format/printer.h"

#include "base/startup.h"
#include "format/escape.h"

#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Atomic cairn_style chosen_style;

void cairn_set_style(cairn_style style)
{
    chosen_style = style;
}

/* strcasecmp would consult the locale. `word` is in lower case. */
static bool is_word(const char *text, const char *word)
{
    static const char blanks[] = " \t\r\n";
    for (text += strspn(text, blanks); *word; text++, word++)
        if (*text != *word && *text != *word - 'a' + 'A')
            return false;
    return !text[strspn(text, blanks)];
}

/* In any letter case, with blanks around it. CAIRN_STYLE_AUTO if there is no such style. */
static cairn_style style_named(const char *name)
{
    static const char names[][8] = {
        [CAIRN_STYLE_DEFAULT] = "default", [CAIRN_STYLE_PYTHON] = "python",
        [CAIRN_STYLE_DOTNET] = "dotnet",   [CAIRN_STYLE_JCL] = "jcl",
        [CAIRN_STYLE_JSON] = "json",
    };
    for (cairn_style style = CAIRN_STYLE_DEFAULT; name && style <= CAIRN_STYLE_JSON; style++)
        if (is_word(name, names[style]))
            return style;
    return CAIRN_STYLE_AUTO;
}

static bool wants_colour(void)
{
    const char *no_colour = setting("NO_COLOR"), *terminal = setting("TERM");
    return !(no_colour && *no_colour) && !(terminal && is_word(terminal, "dumb"));
}

static bool is_style(cairn_style style)
{
    return style >= CAIRN_STYLE_DEFAULT && style <= CAIRN_STYLE_JSON;
}

cairn_style style_in_force(void)
{
    cairn_style style = chosen_style;
    if (!is_style(style))
        style = style_named(setting("CAIRN_STYLE"));
    return is_style(style) ? style : CAIRN_STYLE_DEFAULT;
}

void copy_sized_struct(void *ours, size_t our_size, const void *theirs)
{
    memset(ours, 0, our_size);
    if (theirs) {
        size_t size = *(const size_t *)theirs;
        memcpy(ours, theirs, size && size < our_size ? size : our_size);
    }
}

void printer_init(printer *to, writer *out, int fd, const cairn_format *format)
{
    *to = (printer){.out = out};
    cairn_format *own = &to->format;
    copy_sized_struct(own, sizeof *own, format);
    if (!is_style(own->style))
        own->style = own->format_frame ? CAIRN_STYLE_DEFAULT : style_in_force();
    if (own->order == CAIRN_ORDER_AUTO)
        own->order =
            own->style == CAIRN_STYLE_PYTHON ? CAIRN_OUTERMOST_FIRST : CAIRN_INNERMOST_FIRST;
    if (fd < 0 || own->style == CAIRN_STYLE_JSON || own->format_frame || !isatty(fd))
        return;
    to->shows_source = true;
    to->has_colour = wants_colour();
    /* The C library's getcwd may allocate. */
    if (syscall(SYS_getcwd, to->folder, sizeof to->folder) < 0)
        to->folder[0] = '\0';
}

void print_colour(const printer *to, colour shade)
{
    static const char codes[][5] = {
        [PLAIN] = "0",        [FAINT] = "2",           [FUNCTION_COLOUR] = "1",
        [FILE_COLOUR] = "36", [ALARM_COLOUR] = "1;31",
    };
    if (to->has_colour)
        write_format(to->out, "\033[%sm", codes[shade]);
}

void print_coloured(const printer *to, colour shade, const char *text)
{
    print_colour(to, shade);
    write_escaped(to->out, text);
    print_colour(to, PLAIN);
}
