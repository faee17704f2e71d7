#!/bin/bash
# The values that programs state, however they were built.
source "$(dirname "$0")/values.sh"
source "$SUITE_DIR/stated.sh"

OPTIMISED=$SUITE_DIR/programs/optimised.c

test_optimised_code() {
    for_builds 'holds optimised.c' 'gcc -O'{1,2,3,s} 'gcc -O2 '{-gdwarf-{2,3,4},-gdwarf64,-flto,-m32} \
        'clang -O'{1,3} 'clang -O2 '{-gdwarf-{2,4},-m32,'-flto -fuse-ld=lld'}
}

test_scratch_registers_that_a_call_leaves_alone() {
    for_builds 'holds kept.c' 'gcc -O'{1,2,s} 'gcc -O2 '{-gdwarf-4,-flto,-fno-ipa-ra,-m32} 'clang -O2'
}

test_compressed_and_split_data() {
    for_builds 'holds optimised.c' {gcc,clang}' -O2 -gsplit-dwarf -gdwarf-'{4,5} \
        'gcc -O2 -m32 '{-gz,-gsplit-dwarf} 'gcc -O2 -Wl,--compress-debug-sections='{zstd,zlib-gnu} \
        'gcc -O2 -fdebug-types-section -gdwarf-'{4,5}
}

# package COMPILER VERSION PACKAGER: our unit comes second, so that none of its offsets is 0.
package() {
    succeed "$1" -O2 -gsplit-dwarf "-gdwarf-$2" -Dmain=other -c "$SUITE_DIR/programs/tail_calls.c"
    succeed "$1" -O2 -gsplit-dwarf "-gdwarf-$2" -c "$OPTIMISED"
    succeed "$1" tail_calls.o optimised.o -o program
    succeed "$3" tail_calls.dwo optimised.dwo -o program.dwp
    rm ./*.dwo
    report_crash
    check_stated "$OPTIMISED" "$1"
}

test_packages_of_split_data() {
    run_case 'gcc, DWARF 4' package gcc 4 dwp
    run_case 'clang, DWARF 5' package clang 5 llvm-dwp
}

test_separate_file_shared_by_dwz() {
    succeed gcc -O2 -g "$OPTIMISED" -o program
    succeed gcc -O3 -g "$OPTIMISED" -o twin
    succeed dwz -m shared.debug program twin
    succeed objcopy --only-keep-debug --compress-debug-sections program program.debug
    succeed objcopy --strip-all --add-gnu-debuglink=program.debug program
    report_crash
    check_stated "$OPTIMISED" 'gcc whole'

    cp twin shared.debug
    run cairn run --json -o report.json -- ./program
    expect_status SIGSEGV
    expect_no_match report.json '"value"'
}

test_shared_library() {
    succeed gcc -O2 -g -fPIC -shared -Dmain=entry "$OPTIMISED" -o libentry.so
    echo 'int entry(void); int main(void) { return entry(); }' >main.c
    succeed gcc main.c "$PWD/libentry.so" -o program
    report_crash
    expect_match report.json '"name": "mine", [^}]*"<unknown thread-local>"'
    grep -v 'main mine' "$OPTIMISED" >stated
    check_stated stated 'gcc whole'
}

test_frames_are_still_shown_without_libdw() {
    succeed gcc -O2 -g "$OPTIMISED" -o program
    touch libdw.so.1
    LD_LIBRARY_PATH=$PWD run cairn run -- ./program
    expect_status SIGSEGV
    expect_count stderr 'need libdw' 1
    expect_match stderr '^#[0-9]+ forgets at '
}

test_other_languages() {
    for_builds 'holds classes.cpp' g++ 'clang++ -fstandalone-debug'
    for_builds 'holds variants.rs' rustc
}

run_tests "$@"
