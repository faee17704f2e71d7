#!/bin/bash
# Debug data that is kept apart from the program.
# sanitize: yes
source "$(dirname "$0")/sample.sh"

mkdir plain no_id other
(cd plain && build_sample gcc -O2 -g && answers app >expected)
(cd no_id && build_sample gcc -O2 -g -Wl,--build-id=none)
(cd other && build_sample gcc -O1 -g && split_off)

take() {
    cp "$SCRATCH/$1/app" .
}

# place FILE PATH
place() {
    mkdir -p "$(dirname "$2")"
    mv "$1" "$2"
}

link_debug_file() {
    split_off
    mv app.debug linked.dbg
    objcopy --add-gnu-debuglink=linked.dbg app
}

expect_everything() {
    expect_trace
    answers app >found
    expect_same found "$SCRATCH/plain/expected"
}

test_stripped() {
    take plain
    strip --strip-debug app
    expect_trace "$NAMES_ONLY"
    strip app
    expect_trace "$NO_NAMES"
}

test_debug_link() {
    take plain && link_debug_file
    expect_everything
    place linked.dbg .debug/linked.dbg
    expect_everything
}

test_debug_link_beside_the_real_path() {
    take no_id && link_debug_file
    mkdir bin && ln -s ../app bin/alias
    expect_trace "$WITH_LINES" bin/alias
    answers bin/alias >found
    expect_match found 'shapes.h:'
}

test_debug_link_by_crc() {
    take no_id && link_debug_file
    place linked.dbg "root$PWD/linked.dbg"
    CAIRN_DEBUG_PATH=$PWD/root expect_trace
    place "root$PWD/linked.dbg" linked.dbg
    echo >>linked.dbg
    expect_trace "$NO_NAMES"
    expect_match stdout "ignoring .*linked.dbg: its CRC is [0-9a-f]{8}, but app's debug link has"
}

test_debug_file_of_another_build() {
    take plain && link_debug_file
    mv linked.dbg right
    cp "$SCRATCH/other/app.debug" linked.dbg
    local wrong right
    wrong=$(build_id_of linked.dbg) right=$(build_id_of app)
    expect_trace "$NO_NAMES"
    expect_match stdout "ignoring .*linked.dbg: its build ID is ${wrong:0:8}, but app's is ${right:0:8}"
    CAIRN_DEBUG_PATH=$PWD expect_everything
}

test_build_id_folder() {
    local method
    for method in none zlib zlib-gnu zstd; do
        take plain && split_off --compress-debug-sections=$method
        place app.debug "root/$(build_id_path app)"
        CAIRN_DEBUG_PATH=/nowhere::$PWD/root expect_everything
    done
}

test_any_name_in_the_debug_path() {
    take plain && split_off
    place app.debug 'symbols/release 7/b/whatever'
    cp app symbols/stripped-copy
    cp "$SCRATCH/other/app.debug" symbols
    mkfifo symbols/pipe
    ln -s . symbols/loop
    CAIRN_DEBUG_PATH=symbols expect_everything
}

test_cache_of_the_debuginfod_client() {
    take plain && split_off
    place app.debug "home/.cache/debuginfod_client/$(build_id_of app)/debuginfo"
    expect_trace "$NO_NAMES"
    HOME=$PWD/home XDG_CACHE_HOME='' expect_everything
    XDG_CACHE_HOME=$PWD/home/.cache expect_everything
    DEBUGINFOD_CACHE_PATH=$PWD/home/.cache/debuginfod_client expect_everything
}

# As in gdb's manual, under "Debugging information in a special section".
test_mini_debug_info() {
    take plain && split_off
    objcopy -S --keep-symbol={report,measure,build,main} app.debug mini
    rm app.debug
    xz mini
    objcopy --add-section .gnu_debugdata=mini.xz app
    expect_trace "$NAMES_ONLY"
}

test_dwz() {
    local flags
    for flags in '' --dwarf-5; do
        take plain && cp app twin
        mkdir -p shared
        dwz $flags -m shared/common -r app twin
        expect_section app 'gnu_debugaltlink|debug_sup'
        expect_everything
        place shared/common symbols/common
        CAIRN_DEBUG_PATH=symbols expect_everything
        rm symbols/common
        answers app >found 2>stderr
        expect_match stderr 'some names are in shared/common, which dwz made'
        expect_match found '^measure$'
    done
}

test_dwz_behind_a_debug_link_by_build_id() {
    take plain && cp app twin
    dwz -m common -M /nowhere/common.debug app twin
    link_debug_file
    place common symbols/renamed
    rm twin
    CAIRN_DEBUG_PATH=symbols expect_everything
}

run_tests "$@"
