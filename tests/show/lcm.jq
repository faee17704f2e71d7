# Holds a recording ($run) against what lcm.gdb printed (the input). Prints each difference.
include "show";

def number: ltrimstr("0x") | explode | reduce .[] as $digit (0; 16 * . + $digit - (if $digit > 57 then 87 else 48 end));

def state:
  (.[0] | fromjson)
  + (.[1] | capture("^Line (?<line>[0-9]+) of .* (starts at|is at) address 0x[0-9a-f]+ <(?<function>[a-z]+)") | .line |= tonumber)
  + {variables: [.[] | select(startswith("{\"name")) | fromjson],
     bases: [.[] | capture("^Stack level [0-9]+, frame at (?<at>0x[0-9a-f]+)").at | number],
     saved: [.[] | select(test("^  [er]..? at 0x")) | scan("([er]..) at (0x[0-9a-f]+)") | {name: .[0], address: (.[1] | number)}],
     words: [.[] | capture("^(?<at>0x[0-9a-f]+):\t(?<words>.*)") | (.at | number) as $at
             | .words | split("\t") | to_entries[] | {key: "\($at + 4 * .key)", value: (.value | tonumber)}] | from_entries};

def states: [split("\n{\"pc\"")[1:][] | "{\"pc\"" + . | split("\n") | state];

# The steps that these instructions should make, from gdb's lines and the opcodes alone.
def expected_steps($word):
  reduce range(length) as $i ({states: ., steps: [], lines: []};
    .states[$i] as $now | (if $i > 0 then .states[$i - 1] else {code: 232} end) as $before
    | def add($kind): .steps += [$now + {$kind}];
      if $before.code == 232 and $before.function != $now.function then add("c") | .lines += [null] | .opening = $now.line
      elif $before.code == 195 then .lines |= .[:-1] | if $word == 4 and $now.code == 131 then .cleans = true else add("b") end
      elif .cleans then .cleans = false | add("b")
      else . end
    | if .lines[-1] == null and $now.line == .opening then .
      elif .lines[-1] == null then .steps += [$now + {kind: "e", line: .opening}] | add("l") | .lines[-1] = $now.line
      elif .lines[-1] != $now.line then
        (if .steps[-1].pc == $now.pc and .steps[-1].kind == "b" then .steps[-1].line = .lines[-1] else . end)
        | add("l") | .lines[-1] = $now.line
      else . end
    | if $now.code == 195 then add("r") else . end)
  | .steps;

def differs($what; $ours; $theirs): select($ours != $theirs) | "\($what) is \($ours), but gdb has \($theirs)";

def slot_differences($step; $gdb; $call; $is_set_up):
  . as $slot | ($call.base + .offset) as $address
  | ($run | cell($address; 0; $step)) as $value
  | "\(.role) \(.name // "") at \($address)" as $what
  | (select($value and .type)
     | differs("the value of \($what)";
               $value | .text? // . | if . == "NULL" then 0 elif startswith("0x") then number else tonumber end;
               $gdb.words["\($address)"] + (if $slot.size == 8 then 4294967296 * $gdb.words["\($address + 4)"] else 0 end))),
    (select(.role | IN("argument", "return_address", "saved_frame_pointer")) | select($value == null) | "\($what) has no value"),
    (select($is_set_up and (.role | IN("argument", "local")) and (.out_of_scope | not))
     | select(any($gdb.variables[]; .name == $slot.name and .address == $address
                                    and ($value == null or $value == "\(.value)")) | not)
     | "gdb has no \($what)"),
    (select(.role == "saved_frame_pointer" or (.role == "return_address" and .name == null))
     | select($call.function != "main" or $run.machine.word_size == 8)
     | select(any($gdb.saved[]; .address == $address and .name[1:] == (if $slot.name then "bp" else "ip" end)) | not)
     | "gdb has no \($what)");

def step_differences($step; $gdb):
  ($run | frames($step)) as $frames | ($run | kind($step)) as $kind
  | $frames[0] as {$call, $layout}
  | differs("the step"; [$kind, $call.function, $run.steps.line[$step]]; [$gdb.kind, $gdb.function, $gdb.line]),
    differs("sp"; $call.base + $layout.sp; $gdb.sp),
    (select($layout.fp) | differs("fp"; $call.base + $layout.fp; $gdb.fp)),
    differs("the depth"; $frames | length; $gdb.bases | length),
    ($frames | to_entries[] | (.key > 0 or ($kind | IN("c", "r") | not)) as $is_set_up | .value
     | .call as $owner | .layout.slots[] | slot_differences($step; $gdb; $owner; $is_set_up)),
    (select($kind == "l") | $gdb.variables[] | . as $wanted
     | select(any($frames[]; .call.base as $base | any(.layout.slots[]; .name == $wanted.name and $base + .offset == $wanted.address)) | not)
     | "no slot holds \(.)");

(states | expected_steps($run.machine.word_size)) as $expected
| differs("the number of steps"; $run.step_count; $expected | length),
  (range($run.step_count) as $step | step_differences($step; $expected[$step]) | "step \($step): \(.)")
