/** A recorded run, and the questions that the views ask of it. */
import { firstWhere } from "../shared/numbers";
import type { Call, CallIndex, Layout, Pointer, Show, StepIndex, StepKind, Value } from "./data";

export interface Frame {
  index: CallIndex;
  call: Call;
  layout: Layout;
}

/** What each view is given. */
export interface Moment {
  run: Run;
  step: StepIndex;
  /** The calls on the stack, outermost first. */
  stack: CallIndex[];
  go: (step: StepIndex) => void;
}

export interface Edge {
  caller: number;
  callee: number;
  /** The steps at which its calls begin. */
  starts: StepIndex[];
}

export const countUpTo = (steps: StepIndex[], step: StepIndex) =>
  firstWhere(steps.length, (index) => steps[index] > step);

export class Run {
  readonly lastStep: StepIndex;
  /** By call; the outermost has depth 1. */
  readonly depth: Uint32Array;
  /** By call: the first later call that it did not lead to. */
  readonly treeEnd: Uint32Array;
  /** By function: the steps at which its calls begin. */
  readonly starts: StepIndex[][];
  readonly edges: Edge[];
  readonly deepestCall: CallIndex = 0;
  /** Whether it has heap blocks or globals, which are drawn together. */
  readonly hasHeap: boolean;

  constructor(readonly data: Show) {
    const { calls, functions } = data;
    this.lastStep = data.step_count - 1;
    this.hasHeap = data.blocks.length + data.globals.length > 0;
    this.depth = new Uint32Array(calls.length);
    this.treeEnd = new Uint32Array(calls.length);
    this.starts = functions.map(() => []);
    const edges = new Map<number, Edge>();
    for (let index = 0; index < calls.length; index++) {
      const { parent, first, function_index: callee } = calls[index];
      this.depth[index] = parent === null ? 1 : this.depth[parent] + 1;
      if (this.depth[index] > this.depth[this.deepestCall]) this.deepestCall = index;
      this.starts[callee].push(first);
      if (parent === null) continue;
      const caller = calls[parent].function_index;
      const key = caller * functions.length + callee;
      if (!edges.has(key)) edges.set(key, { caller, callee, starts: [] });
      edges.get(key)!.starts.push(first);
    }
    this.edges = [...edges.values()];
    for (let index = calls.length - 1; index >= 0; index--) {
      const { parent } = calls[index];
      this.treeEnd[index] ||= index + 1;
      if (parent !== null) this.treeEnd[parent] ||= this.treeEnd[index];
    }
  }

  kindAt(step: StepIndex) {
    return this.data.steps.kind[step] as StepKind;
  }

  callAt(step: StepIndex): Call {
    return this.data.calls[this.data.steps.call[step]];
  }

  depthAt(step: StepIndex): number {
    return this.depth[this.data.steps.call[step]];
  }

  stackAt(step: StepIndex): CallIndex[] {
    const stack = new Array<CallIndex>(this.depthAt(step));
    let call: CallIndex | null = this.data.steps.call[step];
    for (let level = stack.length - 1; call !== null; call = this.data.calls[call].parent)
      stack[level--] = call;
    return stack;
  }

  frame(step: StepIndex, stack: CallIndex[], level: number): Frame {
    const { calls, layouts, steps } = this.data;
    const layout =
      level + 1 < stack.length ? calls[stack[level + 1]].caller_layout! : steps.layout[step];
    return { index: stack[level], call: calls[stack[level]], layout: layouts[layout] };
  }

  /** How many calls have begun by then. */
  callsBy(step: StepIndex): number {
    const { calls } = this.data;
    return firstWhere(calls.length, (index) => calls[index].first > step);
  }

  /** The calls that one makes; with null, the outermost ones. */
  children(call: CallIndex | null): CallIndex[] {
    const end = call === null ? this.data.calls.length : this.treeEnd[call];
    const children = [];
    for (let child = (call ?? -1) + 1; child < end; child = this.treeEnd[child])
      children.push(child);
    return children;
  }

  read(step: StepIndex, address: number, lane: number): { value: Value; isNew: boolean } {
    const { cells, values } = this.data;
    const cell = firstWhere(
      cells.address.length,
      (index) => (cells.address[index] - address || cells.lane[index] - lane) >= 0,
    );
    const isListed = cells.address[cell] === address && cells.lane[cell] === lane;
    const start = cells.start[cell];
    const changes = isListed ? cells.start[cell + 1] - start : 0;
    const past = firstWhere(changes, (index) => cells.step[start + index] > step);
    if (!past) return { value: null, isNew: false };
    const value = values[cells.value[start + past - 1]];
    return { value, isNew: value !== null && step > 0 && cells.step[start + past - 1] === step };
  }

  isFreed(step: StepIndex, block: number): boolean {
    return step >= (this.data.blocks[block].freed ?? Infinity);
  }

  /** Why a pointer dangles, if it does. */
  dangling(step: StepIndex, { call, block }: Pointer): "freed" | "dead frame" | undefined {
    if (call !== undefined) return step > this.data.calls[call].last ? "dead frame" : undefined;
    return block !== undefined && this.isFreed(step, block) ? "freed" : undefined;
  }

  /** The next line of this call or, after its return, the step that follows. */
  stepOver(step: StepIndex): StepIndex {
    const depth = this.depthAt(step);
    const isInside = (at: StepIndex) =>
      this.depthAt(at) > depth || (this.depthAt(at) === depth && this.kindAt(at) === "b");
    do step++;
    while (step < this.lastStep && isInside(step));
    return step;
  }

  stepOut(step: StepIndex): StepIndex {
    return this.callAt(step).last + 1;
  }

  /** The next time that a line is reached, from the start again after the last time. */
  nextVisit(step: StepIndex, file: number, line: number): StepIndex {
    const { steps, step_count } = this.data;
    for (let ahead = 1; ahead < step_count; ahead++) {
      const at = (step + ahead) % step_count;
      if (steps.line[at] === line && steps.file[at] === file) return at;
    }
    return step;
  }
}
