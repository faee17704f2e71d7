# shellcheck shell=bash
# Times `cairn show` beside gdb driven with `step` and `bt full`.

GDB_STEPS=500

# gdb_script STEPS
gdb_script() {
    local step
    printf '%s\n' 'set debug-file-directory' 'set print frame-arguments all' 'break main' run
    for ((step = 0; step < $1; step++)); do
        printf 'step\nbt full\n'
    done
}

# compare_with_gdb JOB TARGET ROUNDS PROGRAM [ARGUMENT]
# Only cairn's line steps count, since gdb makes no others; and gdb's time to start does not.
compare_with_gdb() {
    gdb_script 0 >start.gdb
    gdb_script $GDB_STEPS >steps.gdb
    race "$3" ours "cairn show --no-open -o $4${5-}.html ./$4 -- ${5-}" \
        peer "gdb -nx -batch -x steps.gdb --args ./${*:4}" \
        start "gdb -nx -batch -x start.gdb --args ./${*:4}"
    cairn show --json "./$4" -- "${@:5}" >run.json
    grep '^#0 ' peer.out | sed 's/.*://' | uniq >peer.lines
    jq '.steps | [.line, (.kind | split(""))] | transpose[] | select(.[1] == "l")[0]' run.json >lines
    # gdb also stops in the middle of a line that a call returns to.
    expect_equal "$(sort -un peer.lines)" "$(sed -n "2,$((GDB_STEPS + 1))p" lines | sort -un)" "the lines"
    row "$1" us/line "$(calculate "$(wall_ms ours) * 1000 / $(wc -l <lines)")" gdb \
        "$(calculate "($(wall_ms peer) - $(wall_ms start)) * 1000 / $GDB_STEPS")" "$2"
}
