#!/usr/bin/env bash
# Parsing of the command line, and what is said about a wrong one.
# sanitize: yes
source "$(dirname "$0")/../harness/harness.sh"

sample=$BUILD_DIR/tests/cli/cli_sample

# refuses MESSAGE COMMAND...
refuses() {
    run "${@:2}"
    expect_status 2
    expect_empty stdout
    expect_equal "$(head -n 1 stderr)" "cairn: $1"
}

test_each_kind_of_value_is_stored() {
    succeed "$sample" show a -Ls --style=x --folder p --folder=q --shape square b --depth 7 \
        --lim 2k --timeout .5 -- -c
    expect_equal "$(<stdout)" \
        'loud=1 style=x folders=2 shape=1 depth=7 limit=2048 timeout=0.5: a b -c'
}

test_a_programs_options_are_its_own() {
    succeed "$sample" start --depth 1 prog --loud -- --help
    expect_match stdout '^loud=0 .* depth=1 .*: prog --loud -- --help$'
}

test_a_link_runs_its_command() {
    ln -s "$sample" x86_64-linux-gnu-shown
    succeed ./x86_64-linux-gnu-shown -l word
    expect_match stdout '^loud=1 .*: word$'
}

test_mistakes_get_a_suggestion() {
    refuses "unknown command 'reslove': did you mean 'resolve'?" cairn reslove
    refuses "unknown command 'xyzzy'" cairn xyzzy
    refuses "unknown option '--verison': did you mean '--version'?" cairn --verison
    refuses "unknown option '--ouptut': did you mean '--output'?" "$sample" show --ouptut=x
    refuses "unknown option '-depth': did you mean '--depth'?" "$sample" show -depth 3
    refuses "unknown option '-z'" "$sample" show -lz
    refuses "unknown --shape 'Round': did you mean 'round'?" "$sample" show --shape Round
    expect_match stderr "^Try 'cairn show --help'"
}

test_bad_values_are_refused() {
    refuses "-o needs a value: --output FILE" "$sample" show -o
    refuses "--loud takes no value" "$sample" show --loud=1
    refuses "--shape takes one of round|square, not 'x'" "$sample" show --shape x
    refuses "--depth takes a whole number, not '-1'" "$sample" show --depth -1
    refuses "--depth takes a whole number, not '1k'" "$sample" show --depth 1k
    refuses "--limit 99999999999G is too large" "$sample" show --limit 99999999999G
    refuses "--timeout takes a number of seconds, not 'nan'" "$sample" show --timeout nan
}

test_control_characters_stay_text() {
    run cairn $'\e[2Jxy\nz'
    expect_no_match stderr $'\e'
    expect_match stderr "2Jxy.*z'$"
}

test_version_and_no_command() {
    succeed cairn --version
    expect_match stdout '^cairn [0-9]+\.[0-9]+\.[0-9]+$'
    run cairn
    expect_status 2
    expect_match stderr '^  resolve '
}

run_tests "$@"
