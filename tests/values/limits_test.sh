#!/bin/bash
# Huge, cyclic and wild data, and debug data that is damaged.
# sanitize: yes
source "$(dirname "$0")/../harness/harness.sh"
source "$SUITE_DIR/stated.sh"

test_huge_and_wild_data_in_little_time_and_memory() {
    local source=$SUITE_DIR/programs/limits.c
    succeed gcc -g "$source" -o program
    # The program lifts the soft limits again for itself.
    [[ $BUILD_SANITIZE ]] || ulimit -S -v $((200 * 1024))
    ulimit -S -t 5
    report_crash
    ulimit -S -v unlimited
    check_stated "$source"
    jq '[.threads[0].frames[].locals[]? | {(.name): (.value | length)}] | add' report.json >lengths
    expect_equal "$(jq '.too_long - .longest' lengths)" 3 'what a cut adds to a string'
    expect_equal "$(jq 'max_by(.) < 2500' < <(jq '[.[]]' lengths))" true 'the longest text is short'
}

# damage SECTION: overwrites a few of its bytes in ./program.
damage() {
    local offset size
    read -r offset size < <(readelf -SW program | sed -n "s/.* $1  *PROGBITS *[0-9a-f]* //p" |
        cut -d' ' -f1,2)
    for _ in 1 2 3 4 5 6; do
        printf '%b' "\\x$(printf %x $((RANDOM % 256)))" |
            dd of=program bs=1 seek=$((0x$offset + RANDOM % 0x$size)) conv=notrunc status=none
    done
}

test_damaged_debug_data_still_gives_a_report() {
    succeed gcc -O2 -g "$SUITE_DIR/programs/optimised.c" -o optimised
    succeed gcc -O2 -g "$SUITE_DIR/programs/kinds.c" -o kinds
    RANDOM=1
    local round originals=(optimised kinds) sections=(.debug_info .debug_loclists .debug_info)
    for ((round = 0; round < ${ROUNDS:-24}; round++)); do
        cp "${originals[round % 2]}" program
        damage "${sections[round % 3]}"
        rm -f report.json
        run cairn run --json -o report.json -- ./program
        expect_status SIGSEGV
        expect_equal "$(jq -r .signal report.json)" SIGSEGV "the signal in round $round"
    done
}

run_tests "$@"
