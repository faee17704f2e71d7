/** Places a tree's boxes, growing down or to the right. */
import { hierarchy, tree } from "d3-hierarchy";
import { largest } from "../../shared/numbers";
import type { Size } from "../../shared/room";
import type { Branch } from "./branches";

/** `x` and `y` are its centre. */
export interface Placed extends Size {
  branch: Branch;
  x: number;
  y: number;
  parent?: Placed;
}

export interface Arrangement extends Size {
  nodes: Placed[];
}

const MARGIN = 12;

export function arrange(
  root: Branch,
  sizeOf: (branch: Branch) => Size,
  isDown: boolean,
): Arrangement {
  const [across, along] = isDown ? (["width", "height"] as const) : (["height", "width"] as const);
  const [siblingGap, levelGap] = isDown ? [10, 16] : [8, 22];
  const laid = hierarchy(root);
  const nodes = laid.descendants().slice(1);
  const placed = new Map<Branch, Placed>(
    nodes.map(({ data }) => [data, { branch: data, x: 0, y: 0, ...sizeOf(data) }]),
  );
  const size = (node: { data: Branch }) => placed.get(node.data)!;
  tree<Branch>()
    .nodeSize([1, 1])
    .separation((a, b) => (size(a)[across] + size(b)[across]) / 2 + siblingGap)(laid);

  const levelStarts = [0, MARGIN];
  for (const node of nodes)
    levelStarts[node.depth + 1] = Math.max(
      levelStarts[node.depth + 1] ?? 0,
      levelStarts[node.depth] + size(node)[along] + levelGap,
    );
  const shift =
    MARGIN +
    largest(
      nodes.map((node) => size(node)[across] / 2 - node.x!),
      -Infinity,
    );
  for (const node of nodes) {
    const box = size(node);
    const place = [node.x! + shift, levelStarts[node.depth] + box[along] / 2];
    [box.x, box.y] = isDown ? place : place.reverse();
    box.parent = placed.get(node.parent!.data);
  }
  const boxes = [...placed.values()];
  return {
    nodes: boxes,
    width: largest(boxes.map((box) => box.x + box.width / 2)) + MARGIN,
    height: largest(boxes.map((box) => box.y + box.height / 2)) + MARGIN,
  };
}

export function linkPath(from: Placed, to: Placed, isDown: boolean): string {
  if (isDown) {
    const [start, end] = [from.y + from.height / 2, to.y - to.height / 2];
    return `M${from.x},${start}C${from.x},${end - 4} ${to.x},${start + 4} ${to.x},${end}`;
  }
  const [start, end] = [from.x + from.width / 2, to.x - to.width / 2];
  return `M${start},${from.y}C${end - 6},${from.y} ${start + 6},${to.y} ${end},${to.y}`;
}
