#!/usr/bin/env bash
# The rules that real libraries' instructions give, held against the tables that their compiler wrote.
# sanitize: yes
source "$(dirname "$0")/../harness/harness.sh"
skip_on cross 'the reader is for x86-64, and runs in the usual tests'

# Every STRIDE-th call's return address, and a tenth as many of the other instructions.
sample() {
    objdump -d -j .text --no-show-raw-insn "$1" | awk -F '[:\t]+' -v stride="$2" '
        $1 !~ /^ +[0-9a-f]+$/ { next }
        follows_call && ++calls % stride == 0 { print $1, 1 }
        ++lines % (10 * stride) == 0 && $2 !~ /nop|xchg +%ax,%ax/ { print $1, 0 }
        { follows_call = $2 ~ /^call/ }'
}

# check_library NAME STRIDE
check_library() {
    local library
    library=$(gcc -print-file-name="$1")
    sample "$library" "${STRIDE:-$2}" >addresses
    succeed "$BUILD_DIR/tests/unwind/rules_from_code" "$library" <addresses
    expect_no_match stdout '^wrong'
    local right all
    right=$(grep -c '^right' stdout) all=$(wc -l <addresses)
    ((all > 1000 && right * 100 > all * 97)) || fail "only $right of $all rules were found"
}

test_libm() { check_library libm.so.6 5; }
test_libdw() { check_library libdw.so.1 5; }
test_libzstd() { check_library libzstd.so.1 7; }

test_awkward_functions() {
    gcc -shared "$SUITE_DIR/awkward_functions.s" -o awkward.so
    nm awkward.so | awk '$3 ~ /^here/ { print $1, ($3 ~ /call/) }' >addresses
    succeed "$BUILD_DIR/tests/unwind/rules_from_code" ./awkward.so <addresses
    expect_count stdout '^(right|unknown)' 3
}

run_tests "$@"
