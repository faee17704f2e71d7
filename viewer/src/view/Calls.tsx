/** The call graph of the heaviest functions or, in a search, of the matches and their neighbours. */
import { useMemo } from "preact/hooks";
import { CallGraph } from "../shared/CallGraph";
import { type GraphNode, pruned } from "../shared/graph";
import { classes, counted, grouped } from "../shared/text";
import type { Recording, Selection } from "./model";

const MOST_FUNCTIONS = 16;

function graphOf(
  { data: { report, graph }, nameOf, share }: Recording,
  matches: Set<number> | null,
) {
  const edges = report.edges.map((edge) => ({
    caller: edge.caller_id,
    callee: edge.callee_id,
    calls: edge.calls,
  }));
  const isMatch = (id: number) => matches?.has(id) ?? true;
  const touching = edges.filter(({ caller, callee }) => isMatch(caller) || isMatch(callee));
  const near = new Set(touching.flatMap(({ caller, callee }) => [caller, callee]));
  const nodes = report.functions
    .filter(({ id }) => (matches ? matches.has(id) || near.has(id) : graph.includes(id)))
    .sort((a, b) => Number(isMatch(b.id)) - Number(isMatch(a.id)))
    .slice(0, MOST_FUNCTIONS)
    .map(({ id, calls, total_ns }) => ({
      id,
      name: nameOf(id),
      detail: counted(calls, "call") + (total_ns === undefined ? "" : `, ${share(total_ns)}`),
    }));
  return pruned(nodes, touching);
}

export function Calls({ recording, matches, select }: Selection) {
  const graph = useMemo(() => graphOf(recording, matches), [matches]);
  const { functions, edges } = recording.data.report;
  const isWhole = graph.nodes.length === functions.length && graph.edges.length === edges.length;
  const note = isWhole
    ? ""
    : `${graph.nodes.length} of ${grouped(functions.length)} functions: ${matches ? "matches and neighbours" : "the heaviest"}`;
  const nodeState = ({ id, detail }: GraphNode) => ({
    detail,
    class: classes(matches?.has(id) && "current", id === graph.nodes[0].id && "focus"),
  });
  return (
    <CallGraph
      {...{ graph, note, nodeState }}
      edgeState={({ calls }) => ({ calls, class: "" })}
      moment={graph}
      onPick={select}
    />
  );
}
