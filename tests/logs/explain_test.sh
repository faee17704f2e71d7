#!/usr/bin/env bash
# cairn resolve --explain
# sanitize: yes
source "$(dirname "$0")/logs.sh"

build() {
    gcc -O1 -Wl,--build-id "$@" "$SUITE_DIR/foreign.c" -o app
}

explains() {
    succeed cairn resolve --explain "$@"
}

test_a_program_with_everything() {
    build -gdwarf-4
    explains app
    expect_match stdout "build ID +$(readelf -n app | sed -n 's/.*Build ID: //p')\$"
    expect_match stdout 'debug data +DWARF 4 in app$'
    expect_match stdout '^  Nothing'
}

test_a_program_without_debug_data_or_build_id() {
    build -Wl,--build-id=none
    explains app
    expect_match stdout 'Compile it with -g'
    expect_match stdout 'Link it with -Wl,--build-id'
    expect_no_match stdout Nothing
}

test_a_stripped_program_and_its_debug_files() {
    mkdir symbols
    build -g -DSHIFTED
    objcopy --only-keep-debug app app.debug
    build -g
    objcopy --only-keep-debug app symbols/any
    objcopy --strip-all --add-gnu-debuglink=app.debug app
    explains app
    expect_match stdout 'absent +/usr/lib/debug/.build-id/'
    expect_match stdout 'ignoring .*app.debug: its build ID is'
    expect_match stdout 'It is stripped'
    explains --debug-path symbols app
    expect_match stdout 'used +symbols/any$'
    expect_match stdout '^  Nothing'
}

test_a_missing_split_file_is_named() {
    build -g -gsplit-dwarf
    rm ./*.dwo
    explains app
    expect_match stdout 'missing .dwo .*foreign.dwo'
}

test_a_system_program_gets_a_package() {
    explains /usr/bin/cat
    expect_match stdout 'dbgsym|debug data +DWARF'
}

test_a_bad_file_costs_only_itself() {
    build -g
    head -c 5000 app >part
    run cairn resolve --explain "$SUITE_DIR/foreign.c" part missing app
    expect_status 1
    expect_count stderr '^cairn: ' 3
    expect_match stderr '^cairn: part: cut off'
    expect_match stdout '^app:$'
}

run_tests "$@"
