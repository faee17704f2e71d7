#!/usr/bin/env bash
# Writing a page, opening it, and building without Node.js.
# sanitize: yes
source "$(dirname "$0")/../harness/harness.sh"

# Enough calls for some to be merged.
CC=gcc CFLAGS=$BUILD_SANITIZE \
    succeed cairn record -o "$SCRATCH/run.rec" "$SUITE_DIR/programs/workers.c" -- 20

test_the_default_names() {
    cp "$SCRATCH/run.rec" cairn.rec
    succeed cairn view
    expect_match stderr '^cairn: wrote cairn.html$'
    succeed cairn view -o -
    expect_same stdout cairn.html
    expect_match cairn.html '^preact$'
    expect_match cairn.html 'Permission is hereby granted'
}

test_only_a_page_is_replaced() {
    echo 'int main;' >work.c
    run cairn view -o work.c "$SCRATCH/run.rec"
    expect_status 1
    expect_match stderr 'work.c is not a page that cairn wrote'
    expect_equal "$(<work.c)" 'int main;'
    : >page.html
    succeed cairn view -o page.html "$SCRATCH/run.rec"
    succeed cairn view -o page.html "$SCRATCH/run.rec"
}

test_a_bad_recording_leaves_no_page() {
    echo nonsense >cairn.rec
    run cairn view
    expect_status 1
    expect_equal "$(ls -A)" $'cairn.rec\nstderr\nstdout'
}

test_the_browser_opens_only_where_there_is_one() {
    mkdir bin
    # shellcheck disable=SC2016
    printf '#!/bin/sh\necho "$1" >>%q/opened\n' "$PWD" >bin/xdg-open
    chmod +x bin/xdg-open
    PATH=$PWD/bin:$PATH
    succeed cairn view -o no-display.html "$SCRATCH/run.rec"
    DISPLAY=none succeed cairn view --no-open -o closed.html "$SCRATCH/run.rec"
    DISPLAY=none succeed cairn view -o '-a page.html' "$SCRATCH/run.rec"
    wait_until test -s opened
    expect_equal "$(<opened)" "$(pwd -P)/-a page.html"
    BROWSER=./missing succeed cairn view "$SCRATCH/run.rec"
}

# The command is linked again with the empty bundle that such a build makes.
test_without_node() {
    succeed cmake -S "$SOURCE_DIR" -B . -G Ninja -DCAIRN_NODE=
    expect_match stderr 'will not write pages'
    succeed cmake --build . --target cairn_viewer
    local link
    link=$(ninja -C "$BUILD_DIR" -t commands -s bin/cairn)
    link=${link//lib\/libcairn_viewer.a/$PWD/lib/libcairn_viewer.a}
    succeed env -C "$BUILD_DIR" sh -c "${link/-o bin\/cairn/-o $PWD/cairn}"
    succeed ./cairn report "$SCRATCH/run.rec"
    run ./cairn view "$SCRATCH/run.rec"
    expect_status 1
    expect_match stderr 'built without its pages.*npm ci'
}

run_tests "$@"
