/** What the program has printed and read so far. */
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { firstWhere } from "../shared/numbers";
import { Panel } from "../shared/Panel";
import { classes, printable } from "../shared/text";
import type { ConsolePiece } from "./data";
import type { Moment } from "./model";

const MOST_CHARACTERS = 4000;

/** The end of the first `count` pieces, with neighbours of one kind joined. */
function tail(pieces: ConsolePiece[], count: number, newStep: number) {
  const runs: { text: string; class: string }[] = [];
  let room = MOST_CHARACTERS;
  for (; count > 0 && room > 0; room -= pieces[--count].text.length) {
    const { stream, step, text } = pieces[count - 1];
    const kind = classes(stream, step === newStep && "new");
    if (runs[0]?.class !== kind) runs.unshift({ text: "", class: kind });
    runs[0].text = text.slice(-room) + runs[0].text;
  }
  if (count > 0 || room < 0) runs.unshift({ text: "(go back for earlier output)\n", class: "cut" });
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
