# shellcheck shell=bash
# What the tests of `cairn show` share.
source "$(dirname "${BASH_SOURCE[0]}")/../harness/harness.sh"

EXAMPLES=$SOURCE_DIR/examples/show
export EXAMPLES

# show ARGUMENT...: leaves the data in run.json.
show() {
    succeed cairn show --json "$@"
    cp stdout run.json
}

# query FILTER: on run.json, with the definitions of show.jq.
query() {
    jq -r -L "$SUITE_DIR" "include \"show\"; $1" run.json
}

# expect_query FILTER TEXT
expect_query() {
    expect_equal "$(query "$1")" "$2" "$1"
}

# program: writes standard input to main.c, after the usual headers.
program() {
    {
        printf '#include <%s.h>\n' assert pthread signal stdio stdlib string sys/time sys/wait unistd
        echo '#line 1'
        cat
    } >main.c
}
