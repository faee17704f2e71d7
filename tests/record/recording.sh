# shellcheck shell=bash
# What the tests of recordings share.
source "$(dirname "${BASH_SOURCE[0]}")/../harness/harness.sh"

PROGRAMS=$SUITE_DIR/programs
export EXAMPLES=$SOURCE_DIR/examples/record
unset COLUMNS CC CFLAGS

# build SOURCE [FLAG...]: instruments it, with $COMPILER or gcc, as ./NAME. The hooks are linked in
# only where they must be.
build() {
    local source=$1 name=${1##*/} compile=("${COMPILER:-gcc}")
    [[ $source == */* ]] || source=$PROGRAMS/$source
    # musl has no empty hooks to link with.
    if [[ $* == *-static* ]] || { on musl && [[ $* != *-shared* ]]; }; then
        compile=(compile_with cairn-record "${compile[@]}")
    fi
    # shellcheck disable=SC2086
    "${compile[@]}" -g -finstrument-functions -pthread -D_GNU_SOURCE "$source" -o "${name%.*}" \
        "${@:2}" ${LIBRARY_FLAGS-} $BUILD_SANITIZE
}

# Other platforms run fewer combinations, unless MATRIX is full.
is_thorough() {
    on '!cross' || [[ ${MATRIX-} == full ]]
}

# runnable NAME: prints a path by which any program can start ./NAME.
runnable() {
    if on qemu; then
        printf '#!/bin/sh\nunset LD_PRELOAD\nexec %s -L %s -cpu %s %s "$@"\n' "$(command -v qemu-aarch64)" \
            "$QEMU_LD_PREFIX" "$QEMU_CPU" "$PWD/$1" >"$1.sh"
        chmod +x "$1.sh"
        echo "$PWD/$1.sh"
    else
        echo "$PWD/$1"
    fi
}

# record ARGUMENT...: expects the run to succeed in silence.
record() {
    succeed cairn record "$@"
    expect_empty stderr
}

# query FILTER [RECORDING]: asks jq about the report. `fn(NAME)` is that function.
query() {
    cairn report --json "${@:2}" |
        jq -cr "def fn(name): .functions[] | select(.name == name); $1"
}

# expect_calls NAME=COUNT...
expect_calls() {
    local pair
    cairn report --json >report.json
    for pair in "$@"; do
        expect_equal "$(jq --arg name "${pair%=*}" \
            '[.functions[] | select(.name == $name).calls] | add // 0' report.json)" \
            "${pair##*=}" "the number of calls of ${pair%=*}"
    done
}

# shape [OPTION...]: the tree, without its times and the threads' IDs.
shape() {
    cairn tree "$@" | sed -E 's/^ *[0-9.]+ [num]?s  //; s/^thread [0-9]+ (".*") .*/thread \1/'
}

# expect_tree [OPTION...] <<EXPECTED
expect_tree() {
    cat >expected
    shape "$@" >actual
    expect_same actual expected
}

# Self times add up to the whole, which no function's total exceeds.
expect_sound_times() {
    expect_equal "$(query '([.functions[].self_ns] | add) == .total_ns and
        ([.functions[].total_ns] | max) <= .total_ns and
        all(.functions[]; .self_ns <= .total_ns)')" true 'sound times'
}

# on_terminal COLUMNS COMMAND: leaves all that the terminal was sent in stdout.
on_terminal() {
    succeed script -qec "stty cols $1 -onlcr; $2" /dev/null </dev/null
}
