#!/usr/bin/env bash
# Duktape's calls against uftrace's, and its frames against gcc's own account.
source "$(dirname "$0")/recording.sh"
source "$SUITE_DIR/duktape.sh"

OBJECT=$(duktape_object -O0 -g -finstrument-functions -fstack-usage)
build script_host.c -I"$DUKTAPE_DIR" "$OBJECT" -lm
HOST=("$SCRATCH/script_host" "$(duktape_script 2)")
record -- "${HOST[@]}"
RECORDING=$SCRATCH/cairn.rec

test_call_counts_equal_those_of_uftrace() {
    succeed uftrace record --no-libcall --no-event "${HOST[@]}"
    expect_same stdout "$SCRATCH/stdout"
    counts_by_uftrace uftrace.data >expected
    counts_by_cairn "$RECORDING" >actual
    (($(wc -l <expected) > 500))
    expect_same actual expected
}

# expect_frames_as_gcc_says STACK_USAGE RECORDING LEAST_COUNT
expect_frames_as_gcc_says() {
    awk -F'\t' '$3 == "static" { sub(/.*:/, "", $1); print $1, $2 }' "$1" | sort >by_gcc
    query '.functions[] | select(.frame_bytes != 0) | "\(.name) \(.frame_bytes)"' "$2" | sort |
        join - by_gcc >both
    (($(wc -l <both) >= $3))
    expect_equal "$(awk '$2 != $3' both)" '' 'the list of frames that differ'
}

test_frame_sizes_equal_those_of_stack_usage() {
    expect_frames_as_gcc_says "$OBJECT.su" "$RECORDING" 500
}

test_frame_sizes_of_optimised_code() {
    local level
    for level in -O1 -O2 -Os; do
        build "$EXAMPLES/calculator.c" $level -fstack-usage
        record ./calculator
        expect_frames_as_gcc_says ./*.su cairn.rec 2
    done
}

test_the_graph_is_pruned_and_says_so() {
    succeed cairn graph "$RECORDING"
    expect_count stdout ' fillcolor=' 30
    local all
    all=$(query '.functions | length' "$RECORDING")
    expect_match stdout "Pruned: left out $((all - 30)) of $all functions"
    expect_match stderr "left out $((all - 30)) of $all functions.*--max-nodes"
    expect_equal "$(ccomps stdout | grep -c '^digraph')" 1 'the number of pieces'
    succeed cairn graph --max-nodes 0 "$RECORDING"
    expect_count stdout ' fillcolor=' "$all"
    expect_count stdout ' -> ' "$(query '.edges | length' "$RECORDING")"
    expect_empty stderr
}

test_jumps_leave_the_tree_in_order() {
    cp "$RECORDING" .
    expect_sound_times
    expect_equal "$(query '[.edges[] | select(.caller == "duk_err_longjmp")] | length')" 0
    shape --function duk_err_longjmp >jumps
    expect_match jumps '^duk_err_longjmp.* \(did not return\)$'
}

run_tests "$@"
