#!/usr/bin/env bash
# Builds and runs one scenario program with each compiler and level. Its `// key: value` comments
# say how, and what must come of it.
#
#   compilers: gcc clang    these are the defaults; a .cpp file gets g++ and clang++
#   levels: -O0 -O2
#   link: cairn             or cairn-crash, or none
#   flags: FLAGS            for the compiler, after -g and the level
#   variant: FLAGS          one more row of the table: each variant is built and run separately
#   sources: FILES          more files with markers, from the scenario's folder
#   before: COMMAND         run before the build; it sees $CC, $CFLAGS, $SOURCE and $HERE
#   after: COMMAND          run after the build, which made ./program
#   sanitize: yes           run in sanitized builds too, with the build's compiler
#
#   run: COMMAND            by default ./program. Each starts a new run; the expectations that
#                           follow are that run's, and those before the first are every run's
#   status: N|SIGNAME       by default 0
#   frames: LIST            the next trace in the output; see frames.sh. A list that ends in <
#                           goes on in the next `frames` line
#   output: REGEX           some line of standard output or error matches
#   once: REGEX             exactly one does
#   never: REGEX            none does
#   check: COMMAND          succeeds; it can read the files stdout, stderr and output

SOURCE=$(realpath "$1")
HERE=${SOURCE%/*}
export SOURCE HERE
HARNESS=$(realpath "$(dirname "$0")")
source "$(dirname "$0")/harness.sh"
source "$HARNESS/frames.sh"

declare -A settings=([compilers]='gcc clang' [levels]='-O0 -O2' [link]=cairn)
variants=() runs=() expectations=('')

read_directives() {
    local key value
    while read -r _ key value; do
        key=${key%:}
        case $key in
        compilers | levels | link | sanitize) settings[$key]=$value ;;
        flags | sources) settings[$key]+=" $value" ;;
        before | after) settings[$key]+=$value$'\n' ;;
        variant) variants+=("$value") ;;
        run) runs+=("$value") expectations+=('') ;;
        status | frames | output | once | never | check)
            expectations[-1]+="$key $value"$'\n'
            ;;
        *) fail "unknown directive '$key' in $SOURCE" ;;
        esac
    done < <(grep -E '^// [a-z]+:( |$)' "$SOURCE")
    ((${#variants[@]})) || variants=('')
    ((${#runs[@]})) || runs=(./program) expectations+=('')
    [[ -z $BUILD_SANITIZE ]] || settings[compilers]=$BUILD_COMPILER
}

build_program() {
    local command
    eval "${settings[before]-}"
    eval "command=($CC $CFLAGS \"\$SOURCE\" -o program ${settings[flags]-})"
    if [[ ${settings[link]} == none ]]; then
        "${command[@]}"
    else
        compile_with "${settings[link]}" "${command[@]}"
    fi
    eval "${settings[after]-}"
}

# check_run COMMAND EXPECTATIONS
check_run() {
    local key value expected_status=0 traces=0
    [[ $2 ]] || fail "nothing is expected of: $1"
    run bash -c "$1"
    cat stdout stderr >output
    while read -r -u 3 key value; do
        case $key in
        status) expected_status=$value ;;
        frames) expect_frames output "$value" $((++traces)) ;;
        output) expect_match output "$value" ;;
        once) expect_count output "$value" 1 ;;
        never) expect_no_match output "$value" ;;
        check) eval "$value" ;;
        esac
    done 3<<<"${2//$' <\nframes '/ < }"
    expect_status "$expected_status"
}

# check_build COMPILER FLAGS
check_build() {
    export CC=$1 CFLAGS="-g -D_GNU_SOURCE -pthread $2"
    [[ $SOURCE != *.cpp ]] || CC=${CC/clang/clang++} CC=${CC/gcc/g++}
    build_program
    local i
    for i in "${!runs[@]}"; do
        check_run "${runs[i]}" "${expectations[0]}${expectations[i + 1]}"
    done
}

read_directives
read -ra sources <<<"${settings[sources]-}"
read_markers "$SOURCE" "${sources[@]/#/$HERE/}"
for compiler in ${settings[compilers]}; do
    for level in ${settings[levels]}; do
        for variant in "${variants[@]}"; do
            run_case "$compiler $level $variant" check_build "$compiler" "$level $variant"
        done
    done
done
((failures == 0))
