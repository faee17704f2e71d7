/** The stack as it lies in memory, high addresses on top, beside the globals and the heap. */
import { useEffect, useMemo, useState } from "preact/hooks";
import { Arrow } from "../../shared/Arrow";
import { Diagram, limitScale } from "../../shared/Diagram";
import { largest } from "../../shared/numbers";
import { Panel } from "../../shared/Panel";
import type { Size } from "../../shared/room";
import { ADVANCE } from "../../shared/text";
import "./memory.css";
import type { Moment, Run } from "../model";
import { heapBoxes, pointersIn, stackBoxes } from "./boxes";
import { BoxPicture, type Look, VALUE_WIDTH, OFFSET_WIDTH, addressText } from "./BoxPicture";
import {
  type Column,
  LANE_WIDTH,
  type PlacedBox,
  middle,
  routeArrows,
  rowAt,
  stackUp,
} from "./place";

const TOP = 24;
const FOOT = 26;
const PILL_WIDTH = 38;
/** From the widest to the narrowest. The first that fits at this scale is taken. */
const LOOKS: Look[] = [
  { hasOffsets: true, hasWholeAddresses: true },
  { hasOffsets: false, hasWholeAddresses: true },
  { hasOffsets: false, hasWholeAddresses: false },
  { hasOffsets: false, hasWholeAddresses: true, hasHeapBelow: true },
  { hasOffsets: false, hasWholeAddresses: false, hasHeapBelow: true },
];
const READABLE_SCALE = 0.8;
/** With more, those that are out of view are drawn a moment later, to keep each step quick. */
const BOXES_AT_ONCE = 12;
const SETTLING_MS = 80;

const heapHeading = ({ data: { globals, blocks } }: Run) =>
  globals.length ? `Globals${blocks.length ? " and heap" : ""}` : blocks.length ? "Heap" : "";
const bottomOf = (boxes: PlacedBox[]) => largest(boxes.map(({ top, height }) => top + height));

/** These depend on the run and the room alone, so that nothing moves sideways between steps. */
function columns(run: Run, look: Look) {
  const address = addressText(run.data.calls[0].base, look.hasWholeAddresses);
  const left =
    2 * PILL_WIDTH + address.length * 11 * ADVANCE + (look.hasOffsets ? OFFSET_WIDTH : 0) + 2;
  const column = (from: number, labelWidth: number, lanes: number): Column => ({
    left: from,
    right: from + labelWidth + VALUE_WIDTH,
    lanes,
  });
  const after = ({ right, lanes }: Column) => right + 16 + lanes * LANE_WIDTH;
  const stack = column(left, look.hasOffsets ? 210 : 190, run.hasHeap ? 4 : 3);
  const heap = look.hasHeapBelow ? stack : column(after(stack) + 6, look.hasOffsets ? 120 : 84, 2);
  return { stack, heap, look, width: after(run.hasHeap ? heap : stack) };
}

function heightAtDeepest(run: Run): number {
  const step = Math.min(run.data.calls[run.deepestCall].first + 1, run.lastStep);
  const boxes = stackBoxes({ run, step, isUnfolded: false }, run.stackAt(step));
  return bottomOf(stackUp(boxes, columns(run, LOOKS[0]).stack, TOP, 3)) + 70;
}

/** A register that points at a row. It slides there, as it is the same element in each step. */
function Pill({ name, role, x, y }: { name: string; role: string; x: number; y: number }) {
  return (
    <g class={`pill ${role}`} style={`transform:translate(${x}px,${y}px)`}>
      <path d="M3,-8h25l7,8l-7,8h-25z" />
      <text x={17} y={4}>
        {name}
      </text>
    </g>
  );
}

/** The stack and frame pointers, and the words under the innermost frame. */
function StackMarks({ run, frames }: { run: Run; frames: PlacedBox[] }) {
  const { frame_pointer, stack_pointer } = run.data.machine;
  const { box, column, top, height } = frames.findLast((placed) => placed.box.frame)!;
  const { call, layout } = box.frame!;
  const rows = frames.flatMap((placed) => placed.rows);
  const [sp, fp] = [layout.sp, layout.fp].map((offset) =>
    offset === null ? undefined : rowAt(rows, call.base + offset),
  );
  const usesRedZone = layout.slots.some((slot) => slot.offset < layout.sp);
  return (
    <>
      {fp && (
        <Pill name={frame_pointer} role="fp" x={fp === sp ? 0 : PILL_WIDTH - 4} y={middle(fp)} />
      )}
      {sp && <Pill name={stack_pointer} role="sp" x={PILL_WIDTH - 4} y={middle(sp)} />}
      <text class="heading" x={column.left} y={top + height + 15}>
        {usesRedZone
          ? `It calls nothing, so it may use the red zone below ${stack_pointer}`
          : "↓ the stack grows down"}
      </text>
    </>
  );
}

/** Whether `value` has stayed the same for a moment. */
function useHasSettled(value: string): boolean {
  const [settled, settle] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => settle(value), SETTLING_MS);
    return () => clearTimeout(timer);
  }, [value]);
  return settled === value;
}

export function Memory({ run, step, stack, go }: Moment) {
  const [isUnfolded, setUnfolded] = useState(false);
  const tallest = useMemo(() => heightAtDeepest(run), [run]);
  // While this stays the same, the diagram stays where the reader has scrolled it.
  const scene = `${stack.at(-1)} ${run.kindAt(step)}`;
  const hasSettled = useHasSettled(scene);

  const draw = (room: Size, isEnlarged: boolean) => {
    const choices = LOOKS.map((look) => columns(run, look));
    const { width, look, ...column } =
      choices.find((choice) => choice.width * READABLE_SCALE <= room.width) ?? choices.at(-1)!;
    const wanted = Math.min(
      (room.width - 2) / width,
      Math.max(room.height / tallest, isEnlarged ? 1.3 : 0.95),
    );
    const scale = limitScale(wanted, isEnlarged);

    const reader = { run, step, isUnfolded };
    const frameBoxes = stackBoxes(reader, stack);
    const frames = stackUp(frameBoxes, column.stack, TOP, 3);
    const end = bottomOf(frames) + FOOT;
    // The stack's end is kept in view, and the heap comes down with it.
    const viewTop = Math.max(0, end - room.height / scale);
    const heapTop = TOP + (look.hasHeapBelow ? end : viewTop);
    const boxes = [...frames, ...stackUp(heapBoxes(reader, frameBoxes), column.heap, heapTop, 10)];
    const targets = new Set(boxes.flatMap(({ box }) => pointersIn(box).map(({ to }) => to)));

    const isInView = ({ top, height }: PlacedBox) =>
      top + height > viewTop && top < viewTop + room.height / scale;
    const drawn = hasSettled || boxes.length <= BOXES_AT_ONCE ? boxes : boxes.filter(isInView);
    const content = (
      <>
        <text class="heading" x={column.stack.left} y={TOP - 8}>
          Stack: high addresses on top
        </text>
        <text class="heading" x={column.heap.left} y={heapTop - 8}>
          {heapHeading(run)}
        </text>
        <g>
          {drawn.map((placed) => (
            <BoxPicture
              {...{ placed, look, targets }}
              framePointerName={run.data.machine.frame_pointer}
              isCurrent={placed.box.frame?.index === stack.at(-1)}
              onTitle={() => go(placed.box.frame?.call.first ?? step)}
              onFold={() => setUnfolded(!isUnfolded)}
            />
          ))}
        </g>
        <g>
          {routeArrows(boxes, column.stack).map((route) => (
            <Arrow {...route} />
          ))}
        </g>
        <StackMarks run={run} frames={frames} />
        <rect
          class="focus"
          x={column.stack.left}
          y={viewTop}
          width={1}
          height={end - viewTop}
          fill="none"
        />
      </>
    );
    return { width, height: Math.max(end, bottomOf(boxes) + 10), content, scale };
  };

  const fold = isUnfolded && <button onClick={() => setUnfolded(false)}>Fold</button>;
  return (
    <Panel id="memory" title="Memory" tools={fold} isDiagram>
      <Diagram label="The stack, globals and heap" draw={draw} moment={scene} />
    </Panel>
  );
}
