# shellcheck shell=bash
# Builds traced.c with cairn as `ours` and with libbacktrace as `peer`, and runs them in turn.

build_traced() {
    local build=(gcc -O2 -g "$@" -I"$DUKTAPE_DIR" -I"$SOURCE_DIR/bench/harness"
        "$SOURCE_DIR/bench/traces/traced.c" "$(duktape_object -O2 -g)" -lm)
    compile_with cairn "${build[@]}" -o ours
    "${build[@]}" -DPEER -lbacktrace -o peer
}

# libbacktrace shows a function that gcc split in two, such as libc's msort_with_tmp, twice.
places() { uniq -f1 "$1" | cut -d' ' -f1; }

race_traced() {
    for _ in {1..15}; do
        race 1 ours ./ours peer ./peer
        cat ours.err >>ours.all
        cat peer.err >>peer.all
    done
    expect_match ours.out '^duk_js_call.c:'
    expect_same <(places ours.out) <(places peer.out)
}

# best NAME 1|2: the time of the first trace in ms, or of a later one in ns.
best() { cut -d' ' -f"$2" "$1.all" | sort -g | sed -n 1p; }
