/** Who calls whom, and how often. */
import { graphlib, layout } from "@dagrejs/dagre";
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { Arrow, type Point } from "./Arrow";
import { type Size, handleKey, hueOf } from "./page";
import { Diagram, Panel, bestFit } from "./Panel";
import { ADVANCE, classes, columnsOf, fit, grouped } from "./text";

export interface GraphNode {
  id: number;
  name: string;
  /** The longest that the line under its name gets. */
  detail: string;
}

export interface GraphEdge {
  caller: number;
  callee: number;
  calls: number;
}

export interface Graph<Edge = GraphEdge> {
  nodes: GraphNode[];
  edges: Edge[];
}

type Box = Point & Size;

const NAME_COLUMNS = 26;
const NODE_HEIGHT = 40;
const LOOP = 20;

const countWidth = (calls: number) => (grouped(calls).length + 1) * 12 * ADVANCE + 6;

function arrange({ nodes, edges }: Graph, rankdir: "TB" | "LR") {
  const graph = new graphlib.Graph();
  graph.setGraph({
    rankdir,
    nodesep: 14,
    edgesep: 10,
    ranksep: rankdir === "TB" ? 26 : 34,
    marginx: 10,
    marginy: 10,
  });
  const boxes = new Map<number, Box & { inner: number }>();
  for (const { id, name, detail } of nodes) {
    const inner =
      Math.max(columnsOf(fit(name, NAME_COLUMNS)) * 14, detail.length * 11) * ADVANCE + 20;
    // Growing down, a node has room for its loop on both sides, to stay centred.
    const loop = edges.find((edge) => edge.caller === id && edge.callee === id);
    const width = inner + (loop && rankdir === "TB" ? 2 * (LOOP + countWidth(loop.calls)) : 0);
    const height = NODE_HEIGHT + (loop && rankdir === "LR" ? LOOP + 14 : 0);
    boxes.set(id, { x: 0, y: 0, width, height, inner });
    graph.setNode(String(id), boxes.get(id));
  }
  const routes = edges.map(({ calls }) => {
    const route = {
      x: 0,
      y: 0,
      width: countWidth(calls),
      height: 14,
      labelpos: "c",
      points: [] as Point[],
    };
    return route;
  });
  // dagre puts the edge that it is given last on the left.
  for (const [index, { caller, callee }] of [...edges.entries()].reverse())
    if (caller !== callee) graph.setEdge(String(caller), String(callee), routes[index]);
  layout(graph);
  for (const box of boxes.values()) box.y += (box.height - NODE_HEIGHT) / 2;
  const { width, height } = nodes.length ? (graph.graph() as Size) : { width: 1, height: 1 };

  const border = (id: number, toward: Point): Point => {
    const { x, y, inner } = boxes.get(id)!;
    const [dx, dy] = [toward.x - x, toward.y - y];
    const part = Math.min(inner / 2 / Math.abs(dx), NODE_HEIGHT / 2 / Math.abs(dy));
    return { x: x + dx * part, y: y + dy * part };
  };
  edges.forEach(({ caller, callee }, index) => {
    const route = routes[index];
    if (caller === callee) {
      const { x, y, inner } = boxes.get(caller)!;
      const at = (out: number, along: number) =>
        rankdir === "TB"
          ? { x: x + inner / 2 + out, y: y + along }
          : { x: x + along, y: y - NODE_HEIGHT / 2 - out };
      route.points = [at(0, -10), at(LOOP, -10), at(LOOP, 10), at(0, 10)];
      Object.assign(route, at(LOOP + (rankdir === "TB" ? route.width / 2 + 2 : 9), 0));
    } else {
      const bends = route.points.slice(1, -1);
      route.points = [border(caller, bends[0]), ...bends, border(callee, bends.at(-1)!)];
    }
  });
  return { width, height, boxes, routes };
}

interface Props<Edge> {
  graph: Graph<Edge>;
  note?: ComponentChildren;
  /** The class "focus" marks the node to keep in view. */
  nodeState: (node: GraphNode) => { detail: string; class: string };
  edgeState: (edge: Edge) => { calls: number; class: string };
  moment: unknown;
  onPick: (id: number) => void;
}

export function CallGraph<Edge extends GraphEdge>(props: Props<Edge>) {
  const { graph, note, nodeState, edgeState, moment, onPick } = props;
  const choices = useMemo(() => [arrange(graph, "TB"), arrange(graph, "LR")], [graph]);

  const drawEdge = (edge: Edge, route: Box & { points: Point[] }) => {
    const state = edgeState(edge);
    return (
      <g class={classes("edge", state.class)}>
        <Arrow points={route.points} radius={40} />
        {state.calls > 0 && (
          <>
            <rect
              x={route.x - route.width / 2}
              y={route.y - 7}
              width={route.width}
              height={14}
              rx={7}
            />
            <text x={route.x} y={route.y + 4}>{`${grouped(state.calls)}×`}</text>
          </>
        )}
      </g>
    );
  };

  const drawNode = (node: GraphNode, { x, y, inner }: Point & { inner: number }) => {
    const state = nodeState(node);
    const pick = () => onPick(node.id);
    return (
      <g
        class={classes("node", state.class)}
        style={hueOf(node.id)}
        role="button"
        tabindex={0}
        onClick={pick}
        onKeyDown={(event) => handleKey({ Enter: pick, " ": pick }, event)}
      >
        <title>{node.name}</title>
        <rect x={x - inner / 2} y={y - NODE_HEIGHT / 2} width={inner} height={NODE_HEIGHT} rx={7} />
        <text class="name" x={x} y={y - 2}>
          {fit(node.name, NAME_COLUMNS)}
        </text>
        <text class="detail" x={x} y={y + 13}>
          {state.detail}
        </text>
      </g>
    );
  };

  const draw = (room: Size) => {
    const { boxes, routes, ...size } = bestFit(choices, room);
    const content = (
      <>
        {graph.edges.map((edge, index) => drawEdge(edge, routes[index]))}
        {graph.nodes.map((node) => drawNode(node, boxes.get(node.id)!))}
      </>
    );
    return { ...size, content };
  };

  return (
    <Panel id="graph" title="Call graph" note={note} isDiagram>
      <Diagram label="Call graph" draw={draw} moment={moment} />
    </Panel>
  );
}

/** More than these cannot be read, and take long to lay out. */
const MOST_NODES = 30;
const MOST_EDGES = 60;

/** The first of `nodes`, and the busiest edges between them, among which is one into each. */
export function pruned<Edge extends GraphEdge>(nodes: GraphNode[], edges: Edge[]): Graph<Edge> {
  nodes = nodes.slice(0, MOST_NODES);
  const ids = new Set(nodes.map((node) => node.id));
  const between = edges
    .filter((edge) => ids.has(edge.caller) && ids.has(edge.callee))
    .sort((a, b) => b.calls - a.calls);
  const ways = between.filter((edge) => edge.caller !== edge.callee && ids.delete(edge.callee));
  return { nodes, edges: [...new Set([...ways, ...between])].slice(0, MOST_EDGES) };
}
