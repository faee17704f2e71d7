#!/usr/bin/env bash
# cairn_print_context, and cairn_set_debug_path.
source "$(dirname "$0")/../harness/harness.sh"

program=$SUITE_DIR/print_context.c
compile_with cairn gcc -g "$program" -o app

expect_fault_frames() {
    expect_match stdout "^#0 trap at .*print_context.c:$(marker_line "$program" trap):"
    expect_match stdout "^#1 main at .*print_context.c:$(marker_line "$program" main):"
}

test_a_context_starts_at_the_fault() {
    succeed "$SCRATCH/app"
    expect_fault_frames
}

test_the_debug_path_can_be_set() {
    mkdir symbols
    objcopy --only-keep-debug "$SCRATCH/app" symbols/any-name
    strip -o app "$SCRATCH/app"
    succeed ./app
    expect_no_match stdout print_context.c
    CAIRN_DEBUG_PATH=$PWD/missing succeed ./app "$PWD/symbols"
    expect_fault_frames
}

run_tests "$@"
