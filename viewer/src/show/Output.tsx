/** What the program has printed and read so far. */
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { firstWhere } from "../shared/numbers";
import { Panel } from "../shared/Panel";
import { classes, printable } from "../shared/text";
import type { ConsolePiece } from "./data";
import type { Moment } from "./model";

const MOST_CHARACTERS = 4000;
/** A line takes about as long to lay out as this many characters. */
const LINE_COST = 20;

/** The end of the first `count` pieces, with neighbours of one kind joined. */
function tail(pieces: ConsolePiece[], count: number, newStep: number) {
  const runs: { text: string; class: string }[] = [];
  let room = MOST_CHARACTERS;
  for (; count > 0 && room > 0; count--) {
    const { stream, step, text } = pieces[count - 1];
    const kind = classes(stream, step === newStep && "new");
    if (runs[0]?.class !== kind) runs.unshift({ text: "", class: kind });
    let start = text.length;
    while (start > 0 && room > 0) room -= text[--start] === "\n" ? LINE_COST : 1;
    runs[0].text = text.slice(start) + runs[0].text;
    if (start) break;
  }
  if (count > 0) runs.unshift({ text: "(go back for earlier output)\n", class: "cut" });
  return runs.map((run) => <span class={run.class}>{printable(run.text)}</span>);
}

function Console({ run, step }: Moment) {
  const pieces = run.data.console;
  const count =
    step === run.lastStep
      ? pieces.length
      : firstWhere(pieces.length, (index) => pieces[index].step > step);
  const newStep = pieces[count - 1]?.step === step ? step : -1;
  const text = useMemo(() => tail(pieces, count, newStep), [count, newStep]);
  const area = useRef<HTMLPreElement>(null);
  useLayoutEffect(() => void (area.current!.scrollTop = area.current!.scrollHeight), [count]);
  return (
    <pre class="area" ref={area} tabIndex={0}>
      {text}
    </pre>
  );
}

export function Output(moment: Moment) {
  return (
    <Panel id="output" title="Output">
      <Console {...moment} />
    </Panel>
  );
}
