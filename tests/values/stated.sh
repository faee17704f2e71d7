# shellcheck shell=bash
# Holds cairn's values against those that a program states in its comments, as bash patterns:
#   // shows: FUNCTION NAME = PATTERN     in every build
#   // may: ...                           that, or else it is wholly or partly optimised out
#   // gcc: ...                           `shows` for gcc on x86-64, else `may`
#   // whole: ...                         the same, but not with split DWARF, where gcc writes less
#   // type: FUNCTION NAME = TYPE         exactly
#   // names: FUNCTION NAME...            all its variables, in order

# report_crash ARGUMENT...: runs ./program and leaves the report in report.json.
# shellcheck disable=SC2120 # most programs take none
report_crash() {
    run cairn run --json -o report.json -- ./program "$@"
    expect_status SIGSEGV
    expect_no_match stderr .
}

# check_stated SOURCE [KINDS]: the kinds of statement that must hold besides `shows`.
check_stated() {
    local -A values types names
    local function name type value kind rest key stated checked=0
    while IFS=$'\t' read -r function name type value; do
        key="$function $name"
        values[$key]=$value types[$key]=$type names[$function]+=" $name"
    done < <(jq -r '.threads[0].frames[] | .function as $function | (.args + .locals)[]?
        | "\($function)\t\(.name)\t\(.type)\t\(.value)"' report.json)
    while read -r _ kind function name rest; do
        value=${values["$function $name"]-absent} stated=${rest#= }
        case $kind in
        type:) expect_equal "${types["$function $name"]-absent}" "$stated" "the type of $name" ;;
        names:) expect_equal "${names[$function]-}" " $name $rest" "$function's variables" ;;
        *)
            [[ " shows ${2-} " == *" ${kind%:} "* || $value != @(absent|*'<'@(optimized|unknown)*) ]] ||
                continue
            # shellcheck disable=SC2053 # it is a pattern
            [[ $value == $stated ]] || fail "$function's $name is $value, not $stated"
            ;;
        esac
        checked=$((checked + 1))
    done < <(grep -E '^ *// (shows|gcc|whole|may|type|names): ' "$1")
    ((checked)) || fail "nothing was checked"
}

# holds SOURCE COMPILER FLAG...
holds() {
    local source=$SUITE_DIR/programs/$1 compiler=$2
    shift 2
    succeed "$compiler" -g "$@" "$source" -o program
    report_crash
    case "$compiler $*" in
    *-m32*) check_stated "$source" ;;
    gcc*-gsplit-dwarf*) check_stated "$source" gcc ;;
    gcc*) check_stated "$source" 'gcc whole' ;;
    *) check_stated "$source" ;;
    esac
}
