/** The stack as it lies in memory, high addresses on top, beside the globals and the heap. */
import { useMemo, useState } from "preact/hooks";
import { Arrow } from "../../shared/Arrow";
import { largest } from "../../shared/numbers";
import type { Size } from "../../shared/page";
import { Diagram, Panel } from "../../shared/Panel";
import { ADVANCE } from "../../shared/text";
import type { Moment, Run } from "../model";
import { heapBoxes, stackBoxes } from "./boxes";
import { BoxPicture, FULL_VALUE_WIDTH, OFFSET_WIDTH, addressText } from "./BoxPicture";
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
const PILL_WIDTH = 38;

const hasHeap = ({ data }: Run) => data.blocks.length + data.globals.length > 0;
const bottomOf = (boxes: PlacedBox[]) => largest(boxes.map(({ top, height }) => top + height));

/** These depend on the run and the room alone, so that nothing moves sideways between steps. */
function columns(run: Run, isNarrow: boolean) {
  const addressWidth = addressText(run.data.calls[0].base, isNarrow).length * 11 * ADVANCE;
  const left = 2 * PILL_WIDTH + addressWidth + (isNarrow ? 0 : OFFSET_WIDTH) + 6;
  const after = (column: Column) => column.right + 16 + column.lanes * LANE_WIDTH;
  const stack = {
    left,
    right: left + (isNarrow ? 176 : 204) + FULL_VALUE_WIDTH,
    lanes: hasHeap(run) ? 5 : 3,
  };
  const heap = {
    left: after(stack) + 8,
    right: after(stack) + 8 + (isNarrow ? 84 : 110) + FULL_VALUE_WIDTH,
    lanes: 2,
  };
  return { stack, heap, isNarrow, width: after(hasHeap(run) ? heap : stack) };
}

function heightAtDeepest(run: Run): number {
  const step = Math.min(run.data.calls[run.deepestCall].first + 1, run.lastStep);
  const boxes = stackBoxes({ run, step, isUnfolded: false }, run.stackAt(step));
  return bottomOf(stackUp(boxes, columns(run, false).stack, TOP, 3)) + 70;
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

export function Memory({ run, step, stack, go }: Moment) {
  const [isUnfolded, setUnfolded] = useState(false);
  const tallest = useMemo(() => heightAtDeepest(run), [run]);
  const { frame_pointer, stack_pointer } = run.data.machine;

  const draw = (room: Size) => {
    const wide = columns(run, false);
    const { width, isNarrow, ...column } =
      room.width < wide.width * 0.85 ? columns(run, true) : wide;
    const reader = { run, step, isUnfolded };
    const frameBoxes = stackBoxes(reader, stack);
    const frames = stackUp(frameBoxes, column.stack, TOP, 3);
    const others = stackUp(heapBoxes(reader, frameBoxes), column.heap, TOP, 10);
    const innermost = frames.findLast(({ box }) => box.frame)!;

    const { call, layout } = innermost.box.frame!;
    const rows = frames.flatMap((placed) => placed.rows);
    const [sp, fp] = [layout.sp, layout.fp].map((offset) =>
      offset === null ? undefined : rowAt(rows, call.base + offset),
    );
    const usesRedZone = layout.slots.some((slot) => slot.offset < layout.sp);
    const footnote = usesRedZone
      ? `below ${stack_pointer}: the red zone, free for a leaf to use`
      : "↓ the stack grows down";
    const bottom = bottomOf(frames);
    const look = { valueWidth: FULL_VALUE_WIDTH, isNarrow, framePointerName: frame_pointer };

    const content = (
      <>
        <text class="heading" x={column.stack.left} y={TOP - 8}>
          Stack: high addresses on top
        </text>
        {hasHeap(run) && (
          <text class="heading" x={column.heap.left} y={TOP - 8}>
            Globals and heap
          </text>
        )}
        <g>
          {[...frames, ...others].map((placed) => (
            <BoxPicture
              key={placed.box.key}
              placed={placed}
              look={look}
              isCurrent={placed === innermost}
              onTitle={() => go(placed.box.frame?.call.first ?? step)}
              onFold={() => setUnfolded(!isUnfolded)}
            />
          ))}
        </g>
        <g>
          {routeArrows([...frames, ...others], column.stack).map((route) => (
            <Arrow {...route} />
          ))}
        </g>
        {fp && (
          <Pill name={frame_pointer} role="fp" x={fp === sp ? 0 : PILL_WIDTH - 4} y={middle(fp)} />
        )}
        {sp && <Pill name={stack_pointer} role="sp" x={PILL_WIDTH - 4} y={middle(sp)} />}
        <text class="heading" x={column.stack.left} y={bottom + 16}>
          {footnote}
        </text>
        <rect
          class="focus"
          x={column.stack.left}
          y={innermost.top}
          width={1}
          height={bottom - innermost.top}
          fill="none"
        />
      </>
    );
    const scale = Math.min((room.width - 2) / width, Math.max(room.height / tallest, 0.95));
    return { width, height: Math.max(bottom + 26, bottomOf(others) + 10), content, scale };
  };

  const fold = isUnfolded && <button onClick={() => setUnfolded(false)}>Fold</button>;
  return (
    <Panel id="memory" title="Memory" tools={fold} isDiagram>
      <Diagram label="The stack, globals and heap" draw={draw} moment={step} />
    </Panel>
  );
}
