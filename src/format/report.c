#include "format/report.h"

#include "format/escape.h"
#include "format/json.h"

#include <inttypes.h>

enum { REGISTERS_PER_LINE = 4, THREADS_PER_LINE = 10 };
enum { SECONDS_PER_DAY = 24 * 60 * 60, DAYS_PER_400_YEARS = 146097 };

void write_signal_name(writer *out, int signal)
{
    /* Numbered alike on x86 and AArch64. musl has no sigabbrev_np. */
    static const char names[][sizeof "STKFLT"] = {
        "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1", "SEGV",
        "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN", "TTOU",
        "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "POLL", "PWR",  "SYS"};
    if (signal > 0 && signal <= (int)COUNT_OF(names))
        write_format(out, "SIG%s", names[signal - 1]);
    else
        write_format(out, "signal %d", signal);
}

static int days_in_month(int64_t year, int month)
{
    static const uint8_t days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool is_leap_year = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return days[month] + (month == 1 && is_leap_year);
}

/* gmtime_r takes the time zone's lock. */
void write_time(writer *out, int64_t time)
{
    int64_t days = time / SECONDS_PER_DAY, year = 1970 + days / DAYS_PER_400_YEARS * 400;
    int day = (int)(days % DAYS_PER_400_YEARS), second = (int)(time % SECONDS_PER_DAY), month = 0;
    while (day >= days_in_month(year, month)) {
        day -= days_in_month(year, month);
        month = (month + 1) % 12;
        year += month == 0;
    }
    write_format(out, "%" PRId64 "-%02d-%02dT%02d:%02d:%02dZ", year, month + 1, day + 1,
                 second / 3600, second / 60 % 60, second % 60);
}

typedef struct named_register {
    const char *name;
    uint64_t value;
} named_register;

static size_t list_registers(const machine *cpu, const registers *state, named_register *list)
{
    size_t count = 0;
    list[count++] = (named_register){"pc", state->pc};
    for (size_t i = 0; i < cpu->register_count; i++)
        if (state->known >> i & 1 && cpu->register_names[i])
            list[count++] = (named_register){cpu->register_names[i], state->values[i]};
    return count;
}

static void print_json_thread(const printer *to, const report *facts, const report_thread *thread)
{
    writer *out = to->out;
    write_format(out, "{\"id\": %d", thread->id);
    write_json_member(out, "name", thread->name);
    write_format(out, ", \"crashed\": %s", thread->crashed ? "true" : "false");
    write_json_member(out, "state", thread->state);
    if (thread->waits_for)
        write_format(out, ", \"waits_for\": %d", thread->waits_for);
    write_string(out, thread->is_deadlocked ? ", \"deadlocked\": true, " : ", ");
    print_json_frames(to, thread->trace, thread->details);
    if (thread->registers) {
        named_register list[MAX_REGISTERS + 1];
        size_t count = list_registers(facts->machine, thread->registers, list);
        write_string(out, ", \"registers\": {");
        for (size_t i = 0; i < count; i++)
            write_format(out, "%s\"%s\": \"0x%" PRIx64 "\"", i ? ", " : "", list[i].name,
                         list[i].value);
        write_char(out, '}');
    }
    write_char(out, '}');
}

static void print_json_start(const printer *to, const report *facts)
{
    writer *out = to->out;
    write_format(out, "{\"version\": %d", FORMAT_VERSION);
    if (facts->signal) {
        write_string(out, ", \"signal\": \"");
        write_signal_name(out, facts->signal);
        write_char(out, '"');
    }
    write_json_member(out, "reason", facts->reason);
    if (facts->has_address)
        write_format(out, ", \"fault_address\": \"0x%" PRIx64 "\"", facts->address);
    if (facts->pid)
        write_format(out, ", \"pid\": %d", facts->pid);
    if (facts->time > 0) {
        write_string(out, ", \"time\": \"");
        write_time(out, facts->time);
        write_char(out, '"');
    }
    write_string(out, ", \"threads\": [");
    if (facts->thread_count)
        print_json_thread(to, facts, facts->threads);
}

static void print_json_module(writer *out, const module *loaded)
{
    char storage[64];
    writer build_id = writer_to_memory(storage, sizeof storage);
    write_hex_bytes(&build_id, loaded->build_id);
    write_json_module(out, loaded->path, writer_text(&build_id), loaded->bias);
    writer_deinit(&build_id);
}

static void print_json_rest(const printer *to, const report *facts)
{
    writer *out = to->out;
    for (size_t i = 1; i < facts->thread_count; i++) {
        write_string(out, ", ");
        print_json_thread(to, facts, &facts->threads[i]);
    }
    write_string(out, "], \"modules\": [");
    for (size_t i = 0; i < facts->module_count; i++) {
        write_string(out, i ? ", " : "");
        print_json_module(out, facts->modules[i]);
    }
    write_char(out, ']');
    for (size_t i = 0; i < facts->note_count; i++) {
        write_string(out, i ? ", " : ", \"notes\": [");
        write_json_string(out, facts->notes[i]);
    }
    write_string(out, facts->note_count ? "]" : "");
    if (facts->fingerprint)
        write_format(out, ", \"fingerprint\": \"%016" PRIx64 "\"", facts->fingerprint);
    write_string(out, "}\n");
}

/* Like threads share a line, unless their names or states differ. Returns how many it named. */
static size_t print_thread_names(writer *out, const report_thread *thread, size_t most)
{
    size_t count = 1;
    while (count < most && count < THREADS_PER_LINE &&
           same_text(thread[count].name, thread->name) &&
           same_text(thread[count].state, thread->state))
        count++;
    write_format(out, "thread%s %d", count > 1 ? "s" : "", thread->id);
    for (size_t i = 1; i < count; i++)
        write_format(out, ", %d", thread[i].id);
    if (thread->name) {
        write_string(out, " \"");
        write_escaped(out, thread->name);
        write_char(out, '"');
    }
    if (thread->state) {
        write_string(out, ": ");
        write_escaped(out, thread->state);
    }
    write_char(out, '\n');
    return count;
}

static size_t group_size(const report *facts, size_t first)
{
    size_t count = 1;
    while (first + count < facts->thread_count && facts->threads[first + count].is_like_previous)
        count++;
    return count;
}

static void print_group(const printer *to, const report *facts, size_t first)
{
    const report_thread *thread = &facts->threads[first];
    size_t count = group_size(facts, first);
    if (count > 1)
        write_format(to->out, "%zu threads with the same stack:\n", count);
    for (size_t named = 0; named < count;)
        named += print_thread_names(to->out, thread + named, count - named);
    if (thread->trace.count || thread->trace.end != WALK_COMPLETE)
        print_frames(to, thread->trace, thread->details);
}

static void print_cause(const printer *to, const report *facts)
{
    print_colour(to, facts->signal ? ALARM_COLOUR : PLAIN);
    write_string(to->out, "cairn: ");
    if (facts->signal) {
        write_signal_name(to->out, facts->signal);
        write_string(to->out, facts->reason ? ": " : "");
    }
    write_escaped(to->out, facts->reason ? facts->reason : "");
    print_colour(to, PLAIN);
    if (facts->has_address)
        write_format(to->out, " (address 0x%" PRIx64 ")", facts->address);
    write_string(to->out, facts->thread_count && facts->threads->crashed ? ", " : "\n\n");
}

static void print_registers(writer *out, const machine *cpu, const report_thread *thread)
{
    const registers *state = thread->registers;
    named_register all[MAX_REGISTERS + 1];
    /* On x86 the pc has a name of its own. */
    bool repeats_pc = cpu->register_names[cpu->return_register] &&
                      register_is_known(state, cpu->return_register) &&
                      state->values[cpu->return_register] == state->pc;
    size_t count = list_registers(cpu, state, all) - repeats_pc;
    const named_register *list = all + repeats_pc;
    write_format(out, "\nregisters of thread %d:", thread->id);
    for (size_t i = 0; i < count; i++) {
        write_format(out, "%s%5s 0x", i % REGISTERS_PER_LINE ? "" : "\n", list[i].name);
        write_hex(out, list[i].value, cpu->word_size * 2);
    }
    write_char(out, '\n');
}

static void print_modules(writer *out, const report *facts)
{
    write_string(out, facts->module_count ? "\nmodules:\n" : "");
    for (size_t i = 0; i < facts->module_count; i++) {
        const module *loaded = facts->modules[i];
        write_format(out, "  0x%012" PRIx64 " ", loaded->bias);
        write_hex_bytes(out, loaded->build_id);
        write_string(out, loaded->build_id.size ? " " : "none ");
        write_escaped(out, loaded->path);
        write_char(out, '\n');
    }
}

static void print_ending(writer *out, const report *facts)
{
    write_char(out, '\n');
    for (size_t i = 0; i < facts->note_count; i++) {
        write_string(out, "note: ");
        write_escaped(out, facts->notes[i]);
        write_char(out, '\n');
    }
    if (facts->fingerprint)
        write_format(out, "fingerprint: %016" PRIx64 "\n", facts->fingerprint);
    write_format(out, "end of report (format %d)", FORMAT_VERSION);
    if (facts->pid)
        write_format(out, ", process %d", facts->pid);
    if (facts->time > 0) {
        write_string(out, ", ");
        write_time(out, facts->time);
    }
    write_char(out, '\n');
}

static printer bounded(const printer *to)
{
    printer copy = *to;
    copy.is_bounded = true;
    return copy;
}

void print_report_start(const printer *to, const report *facts)
{
    printer own = bounded(to);
    if (own.format.style == CAIRN_STYLE_JSON) {
        print_json_start(&own, facts);
        return;
    }
    if (facts->signal || facts->reason)
        print_cause(&own, facts);
    if (facts->thread_count)
        print_group(&own, facts, 0);
}

void print_report_rest(const printer *to, const report *facts)
{
    printer own = bounded(to);
    if (own.format.style == CAIRN_STYLE_JSON) {
        print_json_rest(&own, facts);
        return;
    }
    for (size_t i = group_size(facts, 0); i < facts->thread_count; i += group_size(facts, i)) {
        write_char(own.out, '\n');
        print_group(&own, facts, i);
    }
    if (facts->thread_count && facts->threads->crashed && facts->threads->registers)
        print_registers(own.out, facts->machine, facts->threads);
    print_modules(own.out, facts);
    print_ending(own.out, facts);
}

void format_report(writer *out, const report *facts, const cairn_format *format)
{
    printer to;
    printer_init(&to, out, out->fd, format);
    print_report_start(&to, facts);
    print_report_rest(&to, facts);
}
