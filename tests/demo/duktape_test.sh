#!/usr/bin/env bash
# The demo's report, and its frames held against gdb's for the same crash of the same process.
source "$(dirname "$0")/../harness/harness.sh"

TIME_LIMIT=500 succeed "$SOURCE_DIR/examples/demo/run.sh"

# One line for each of gdb's frames under the handler, less those that it infers for tail calls.
gdb_frames() {
    awk '
        function flush() { if (name != "" && !tail_call) print name, place, kind }
        /^#[0-9]+ / {
            flush()
            name = $3 == "in" ? $4 : $2
            place = $(NF - 1) == "at" ? $NF : "-"
            sub(/.*\//, "", place)
            kind = "called"
            tail_call = 0
        }
        /^ inlined into frame/ { kind = "inlined" }
        /^ tail call frame/ { tail_call = 1 }
        END { flush() }' < <(sed '1,/<signal handler called>/d' "$1")
}

cairn_frames() {
    jq -r '.threads[0].frames[] | [.function,
        (if .line then "\(.file | sub(".*/"; "")):\(.line)" else "-" end),
        (if .inlined then "inlined" else "called" end)] | join(" ")' "$1"
}

test_report() {
    cp "$SCRATCH/stderr" stderr
    expect_count stderr '^cairn: SIGSEGV: write to a null pointer' 1
    expect_match stderr '^#0 sell at .*shop\.c:[0-9]+:[0-9]+ \(inlined\)$'
    expect_match stderr '^#1 native_sell at .*shop\.c:'
    expect_match stderr '^#[0-9]+ main at .*shop\.c:'
}

# gdb steps into the handler first: at the fault it would hide a call inlined at that instruction.
test_frames_equal_gdbs() {
    CAIRN_STYLE=json CAIRN_REPORT_FILE=$PWD/report.json succeed gdb -nx -batch \
        -ex 'set backtrace past-main on' -ex 'set print frame-arguments none' -ex run -ex stepi \
        -ex 'frame apply all info frame' -ex 'handle SIGSEGV nostop' -ex continue \
        "$BUILD_DIR/demo/shop"
    gdb_frames stdout >expected
    cairn_frames report.json >actual
    expect_count expected '^duk_bi_array_prototype_reduce_shared ' 6
    expect_match expected '^duk__.* inlined$'
    expect_same actual expected
}

run_tests "$@"
