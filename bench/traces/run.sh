#!/bin/bash
# Resolved traces, beside gcc's libbacktrace, with libc's debug file installed.
source "$(dirname "$0")/../harness/bench.sh"

build=(gcc -O2 -g -I"$DUKTAPE_DIR" -I"$SUITE_DIR/../harness" "$SUITE_DIR/traced.c" "$(duktape_object -O2 -g)" -lm)
compile_with cairn "${build[@]}" -o ours
"${build[@]}" -DPEER -lbacktrace -o peer

for _ in {1..10}; do
    race 1 ours ./ours peer ./peer
    cat ours.err >>ours.all
    cat peer.err >>peer.all
done
expect_match ours.out '^msort.c:|^qsort.c:'
# libbacktrace shows a function that gcc split in two, here libc's msort_with_tmp, twice.
places() { uniq -f1 "$1" | cut -d' ' -f1; }
expect_same <(places ours.out) <(places peer.out)

best() { cut -d' ' -f"$2" "$1.all" | sort -g | sed -n 1p; }
frames=$(wc -l <ours.out)
row "First resolved trace in a new process ($frames frames)" ms "$(best ours 1)" libbacktrace "$(best peer 1)" 3
row "Peak memory of that process" MB "$(peak_mb ours)" libbacktrace "$(peak_mb peer)" 1
row "Later resolved traces, as frames" ns "$(best ours 2)" libbacktrace "$(best peer 2)" 10
