#!/bin/bash
# `cairn show` beside gdb driven with `step` and `bt full`, and the size of its pages.
source "$(dirname "$0")/../harness/bench.sh"

GDB_STEPS=500

sed 's/fib(5);/fib(30);/' "$SUITE_DIR/../../examples/show/fibonacci.c" >fibonacci.c
cp "$SUITE_DIR/sort.c" .
printf 'int f(int n)\n{\n    return f(n + 1) + 1;\n}\nint main(void)\n{\n    f(0);\n}\n' >endless.c
for name in fibonacci sort endless; do
    gcc -O0 -g "$name.c" -o "$name"
done

# gdb_script STEPS
gdb_script() {
    printf '%s\n' 'set debug-file-directory' 'set print frame-arguments all' 'break main' run
    for ((step = 0; step < $1; step++)); do
        printf 'step\nbt full\n'
    done
}

# Only cairn's line steps count, since gdb makes no others; and gdb's time to start does not.
compare_with_gdb() {
    gdb_script 0 >start.gdb
    gdb_script $GDB_STEPS >steps.gdb
    race 3 ours "cairn show --no-open ./$1" peer "gdb -nx -batch -x steps.gdb ./$1" \
        start "gdb -nx -batch -x start.gdb ./$1"
    cairn show --json "./$1" >run.json
    grep '^#0 ' peer.out | sed 's/.*://' | uniq >peer.lines
    jq '.steps | [.line, (.kind | split(""))] | transpose[] | select(.[1] == "l")[0]' run.json >lines
    # gdb also stops in the middle of a line that a call returns to.
    expect_equal "$(sort -un peer.lines)" "$(sed -n "2,$((GDB_STEPS + 1))p" lines | sort -un)" "the lines"
    row "show: $2, with all frames and values" "us/line" \
        "$(jq -n "$(wall_ms ours) * 1000 / $(wc -l <lines)")" gdb \
        "$(jq -n "($(wall_ms peer) - $(wall_ms start)) * 1000 / $GDB_STEPS")" 25
}

compare_with_gdb fibonacci "recursion 30 deep"
compare_with_gdb sort "loops over an array"

cairn show --no-open ./endless 2>/dev/null
for name in fibonacci sort endless; do
    size=$(stat -c %s "$name.html")
    fact_row "show: page of 200,000 steps ($name)" "$(jq -n "$size / 1e4 | round / 100") MB" "under 10 MB" \
        test "$size" -lt 10000000
done
