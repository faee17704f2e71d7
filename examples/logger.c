/* A logger that knows its caller. */
#include <cairn.h>

#include <stdio.h>

static void audit(const char *action)
{
    cairn_log_from(cairn_caller(1), CAIRN_LEVEL_INFO, "audit: %s", action);
}
#define audit(action) CAIRN_KEEP_CALLER(audit(action))

static void check_stock(int left)
{
    CAIRN_LOG_DEBUG("looking at the shelf");
    CAIRN_LOG_WARN("only %d left", left);
}

static void place_order(void)
{
    audit("order");
    check_stock(2);
    cairn_log("order placed");
}

static void to_file(const cairn_log_record *record, void *file)
{
    fputs(record->text, file);
}

int main(void)
{
    place_order();

    cairn_set_log_level(CAIRN_LEVEL_DEBUG);
    cairn_set_log_location(true);
    cairn_set_log_filter("check_*");
    cairn_set_log_sink(to_file, stdout);
    place_order();
    return 0;
}
