# shellcheck shell=bash
# A real program to record, and its call counts by cairn and by uftrace.

# duktape_script ROUNDS: it parses, matches, throws (by longjmp) and collects garbage.
duktape_script() {
    echo "function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
        var total = 0;
        for (var round = 0; round < $1; round++) {
            var items = [];
            for (var i = 0; i < 40; i++) items.push({id: i, name: 'item ' + i * round});
            total += JSON.parse(JSON.stringify(items)).map(function (item) {
                return item.name.replace(/[0-9]+/g, '<\$&>').toUpperCase();
            }).join().length + fib(10);
            try { null.field; } catch (error) { total += error.message.length; }
        }
        total"
}

# counts_by_cairn [RECORDING]
counts_by_cairn() {
    cairn report --json "$@" | jq -r '.functions[] | "\(.name) \(.calls)"' | sort
}

# counts_by_uftrace FOLDER
counts_by_uftrace() {
    uftrace report --no-pager -f call -d "$1" | awk '$1 ~ /^[0-9]+$/ { print $2, $1 }' | sort
}
