#!/bin/bash
# cairn stack CORE.
# sanitize: yes
source "$(dirname "$0")/subjects.sh"

build bank "$SCRATCH/bank"

take_core() {
    start "$@"
    succeed gcore -o taken "$pid"
    mv "taken.$pid" core
    kill -KILL "$pid"
    finish
}

# Only where the kernel writes cores into the working folder can a test get one of those. Elsewhere
# gdb writes it.
crash_to_core() {
    local pattern
    pattern=$(</proc/sys/kernel/core_pattern)
    if [[ $pattern == core?(.%p) && $(ulimit -H -c) == unlimited ]]; then
        run prlimit --core=unlimited: "$@"
        expect_status SIGSEGV
        [[ -e core ]] || mv core.* core
    else
        succeed gdb -nx -batch -ex run -ex 'gcore core' --args "$@"
    fi
}

expect_bank() {
    expect_match stdout 'deadlock: thread ([0-9]+) waits for thread [0-9]+, which waits for thread \1$'
    expect_match stdout '^#[0-9]+ pay at .*bank.c:'"$(marker_line "$SUITE_DIR/programs/bank.c" pay)"
    expect_match stdout '^#[0-9]+ save at .*bank.c:'"$(marker_line "$SUITE_DIR/programs/bank.c" save)"
    expect_no_match stdout 'ends early'
}

test_cores_of_gcore_and_of_a_crash() {
    local flags
    for flags in -O2 -m32 -static; do
        build bank bank $flags
        take_core ./bank
        succeed cairn stack core
        expect_bank
        expect_no_match stdout SIG
        expect_match stdout '^3 threads with the same stack:$'
        expect_frames stdout '... < main'
        rm core
        crash_to_core ./bank plain crash
        succeed cairn stack --values core
        expect_bank
        expect_match stdout '^cairn: SIGSEGV: write to a null pointer \(address 0x0\), thread [0-9]+ "bank"$'
        expect_frames stdout main@crash
        expect_match stdout '^    local amount = 120$'
    done
}

test_a_core_after_cairn_run_has_the_fault() {
    [[ $(</proc/sys/kernel/core_pattern) == core?(.%p) && $(ulimit -H -c) == unlimited ]] || return 0
    ASAN_OPTIONS=disable_coredump=0 crash_to_core cairn run --json -o report bank plain crash
    succeed cairn stack --json core
    local essence='[.pid, .reason, .fingerprint, .threads[0].frames[].address]'
    expect_json stdout "$essence" "$(jq -c "$essence" report)"
}

test_moved_files_are_found_and_rebuilt_ones_ignored() {
    local here=$PWD
    cp "$SCRATCH/bank" bank
    crash_to_core ./bank plain crash
    mkdir -p "root$here" builds
    cp bank "root$here/bank"
    mv bank builds/old
    succeed cairn stack core
    expect_match stdout "^note: $here/bank is missing: .*--debug-path"
    build bank bank -O1
    succeed cairn stack --exe bank core
    expect_match stdout "^note: $here/bank is now another build"
    expect_match stdout '^note: bank is not used'
    expect_match stdout 'ends early: the file .* is missing'
    expect_match stdout 'deadlock: '
    expect_no_match stdout 'bank\.c|overwritten'
    expect_frames stdout '? < END'
    local option
    for option in --exe=builds/old --sysroot=root --debug-path=builds; do
        succeed cairn stack $option core
        expect_bank
    done
}

test_a_file_without_build_id_must_have_the_same_headers() {
    build bank bank -Wl,--build-id=none
    take_core ./bank
    succeed cairn stack core
    expect_bank
    build bank bank -Wl,--build-id=none -O1
    succeed cairn stack core
    expect_match stdout 'bank is now another build'
    expect_no_match stdout 'bank\.c'
}

test_a_cut_off_core() {
    crash_to_core "$SCRATCH/bank" plain crash
    local notes
    notes=$(($(readelf -lW core | awk '$1 == "NOTE" { print $2 }')))
    head -c 300 core >stump
    expect_refusal 'stump is cut off' cairn stack stump
    # gdb puts the notes last, where any cut takes them.
    ((notes < 100000)) || return 0
    truncate -s 200K core
    succeed cairn stack core
    expect_frames stdout 'main@crash < END'
    expect_match stdout 'ends early: the core file is cut off'
    expect_match stdout '^note: the core file is cut off: it has 204800 of its [0-9]+ bytes'
    expect_no_match stdout overwritten
}

test_what_is_no_core_gets_the_cause() {
    expect_refusal 'cannot read absent: no such file' cairn stack absent
    expect_refusal 'cannot read \.: .*(folder|directory)' cairn stack .
    expect_refusal 'is not a core file, but a program' cairn stack "$SCRATCH/bank"
    : >empty
    expect_refusal 'empty is not a core file: the file is empty' cairn stack empty
    echo text | gzip >core.gz
    expect_refusal 'not an ELF file.*unpacked' cairn stack core.gz
    take_core bank
    expect_refusal 'cannot read absent' cairn stack --exe absent core
    expect_refusal 'absent is not a folder' cairn stack --sysroot absent core
}

test_damaged_cores_never_crash_or_hang_it() {
    gcc -O1 "$SUITE_DIR/programs/damage.c" -o damage
    build bank bank -static
    crash_to_core ./bank plain crash
    local seed notes size
    read -r notes size < <(readelf -lW core | awk '$1 == "NOTE" { print $2, $5 }')
    for seed in {1..150}; do
        # The same damage a second time undoes it.
        ./damage core "$seed" 0 2048 $((notes)) $((size))
        TIME_LIMIT=20 run cairn stack --values core
        ((status == 0)) || grep -q '^cairn: core ' stderr || fail "seed $seed: status $status"
        ./damage core "$seed" 0 2048 $((notes)) $((size))
    done
}

run_tests "$@"
