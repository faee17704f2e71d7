/** One line on what this step does, and where it stands among the three phases of a call. */
import { classes, counted, fit, printable } from "../shared/text";
import type { Call, StepKind } from "./data";
import type { Frame, Moment, Run } from "./model";
import { withoutAddress } from "./signature";

const PHASES = [
  { name: "Call", kinds: "c" },
  { name: "Set up and run", kinds: "el" },
  { name: "Return", kinds: "rb" },
];
const MOST_NAMED = 4;

const short = (value: string) => fit(withoutAddress(value), 24);

function listed(items: string[], joint: string): string {
  const more = items.length - MOST_NAMED;
  return items.slice(0, MOST_NAMED).join(joint) + (more > 0 ? ` and ${more} more` : "");
}

const callerOf = (run: Run, call: Call) =>
  call.via?.replace(/^signal (.*)/, "For $1, the kernel") ??
  (call.parent === null ? "The C library" : run.data.calls[call.parent].function);

function passing(run: Run, { call }: Frame): string {
  const registers = run.data.functions[call.function_index].args_in;
  const carried: string[] = [];
  const pushed: string[] = [];
  call.args.forEach(({ name, value }, index) => {
    const text = `${name} = ${short(value)}`;
    if (registers[index]?.length) carried.push(`${text} in ${registers[index].join(":")}`);
    else pushed.unshift(text);
  });
  const acts = [
    carried.length > 0 && `puts ${listed(carried, ", ")}`,
    pushed.length > 0 &&
      `pushes ${listed(pushed, ", then ")}${pushed.length > 1 ? " (right to left)" : ""}`,
  ].filter(Boolean);
  const before = acts.length ? `${acts.join(", ")}, and ` : "";
  return `${callerOf(run, call)} ${before}calls ${call.function}; the call pushes the return address.`;
}

function settingUp(run: Run, { call, layout }: Frame): string {
  const { frame_pointer, stack_pointer } = run.data.machine;
  const { args_in } = run.data.functions[call.function_index];
  const saves = layout.slots.some((slot) => slot.role === "saved_frame_pointer");
  const taken = (layout.fp ?? layout.sp) - layout.sp;
  const acts = [
    saves
      ? `saves the caller's ${frame_pointer} and points ${frame_pointer} at it`
      : "sets up its frame",
    saves && taken > 0 && `moves ${stack_pointer} down ${counted(taken, "byte")}`,
    args_in.some((registers) => registers.length) && "copies its arguments into the frame",
  ].filter(Boolean);
  return `${call.function} ${acts.join(", then ")}.`;
}

function returning(run: Run, { call }: Frame): string {
  const place = run.data.functions[call.function_index].result_in.join(":");
  const result =
    call.returned === null
      ? ""
      : `leaves its result, ${short(call.returned)}, in ${place === "memory" ? "the caller's memory" : place} and `;
  return `${call.function} ${result}releases its frame; ${run.data.machine.frame_pointer} is the caller's again.`;
}

function resuming(run: Run, { call }: Frame, step: number): string {
  const { layouts, steps } = run.data;
  const callee = run.callAt(step - 1);
  const pushed = layouts[steps.layout[step - 1]].slots.some(
    (slot) => slot.role === "argument" && slot.offset >= 0,
  );
  const result = callee.returned === null ? "" : ` with ${short(callee.returned)}`;
  const removal = pushed && !callee.via ? ", and removes the arguments that it pushed" : "";
  const way = callee.via ? `${callee.via} has returned` : "The return address is popped";
  return `${way}: ${call.function} goes on at line ${steps.line[step]}${callee.via ? "" : result}${removal}.`;
}

const CAPTIONS: Record<StepKind, (run: Run, frame: Frame, step: number) => string> = {
  c: passing,
  e: settingUp,
  l: (run, { call }, step) => `${call.function} is about to run line ${run.data.steps.line[step]}.`,
  r: returning,
  b: resuming,
  x: () => "", // the ending says it
};

export function Caption({ run, step, stack }: Moment) {
  const kind = run.kindAt(step);
  const { ending, notes } = run.data;
  const isLast = step === run.lastStep;
  const text =
    isLast && kind !== "r"
      ? ""
      : CAPTIONS[kind](run, run.frame(step, stack, stack.length - 1), step);
  return (
    <div id="caption">
      <ol aria-label="The phases of a call">
        {PHASES.map(({ name, kinds }, index) => (
          <li aria-current={kinds.includes(kind) && "step"}>
            <b>{index + 1}</b> {name}
          </li>
        ))}
      </ol>
      <p aria-live="polite">
        {printable(text)}{" "}
        {isLast && (
          <strong class={classes("ending", (ending.kind !== "exit" || !!ending.status) && "bad")}>
            {printable([ending.text, ...notes].join(" "))}
          </strong>
        )}
      </p>
    </div>
  );
}
