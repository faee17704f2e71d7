#!/usr/bin/env bash
# Installs the build, moves the installation, and uses it in each way that a project may.
source "$(dirname "$0")/../harness/harness.sh"
source "$SOURCE_DIR/tests/harness/frames.sh"

PREFIX=$SCRATCH/moved
succeed cmake --install "$BUILD_DIR" --prefix "$SCRATCH/installed"
mv installed "$PREFIX"
LIB=$(dirname "$(find "$PREFIX" -name libcairn.a)")
export PKG_CONFIG_PATH=$LIB/pkgconfig PATH=${PATH#"$BUILD_DIR/bin:"}
cp -r "$SUITE_DIR" projects
PROJECTS=$SCRATCH/projects
read_markers "$PROJECTS/traces.c"

expect_overflow_report() {
    run "$@"
    expect_status SIGSEGV
    expect_count stderr '^cairn: SIGSEGV: stack overflow' 1
    expect_match stderr '^#[0-9]+ overflow at .*crashes\.c:[0-9]+'
}

# expect_working_programs [SUFFIX]
expect_working_programs() {
    succeed "./traces${1-}"
    expect_frames stdout main
    expect_overflow_report "./crashes${1-}"
}

expect_no_shared_cairn() {
    succeed readelf -d "$@"
    expect_no_match stdout 'NEEDED.*cairn'
}

# build_by_pkg_config PKG_CONFIG_OPTION COMPILER_FLAG...
build_by_pkg_config() {
    local pair flags
    for pair in traces:cairn crashes:cairn-crash; do
        read -ra flags < <(pkg-config --cflags "$1" --libs "${pair#*:}")
        succeed gcc -g "${@:2}" "$PROJECTS/${pair%:*}.c" "${flags[@]}" -o "${pair%:*}"
        expect_empty stderr
    done
}

# build_by_cmake PROJECT OPTION...
build_by_cmake() {
    succeed cmake -S "$PROJECTS/$1" -B . -DCMAKE_BUILD_TYPE=Debug \
        -DCMAKE_EXE_LINKER_FLAGS=-Wl,--as-needed "${@:2}"
    TIME_LIMIT=400 succeed cmake --build .
    expect_working_programs
    expect_working_programs -static
    expect_no_shared_cairn traces-static crashes-static
}

test_pkg_config_shared() {
    local linker
    for linker in bfd gold lld mold; do
        build_by_pkg_config --libs -fuse-ld=$linker -Wl,--as-needed,--gc-sections,-rpath,"$LIB"
        expect_working_programs
    done
}

test_pkg_config_static() {
    local linker
    for linker in bfd gold lld mold; do
        build_by_pkg_config --static -static -fuse-ld=$linker -Wl,--gc-sections
        expect_working_programs
    done
}

test_static_flags_in_a_shared_link() {
    build_by_pkg_config --static -Wl,-rpath,"$LIB"
    expect_working_programs
}

test_unused_parts_stay_out_of_a_static_link() {
    build_by_pkg_config --static -static -Wl,--gc-sections
    nm traces >symbols
    expect_match symbols ' cairn_trace_new$'
    expect_no_match symbols ' cairn_crash_install$'
}

test_preloading() {
    gcc -g -pthread "$PROJECTS/crashes.c" -o crashes
    expect_overflow_report env LD_PRELOAD="$LIB/libcairn-crash.so.1" ./crashes
}

test_find_package() {
    build_by_cmake find_package -DCMAKE_PREFIX_PATH="$PREFIX"
}

test_cairn_embed() {
    succeed cmake -S "$PROJECTS/embed" -B . -DCMAKE_PREFIX_PATH="$PREFIX"
    succeed cmake --build .
    rm crashes.debug libtraces.so.debug
    succeed readelf -S crashes libtraces.so
    expect_no_match stdout '\.debug_|\.symtab'
    expect_working_programs
}

test_pkg_check_modules() {
    build_by_cmake pkg_check_modules
}

# With none of the optional libraries, and with pkg-config out of reach.
test_subdirectory_needs_only_a_compiler() {
    build_by_cmake subdirectory -DCAIRN_SOURCE="$SOURCE_DIR" -DCAIRN_WERROR=ON \
        -DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON -DCAIRN_WITH_{ZLIB,ZSTD,XZ,DEMANGLER}=OFF
}

test_only_cairn_names_are_visible() {
    nm -D --defined-only -j "$LIB/libcairn.so" | sed '/^CAIRN_1/d; s/@.*//' | sort >shared
    nm -g --defined-only -j "$LIB/libcairn.a" | sed '/^$/d; /:$/d' | sort >static
    expect_match shared '^cairn_backtrace$'
    expect_equal "$(sed '/^cairn_/d' shared static)" '' 'the list of other names'
    expect_equal "$(comm -23 shared static)" '' 'what the static library lacks'
}

test_shared_libraries_have_sonames_and_need_only_libc() {
    local name
    for name in libcairn.so.1 libcairn-crash.so.1; do
        succeed readelf -d "$LIB/$name"
        expect_match stdout "SONAME.*\[$name\]"
        expect_equal "$(sed -E '/NEEDED/!d; /\[(libc|libcairn|libgcc_s|ld-linux.*)\.so/d' stdout)" \
            '' "what else $name needs"
    done
}

test_headers_compile_alone_in_every_standard() {
    local compiler standard language
    for compiler in gcc clang; do
        for standard in c99 c11 c17 c2x c++11 c++20; do
            language=${standard%%[0-9]*}
            succeed $compiler -x "$language" -std=$standard -Wall -Wextra -pedantic -Werror \
                -fexceptions -fsyntax-only -I"$PREFIX/include" "$PROJECTS/traces.c"
        done
    done
    local header
    for header in "$PREFIX"/include/cairn/*.h; do
        succeed gcc -x c -std=c99 -Wall -Wextra -pedantic -Werror -fsyntax-only \
            -I"$PREFIX/include" - <<<"#include <cairn/${header##*/}>"
    done
}

test_the_command_runs() {
    succeed "$PREFIX/bin/cairn" --version
    expect_match stdout "$(pkg-config --modversion cairn)"
}

run_tests "$@"
