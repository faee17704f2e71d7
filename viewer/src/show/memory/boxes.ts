/** The frames, registers, globals and heap blocks of one step, each as a titled box of rows. */
import { range } from "../../shared/numbers";
import { counted, grouped } from "../../shared/text";
import type { CallIndex, Pointer, Slot } from "../data";
import type { Frame } from "../model";
import { signature } from "../signature";
import { type Reader, type Row, gap, rowsOf } from "./rows";

export interface Box {
  key: string;
  kind: "frame" | "registers" | "global" | "block" | "freed" | "gap";
  /** Empty for a box that has only rows. */
  title: string;
  tag?: string;
  rows: Row[];
  frame?: Frame;
  /** Where its own frame pointer points, once it has one. */
  framePointer?: number;
}

const OUTER_FRAMES = 2;
const INNER_FRAMES = 8;
const MOST_BLOCKS = 12;
const UNFOLDED = 10;

export const hex = (address: number) => `0x${address.toString(16)}`;

export const keyOfTarget = ({ call, block, global }: Pointer) =>
  call !== undefined ? `call ${call}` : block !== undefined ? `block ${block}` : `global ${global}`;

const gapBox = (key: string, row: Row): Box => ({ key, kind: "gap", title: "", rows: [row] });

function slotLabel({ run }: Reader, { call }: Frame, slot: Slot): { name: string; tag: string } {
  const { machine, functions } = run.data;
  switch (slot.role) {
    case "return_address": {
      const target =
        call.via || call.parent === null ? "to library" : `to line ${call.caller_line}`;
      // A function that realigns the stack pushes it again.
      return { name: "return address", tag: slot.name ? "a copy" : target };
    }
    case "saved_frame_pointer":
      return { name: `saved ${machine.frame_pointer}`, tag: "frame pointer" };
    case "saved_register":
      return { name: `saved ${slot.name}`, tag: "register" };
    case "argument": {
      const position = call.args.findIndex(({ name }) => name === slot.name);
      const registers = functions[call.function_index].args_in[position]?.join(":");
      return { name: slot.name ?? "", tag: registers ? `argument, ${registers}` : "argument" };
    }
    case "local":
      return { name: slot.name ?? "", tag: "local" };
    default:
      return {
        name: slot.name ?? slot.role,
        tag: slot.role === "canary" ? "guards the frame" : "",
      };
  }
}

/** A slot that has just appeared is new, even if an earlier frame left the same value there. */
function hasJustAppeared({ run, step }: Reader, { call }: Frame, slot: Slot): boolean {
  const kind = call === run.callAt(step) && run.kindAt(step);
  return kind === "c" || (kind === "e" && slot.offset < -run.data.machine.word_size);
}

function slotRows(reader: Reader, frame: Frame, slot: Slot): Row[] {
  const { name, tag } = slotLabel(reader, frame, slot);
  const address = frame.call.base + slot.offset;
  if (slot.type === undefined) return [gap(slot.role, name, address, slot.size)];
  if (slot.out_of_scope)
    return [{ ...gap("unrecorded", name, address, slot.size), tag: "local, out of scope" }];
  const isVariable = slot.role === "local" || slot.role === "argument";
  const rows = rowsOf(reader, { role: slot.role, name, address }, slot.type);
  if (hasJustAppeared(reader, frame, slot))
    for (const cell of rows.flatMap((row) => row.cells)) cell.isNew = cell.text !== null;
  return rows.map((row) => ({ tag, ...row, type: isVariable ? row.type : undefined })).reverse();
}

function frameBox(reader: Reader, frame: Frame): Box {
  const { call, layout } = frame;
  const inRegisters = (layout.in_registers ?? [])
    .flatMap(({ name, type, lane }) =>
      rowsOf(reader, { role: "register", name, address: call.base - 1 }, type, lane),
    )
    .map((row) => ({ ...row, size: 0, tag: "in a register" }));
  const own = layout.slots.find((slot) => slot.role === "saved_frame_pointer");
  return {
    key: `call ${frame.index}`,
    kind: "frame",
    title: signature(reader.run, call),
    tag: counted(
      layout.slots.reduce((sum, slot) => sum + slot.size, 0),
      "byte",
    ),
    rows: [...layout.slots.flatMap((slot) => slotRows(reader, frame, slot)), ...inRegisters],
    frame,
    framePointer: own && call.base + own.offset,
  };
}

/** What travels in registers: the arguments of a call, or its result. */
function registerBoxes({ run, step }: Reader): Box[] {
  const kind = run.kindAt(step);
  const call = run.callAt(kind === "b" ? step - 1 : step);
  const { args_in, result_in } = run.data.functions[call.function_index];
  const row = (registers: string[] | undefined, tag: string, text: string | null): Row[] =>
    registers?.length && registers[0] !== "memory" && text !== null
      ? [
          {
            role: "register",
            name: registers.join(":"),
            address: 0,
            size: 0,
            tag,
            cells: [{ address: 0, text, isNew: true }],
          },
        ]
      : [];
  const rows =
    kind === "c"
      ? call.args.flatMap(({ name, value }, index) =>
          row(args_in[index], `argument ${name}`, value),
        )
      : kind === "r" || (kind === "b" && !call.via)
        ? row(result_in, `result of ${call.function}`, call.returned)
        : [];
  return rows.length ? [{ key: "registers", kind: "registers", title: "Registers", rows }] : [];
}

/** Outermost first. The middle of a deep stack is folded. */
export function stackBoxes(reader: Reader, stack: CallIndex[]): Box[] {
  const { run, step, isUnfolded } = reader;
  const boxes = (from: number, end: number) =>
    range(from, end).flatMap((level) => {
      const frame = run.frame(step, stack, level);
      const { via } = frame.call;
      const library = via
        ? [gapBox(`via ${level}`, gap("unrecorded", `frames of ${via}, not recorded`, 0, 0))]
        : [];
      return [...library, frameBox(reader, frame)];
    });
  const inner = INNER_FRAMES * (isUnfolded ? UNFOLDED : 1);
  const hidden = stack.length - OUTER_FRAMES - inner;
  const frames =
    hidden < 2
      ? boxes(0, stack.length)
      : [
          ...boxes(0, OUTER_FRAMES),
          gapBox("frames", gap("fold", `${grouped(hidden)} more frames`, 0, 0)),
          ...boxes(stack.length - inner, stack.length),
        ];
  return [...frames, ...registerBoxes(reader)];
}

function globalBox(reader: Reader, index: number): Box {
  const { globals, types } = reader.run.data;
  const { kind, name, address, type, function: owner } = globals[index];
  // The name of an array or a struct stands once, in the title.
  const hasParts = ["array", "struct", "union"].includes(types[type].kind);
  return {
    key: `global ${index}`,
    kind: "global",
    title: [kind !== "argument" && kind, hasParts && name, owner && `in ${owner}`]
      .filter(Boolean)
      .join(" "),
    tag: hex(address),
    rows: rowsOf(reader, { role: "local", name: hasParts ? "" : name, address }, type),
  };
}

function blockBox(reader: Reader, index: number): Box {
  const { run, step } = reader;
  const { address, size, type, allocator, line } = run.data.blocks[index];
  const box = { key: `block ${index}`, tag: hex(address) };
  const opaque = [gap("unrecorded", `${allocator}, line ${line}`, address, size)];
  if (run.isFreed(step, index)) return { ...box, kind: "freed", title: "freed", rows: opaque };
  const rows = type === null ? opaque : rowsOf(reader, { role: "local", name: "", address }, type);
  return {
    ...box,
    kind: "block",
    title: type === null ? "block" : run.data.types[type].name,
    rows,
  };
}

export const pointersIn = (box: Box) =>
  box.rows.flatMap((row) => row.cells.flatMap((cell) => cell.pointer ?? []));

/** The globals, then the blocks that they and `frames` reach, then others that are live. */
export function heapBoxes(reader: Reader, frames: Box[]): Box[] {
  const { run, step, isUnfolded } = reader;
  const { globals, blocks } = run.data;
  const most = MOST_BLOCKS * (isUnfolded ? UNFOLDED : 1);
  const fixed = range(0, Math.min(globals.length, most)).map((index) => globalBox(reader, index));

  const shown = new Map<number, Box>();
  const holders = [...frames].reverse().concat(fixed);
  for (const holder of holders)
    for (const { block } of pointersIn(holder))
      if (block !== undefined && !shown.has(block) && shown.size < most) {
        shown.set(block, blockBox(reader, block));
        holders.push(shown.get(block)!);
      }

  let hidden = globals.length - fixed.length;
  for (let index = 0; index < blocks.length && blocks[index].first <= step; index++) {
    if (step > (blocks[index].freed ?? step) || shown.has(index)) continue;
    if (shown.size < most) shown.set(index, blockBox(reader, index));
    else hidden++;
  }
  const more = hidden ? [gapBox("blocks", gap("fold", `${grouped(hidden)} more`, 0, 0))] : [];
  return [...fixed, ...[...shown].sort(([a], [b]) => a - b).map(([, box]) => box), ...more];
}
