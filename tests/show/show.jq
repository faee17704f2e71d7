# Reads the data of `cairn show` as viewer/src/show/data.ts describes it. The input of each
# definition is the whole data.

def step_numbers: range(.step_count);
def kind($step): .steps.kind[$step:$step + 1];

# [{call, layout}], innermost first.
def frames($step):
  . as $run
  | [{index: .steps.call[$step], layout: .steps.layout[$step]}
     | recurse($run.calls[.index] | select(.parent) | {index: .parent, layout: .caller_layout})
     | {call: $run.calls[.index], layout: $run.layouts[.layout]}];

def cell($address; $lane; $step):
  .cells as $cells
  | ($cells.address | indices($address) | map(select($cells.lane[.] == $lane))[0]) as $cell
  | if $cell == null then null
    else ([range($cells.start[$cell]; $cells.start[$cell + 1]) | select($cells.step[.] <= $step)][-1]) as $change
      | if $change == null then null else .values[$cells.value[$change]] end
    end;

# A pointer reads "&NAME", "&frame of F", "&dead", "&freed", or "&" and its block's content.
def text($type_index; $address; $lane; $step):
  .types[$type_index] as $form
  | if $form.kind == "array" then
      "{" + ([range([$form.shown, 12] | min) as $i
              | text($form.element; $address + $i * .types[$form.element].size; $lane; $step)]
             | join(", ")) + "}"
    elif $form.members then
      "{" + ([$form.members[] as $member
              | text($member.type; $address + $member.offset; $lane + $member.lane; $step)]
             | join(", ")) + "}"
    else cell($address; $lane; $step) as $value
      | if $value == null then "?"
        elif $value | type == "string" then $value | sub("^0x[0-9a-f]+ (?=[\"<])"; "") | sub("^-?[0-9]+ (?=')"; "")
        elif $value.global then "&" + .globals[$value.global].name
        elif $value.call then
          .calls[$value.call] | if .last < $step then "&dead" else "&frame of " + .function end
        else .blocks[$value.block] as $block
          | if $block.freed and $block.freed <= $step then "&freed"
            elif $block.type == null then "&\($block.size) bytes"
            else "&" + text($block.type; $block.address; 0; $step) end
        end
    end;

# The innermost variable of that name, in any frame, or else a global.
def variable($name; $step):
  ([(frames($step)[] | .call.base as $base | .layout
     | (.slots[] | select(.role != "return_address" and (.out_of_scope | not)) | . + {address: ($base + .offset)}),
       (.in_registers[]? | . + {address: ($base - 1)})),
    .globals[]]
   | map(select(.name == $name))[0]) as $found
  | if $found then text($found.type; $found.address; $found.lane // 0; $step) else "absent" end;

def console($stream; $step): [.console[] | select(.stream == $stream and .step <= $step).text] | join("");

def call_text:
  "\(.function)(\(.args | map(.value) | join(", ")))"
  + (if .returned then " = \(.returned)" else "" end)
  + (if .via then " via \(.via)" else "" end)
  + (if .unfinished then " unfinished" else "" end)
  | gsub("0x[0-9a-f]+"; "0x");

# Each broken promise of the format.
def format_faults:
  . as $run
  | (.layouts[] | . as $layout | .slots
     | (range(1; length) as $i | select(.[$i].offset + .[$i].size != .[$i - 1].offset) | "a gap or overlap in \($layout)"),
       (select(.[-1].offset > $layout.sp) | "no slot at sp in \($layout)"),
       (.[] | select(.type and $run.types[.type].size != .size) | "the size of \(.)")),
    (step_numbers as $step | .calls[.steps.call[$step]]
     | select($step < .first or $step > .last) | "step \($step) is outside its call"),
    (step_numbers as $step | select(kind($step) == "b" and kind($step - 1) != "r") | "step \($step) follows no return"),
    (.calls[] | select((.unfinished | not) and (.last as $last | $run | kind($last) != "r")) | "\(call_text) has no return step"),
    (.calls[] | select(.parent and .via == null and .last > .first + 1) | . as $call
     | $run.layouts[$run.steps.layout[.first + 1]].slots[] | select(.role == "saved_frame_pointer") as $slot
     | $run | cell($call.base + $slot.offset; 0; $call.first + 1)
     | select(.call? != $call.parent) | "the saved frame pointer of \($call | call_text) is \(.)"),
    (.cells | [.address, .lane] | transpose | select(. != unique) | "the cells are not sorted");

# What the source expects, and the data lacks:
#   // NAME = TEXT; ...     before this line first runs ("// #2 NAME = ..." for the second time)
#   // call: TEXT           a call, as call_text gives it
#   // ends: KIND: REGEX
# The names `output` and `input` stand for the console so far.
def unmet_expectations:
  . as $run
  | [.files | to_entries[] | .key as $file | .value.text | split("\n") | to_entries[]
     | {$file, line: (.key + 1)} + (.value | capture("// (?<says>.*)"))]
  | if length == 0 then "the source expects nothing" else .[] end
  | . as {$file, $line, $says} | $run
  | if $says | startswith("call: ") then
      select(any(.calls[]; call_text == $says[6:]) | not)
      | "line \($line): no such call among \([.calls[] | select(.function as $name | $says[6:] | startswith($name + "(")) | call_text])"
    elif $says | startswith("ends: ") then
      select("\(.ending.kind): \(.ending.text)" | test("^" + $says[6:]) | not) | "line \($line): \(.ending)"
    else ($says | capture("(#(?<turn>[0-9]+) )?(?<list>.*)")) as {$turn, $list}
      | [step_numbers | select($run.steps.line[.] == $line and $run.steps.file[.] == $file)
         | select(. as $step | $run | kind($step) == "l")][($turn // "1" | tonumber) - 1] as $step
      | if $step == null then "line \($line) did not run often enough"
        else ($list | split("; ")[] | capture("(?<name>[^ ]+) = (?<wanted>.*)")) as {$name, $wanted}
          | (if $name == "output" then console("out"; $step) | tojson
             elif $name == "input" then console("in"; $step) | tojson
             else variable($name; $step) end) as $got
          | select($got != $wanted) | "line \($line): \($name) is \($got), not \($wanted)"
        end
    end;
