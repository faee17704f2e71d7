/** Calls that repeat an earlier one's function and arguments, and what memoising would save. */
import type { CallIndex } from "../data";
import type { Run } from "../model";

export interface Repeats {
  /** By call: 1 the first time that it is made, 2 the second, and so on. */
  occurrence: Uint32Array;
  /** By the number of calls begun: how many of them are repeats. */
  repeated: Uint32Array;
  /** The same: how many would not have run, had results been remembered. */
  saved: Uint32Array;
}

const isKnown = (value: string) => value !== "?" && value !== "<unknown>";

export function findRepeats({ data: { calls }, treeEnd }: Run): Repeats {
  const occurrence = new Uint32Array(calls.length).fill(1);
  const repeated = new Uint32Array(calls.length + 1);
  const saved = new Uint32Array(calls.length + 1);
  const latest = new Map<string, CallIndex>();
  let savedUntil = 0;
  calls.forEach((call, index) => {
    const isComparable = call.args.length > 0 && call.args.every(({ value }) => isKnown(value));
    const key = call.args.reduce(
      (text, { value }) => `${text}\n${value}`,
      `${call.function_index}`,
    );
    const earlier = isComparable ? latest.get(key) : undefined;
    latest.set(key, index);
    if (earlier !== undefined) {
      occurrence[index] = occurrence[earlier] + 1;
      const { returned, last } = calls[earlier];
      if (returned !== null && returned === call.returned && last < call.first)
        savedUntil = Math.max(savedUntil, treeEnd[index]);
    }
    repeated[index + 1] = repeated[index] + Number(earlier !== undefined);
    saved[index + 1] = saved[index] + Number(index < savedUntil);
  });
  return { occurrence, repeated, saved };
}
