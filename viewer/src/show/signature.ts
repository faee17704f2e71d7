/** A call as it reads in a diagram, with pointers named after what they point to. */
import type { Call, TypeIndex } from "./data";
import type { Run } from "./model";

const CALLERS_SEARCHED = 32;

interface Variable {
  name?: string;
  address: number;
  type?: TypeIndex;
}

function nameWithin(run: Run, { name, address, type: index }: Variable, target: number) {
  const type = index === undefined ? undefined : run.data.types[index];
  if (!name || !type || target < address || target >= address + type.size) return undefined;
  if (type.kind !== "array") return target === address ? `&${name}` : undefined;
  const element = (target - address) / run.data.types[type.element].size;
  return element === 0 ? name : Number.isInteger(element) ? `${name}+${element}` : undefined;
}

function nameOfAddress(run: Run, call: Call, target: number): string | undefined {
  const { calls, layouts, globals } = run.data;
  const first = (variables: Variable[]) =>
    variables.map((variable) => nameWithin(run, variable, target)).find(Boolean);
  for (let level = 0; level < CALLERS_SEARCHED && call.parent !== null; level++) {
    const { slots } = layouts[call.caller_layout!];
    call = calls[call.parent];
    const slot = slots.find(({ offset }) => call.base + offset <= target);
    const name = slot && first([{ ...slot, address: call.base + slot.offset }]);
    if (name) return name;
  }
  return first(globals);
}

/** A string or a function says more than its address. */
export const withoutAddress = (value: string) => value.replace(/^0x[\da-f]+ /, "");

/** Other addresses are cut to their last digits, in which they differ. */
export function briefValue(run: Run, call: Call, value: string): string {
  const name = /^0x[\da-f]+$/.test(value) && nameOfAddress(run, call, Number(value));
  return (
    name ||
    withoutAddress(value)
      .replace(/^\d+ '/, "'")
      .replace(/^0x[\da-f]{2,}([\da-f]{4})\b/, "…$1")
  );
}

export const signature = (run: Run, call: Call) =>
  `${call.function}(${call.args.map(({ value }) => briefValue(run, call, value)).join(", ")})`;
