/** Which calls the tree shows: all of a small run; of a large one, those around the current call. */
import type { CallIndex } from "../data";
import type { Run } from "../model";

export interface Branch {
  /** -1 is the root above the outermost calls, which is not drawn. */
  call: CallIndex;
  /** If set, it stands for the calls from `call` up to this one, or for that many callers. */
  fold?: { end: CallIndex } | { callers: number };
  children: Branch[];
}

export const MOST_CALLS_IN_WHOLE_TREE = 200;
const LEVELS_ABOVE = 4;
const SIBLINGS_EACH_SIDE = 2;
const MOST_BRANCHES = 24;

export function wholeTree(run: Run, call: CallIndex = -1): Branch {
  return {
    call,
    children: run.children(call < 0 ? null : call).map((child) => wholeTree(run, child)),
  };
}

/** Of the first `begun` calls. */
export function treeAround(run: Run, stack: CallIndex[], begun: number): Branch {
  const callers = stack.length > 2 * LEVELS_ABOVE ? stack.length - 1 - LEVELS_ABOVE : 0;
  const path = stack.slice(callers);
  const folded = (call: CallIndex, end: CallIndex): Branch[] =>
    call < end ? [{ call, fold: { end }, children: [] }] : [];
  const top: Branch = callers
    ? { call: stack[callers - 1], fold: { callers }, children: [] }
    : { call: -1, children: [] };

  // Breadth first, so that what is left folded lies deepest.
  const queue = [top];
  for (const branch of queue) {
    const end = Math.min(begun, run.treeEnd[branch.call] ?? begun);
    if (branch !== top && queue.length > MOST_BRANCHES && !path.includes(branch.call)) {
      branch.children = folded(branch.call + 1, end);
      continue;
    }
    const children = branch.fold
      ? [path[0]]
      : run.children(branch.call < 0 ? null : branch.call).filter((child) => child < begun);
    const centre = children.findLastIndex((child) => child <= stack.at(-1)!);
    const first = Math.max(0, centre - SIBLINGS_EACH_SIDE);
    const near = children
      .slice(first, first + 2 * SIBLINGS_EACH_SIDE + 1)
      .map((call) => ({ call, children: [] }));
    queue.push(...near);
    if (near.length)
      branch.children = [
        ...folded(children[0], near[0].call),
        ...near,
        ...folded(children[first + near.length] ?? end, end),
      ];
  }
  return callers ? { call: -1, children: [top] } : top;
}
