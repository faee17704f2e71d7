#!/usr/bin/env bash
# An error's text in each style.
source "$(dirname "$0")/../harness/harness.sh"

source_file=$SUITE_DIR/styles.c
compile_with cairn gcc -g "$source_file" -o styles
cause_line=$(marker_line "$source_file" cause) error_line=$(marker_line "$source_file" error)
cause='io_error [errno 2, No such file or directory]: "a"\x1b[2J\xff
    #0 forged'

# expect_text STYLE: holds the text against standard input, without columns and addresses.
expect_text() {
    cat >expected
    CAIRN_STYLE=$1 succeed "$SCRATCH/styles"
    sed -E 's/(:[0-9]+):[0-9]+$/\1/; s/^\(.*\] //; s/ \+ \$.*//' stdout >actual
    expect_same actual expected
}

test_default() {
    expect_text default <<END
parse_error: no settings
#0 main at $source_file:$error_line
caused by $cause
#0 open_file at $source_file:$cause_line
END
}

test_python() {
    expect_text python <<END
Traceback (most recent call last):
  File "$source_file", line $cause_line, in open_file
$cause

The error above caused the one below:

Traceback (most recent call last):
  File "$source_file", line $error_line, in main
parse_error: no settings
END
}

test_dotnet() {
    expect_text dotnet <<END
parse_error: no settings
 ---> $cause
   at open_file() in $source_file:line $cause_line
   --- End of the cause's trace ---
   at main() in $source_file:line $error_line
END
}

test_jcl() {
    expect_text jcl <<END
parse_error: no settings
main (Line $error_line, "styles.c" + 3)
caused by $cause
open_file (Line $cause_line, "styles.c" + 3)
END
}

test_json() {
    CAIRN_STYLE=json succeed "$SCRATCH/styles"
    expect_count stdout '' 1
    expect_equal "$(jq -c '[.version, .error, [.threads[0].frames[].line], (.modules | length)]' stdout)" \
        "[1,{\"type\":\"parse_error\",\"message\":\"no settings\"},[$error_line],1]"
    expect_equal "$(jq -ac '.causes[] | [.type, .errno, .message, .frames[].line]' stdout)" \
        "[\"io_error\",2,\"\\\"a\\\"\\u001b[2J\\ufffd\\n#0 forged\",$cause_line]"
}

test_report_of_a_stripped_program_is_resolved_later() {
    local style
    mkdir debug
    cp "$SCRATCH/styles" debug/
    strip -o stripped "$SCRATCH/styles"
    for style in default python dotnet jcl json; do
        CAIRN_STYLE=$style CAIRN_REPORT_FILE=$style.log run ./stripped throw
        expect_status SIGABRT
        expect_no_match $style.log styles.c
        succeed cairn resolve --debug-path debug $style.log
        expect_equal "$(grep -o styles.c stdout | wc -l)" 3 "the resolved frames in $style"
    done
}

run_tests "$@"
