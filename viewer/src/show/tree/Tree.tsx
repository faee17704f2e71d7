/** The recursion tree: each call with its arguments and result, growing as the run goes on. */
import { useMemo } from "preact/hooks";
import { Diagram, bestFit } from "../../shared/Diagram";
import { hueOf } from "../../shared/hues";
import { Panel } from "../../shared/Panel";
import type { Size } from "../../shared/room";
import { ADVANCE, classes, columnsOf, counted, fit, grouped } from "../../shared/text";
import type { Call } from "../data";
import type { Moment, Run } from "../model";
import { briefValue } from "../signature";
import { type Arrangement, type Placed, arrange, linkPath } from "./arrange";
import { type Branch, MOST_CALLS_IN_WHOLE_TREE, treeAround, wholeTree } from "./branches";
import { type Repeats, findRepeats } from "./repeats";
import "./tree.css";

const FONT = 13;

function labels(run: Run, { call: index, fold }: Branch): [string, string] {
  if (fold)
    return [
      "end" in fold ? `+ ${counted(fold.end - index, "call")}` : counted(fold.callers, "caller"),
      "",
    ];
  const call: Call = run.data.calls[index];
  const brief = (value: string) => fit(briefValue(run, call, value), 14);
  const values = call.args.map(({ value }) => brief(value)).join(",");
  return [
    `${fit(call.function, 24)}(${fit(values, 32)})`,
    call.returned === null ? "" : `→ ${brief(call.returned)}`,
  ];
}

/** Whether the tree grows down or to the right, and whether a result is under its call or after it. */
interface Shape {
  isDown: boolean;
  isStacked: boolean;
}

/** In order of preference. */
const SHAPES: Shape[] = [
  { isDown: true, isStacked: true },
  { isDown: false, isStacked: false },
  { isDown: false, isStacked: true },
];

function arrangeAs(shape: Shape, run: Run, root: Branch): Arrangement & Shape {
  const sizeOf = (branch: Branch): Size => {
    const [name, result] = labels(run, branch).map(columnsOf);
    const columns = shape.isStacked ? Math.max(name, result) : name + (result && result + 1);
    return { width: columns * FONT * ADVANCE + 14, height: shape.isStacked && result ? 36 : 23 };
  };
  return { ...shape, ...arrange(root, sizeOf, shape.isDown) };
}

const inFull = (call: Call) =>
  `${call.function}(${call.args.map(({ name, value }) => `${name} = ${value}`).join(", ")})`;

function summary({ repeated, saved }: Repeats, begun: number): string {
  const repeats = repeated[begun] ? `, ${grouped(repeated[begun])} repeated` : "";
  const saving = saved[begun] ? `: memoising would save ${grouped(saved[begun])}` : "";
  return counted(begun, "call") + repeats + saving;
}

export function Tree({ run, step, stack, go }: Moment) {
  const { calls } = run.data;
  const begun = run.callsBy(step);
  const current = stack.at(-1)!;
  const repeats = useMemo(() => findRepeats(run), [run]);
  const isWhole = calls.length <= MOST_CALLS_IN_WHOLE_TREE;
  // A part of a tree changes with each call, and must not turn or change its scale as it does.
  const choices = useMemo(
    () =>
      isWhole
        ? SHAPES.map((shape) => arrangeAs(shape, run, wholeTree(run)))
        : [arrangeAs(SHAPES[0], run, treeAround(run, stack, begun))],
    isWhole ? [run] : [run, current, begun],
  );
  const stateOf = ({ call }: Branch) =>
    call >= begun
      ? "future"
      : call === current
        ? "current focus"
        : calls[call].last < step
          ? "done"
          : "waiting";

  const drawLink = (node: Placed, isDown: boolean) =>
    node.parent && (
      <path
        class={`link ${stateOf(node.branch).split(" ")[0]}`}
        d={linkPath(node.parent, node, isDown)}
      />
    );

  const drawNode = ({ branch, x, y, width, height }: Placed, isStacked: boolean) => {
    const call = calls[branch.call];
    const [name, result] = labels(run, branch);
    const [left, top] = [x - width / 2, y - height / 2];
    const isBegun = branch.call < begun;
    const hasReturned = result !== "" && step >= call.last;
    const occurrence = isBegun && !branch.fold ? repeats.occurrence[branch.call] : 1;
    const badge = `×${occurrence}`;
    const badgeWidth = badge.length * 6 + 6;
    return (
      <g
        data-call={branch.call}
        style={hueOf(call.function_index)}
        class={classes("node", branch.fold ? "fold" : stateOf(branch), occurrence > 1 && "repeat")}
        onClick={() => go(call.first)}
      >
        <title>{branch.fold ? name : fit(inFull(call), 400)}</title>
        <rect x={left} y={top} width={width} height={height} rx={6} />
        {isBegun && (
          <text
            class="call"
            x={isStacked || !hasReturned ? x : left + 7 + (columnsOf(name) * FONT * ADVANCE) / 2}
            y={y + (isStacked && hasReturned ? -3 : 4.5)}
          >
            {name}
          </text>
        )}
        {hasReturned && (
          <text
            class="result"
            x={isStacked ? x : left + width - 7 - (columnsOf(result) * FONT * ADVANCE) / 2}
            y={y + (isStacked ? 12 : 4.5)}
          >
            {result}
          </text>
        )}
        {occurrence > 1 && (
          <g class="badge">
            <rect
              x={left + width - badgeWidth + 6}
              y={top - 7}
              width={badgeWidth}
              height={13}
              rx={6.5}
            />
            <text x={left + width - badgeWidth / 2 + 6} y={top + 3}>
              {badge}
            </text>
          </g>
        )}
      </g>
    );
  };

  const draw = (room: Size) => {
    const { nodes, isDown, isStacked, ...size } = bestFit(choices, room);
    const content = (
      <>
        <g>{nodes.map((node) => drawLink(node, isDown))}</g>
        <g>{nodes.map((node) => drawNode(node, isStacked))}</g>
      </>
    );
    return { ...size, content, scale: isWhole ? undefined : room.height / 340 };
  };

  const keys = {
    ArrowUp: () => go(calls[Math.max(0, begun - (calls[begun - 1].first < step ? 1 : 2))].first),
    ArrowDown: () => go(calls[begun]?.first ?? step),
  };
  return (
    <Panel id="tree" title="Recursion tree" note={summary(repeats, begun)} isDiagram>
      <Diagram
        label="Calls: the up and down arrows go to the previous and the next"
        draw={draw}
        moment={step}
        keys={keys}
      />
    </Panel>
  );
}
