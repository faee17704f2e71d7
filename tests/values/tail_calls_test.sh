#!/bin/bash
# Frames that tail calls removed are restored where that is proved, and nowhere else.
# sanitize: yes
source "$(dirname "$0")/values.sh"
source "$SUITE_DIR/stated.sh"

SOURCE=$SUITE_DIR/programs/tail_calls.c

# expect_frames SHAPE FRAMES: a restored frame is written as (NAME), and has its marker's line.
expect_frames() {
    report_crash "$1"
    local frames name line
    frames=$(jq -r '[.threads[0].frames[] | select(.file // "" | endswith("tail_calls.c"))
        | if .tail_call then "(\(.function))" else .function end] | join(" ")' report.json)
    expect_equal "$frames" "$2" "the frames of $1"
    while read -r name line; do
        expect_equal "$line" "$(marker_line "$SOURCE" "$name")" "the line of $name"
    done < <(jq -r '.threads[0].frames[] | select(.tail_call) | "\(.function) \(.line)"' report.json)
}

argument_of() {
    jq -r --arg name "$1" '.threads[0].frames[] | select(.function == $name) | .args[0].value' \
        report.json
}

shapes() {
    succeed "$@" -O2 -g "$SOURCE" -o program
    expect_frames chain 'fault (second) (first) main'
    expect_match <(argument_of first) '^(10|<optimized out>)$'
    expect_match <(argument_of second) '^(20|<optimized out>)$'
    [[ $* != gcc ]] || expect_equal "$(argument_of first) $(argument_of second)" '10 20'
    expect_frames fork 'fault (second) (before_either) main'
    expect_match <(argument_of second) '^(18|<optimized out>)$'
    expect_frames indirect 'fault main'
    # main passed 10, but that call has long been replaced.
    expect_frames recursive 'fault ping main'
    expect_match <(argument_of ping) '^(0|<optimized out>)$'
    # clang records no calls of the functions that it knows.
    [[ $* == @(*-m32*|clang*) ]] || expect_frames library '(measure) main'
}

test_shapes() {
    for_builds shapes gcc clang 'gcc -gdwarf-4 -no-pie -fno-plt' 'clang -gdwarf-4' 'gcc -m32' \
        'gcc -fcf-protection -Wl,-z,ibtplt' 'gcc -static'
}

test_nothing_is_restored_without_call_site_data() {
    succeed gcc -O2 -g -gdwarf-4 -gstrict-dwarf "$SOURCE" -o program
    expect_frames chain 'fault main'
}

run_tests "$@"
