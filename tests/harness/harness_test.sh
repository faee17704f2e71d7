#!/usr/bin/env bash
# The harness must be able to fail: each kind of expectation is tried both right and wrong.
source "$(dirname "$0")/harness.sh"

# scenario DIRECTIVE...: runs a program that prints a fixed trace and aborts.
scenario() {
    cat >case.c <<'END'
#include <stdio.h> /* @inner */
#include <stdlib.h> /* @call */
int main(void)
{
    fputs("#0 inner at /src/case.c:1:5 (inlined)\n#1 f<int>(a&) at case.c:2\n"
          "#2 qsort+0xa4 in libc.so.6\n#3 0x11c9 in plugin.so\n#0 other+0x1 in a\n", stderr);
    abort();
}
END
    printf '// %s\n' 'link: none' 'compilers: gcc' 'levels: -O0' 'status: SIGABRT' "$@" >>case.c
    run "$SUITE_DIR/scenario.sh" case.c
}

test_right_expectations_pass() {
    scenario 'frames: [inner] < f<int>(*)@call <' 'frames: qsort@- < ? < END' 'frames: other@*' \
        'once: plugin' 'never: absent' 'run: ./program' 'run: exec ./program'
    expect_status 0
    scenario 'frames: * < ... < ?'
    expect_status 0
}

test_wrong_expectations_fail() {
    local directive
    for directive in 'frames: inner@call' 'frames: inner < END' 'frames: inne@inner' 'frames: ?' \
        'frames: inner < [f*@call]' 'frames: inner@-' 'frames: inner < qsort@*' 'status: 0' \
        'once: ^#0' 'never: plugin' 'output: absent' 'check: false' 'before: false' 'frame: x'; do
        scenario "$directive"
        ((status == 1)) || fail "'$directive' passed"
    done
}

test_lines_belong_to_platforms() {
    scenario 'once(musl x86): plugin' 'once(!x86): absent' 'never(aarch64 i386): plugin' \
        'run(musl): false' 'output: absent' 'run: true' 'skip(!musl): a reason' 'run: ./program' \
        'skip(musl): another'
    expect_status 0
    expect_equal "$(xargs <stdout)" 'cannot run here: run true: a reason ok: gcc -O0'
    scenario 'never(musl gcc): plugin'
    expect_status 1
    scenario 'skip(x86): a reason' 'check: false'
    expect_status "$SKIPPED"
}

test_a_failing_command_fails_its_test() {
    cat >inner_test.sh <<END
source ${SUITE_DIR@Q}/harness.sh
test_bad() { false; true; }
test_good() { true; }
test_table() { run_case row false >&2; }
run_tests
END
    run bash inner_test.sh
    expect_status 1
    expect_equal "$(cat stdout)" $'not ok: test_bad\nok: test_good\nnot ok: test_table'
}

run_tests "$@"
