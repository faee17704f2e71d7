/** The stack's depth at each step. */
import { useCallback } from "preact/hooks";
import { Panel } from "../shared/Panel";
import { StackChart } from "../shared/StackChart";
import { grouped } from "../shared/text";
import type { Moment } from "./model";

export function Depth({ run, step, stack, go }: Moment) {
  const count = run.data.step_count;
  const heights = useCallback(
    (columns: number) => {
      const depths = new Array<number>(Math.min(columns, count)).fill(0);
      for (let at = 0; at < count; at++) {
        const column = Math.floor((at * depths.length) / count);
        depths[column] = Math.max(depths[column], run.depthAt(at));
      }
      return depths;
    },
    [run],
  );
  const leap = Math.ceil(count / 20);
  const note = `${grouped(stack.length)} now, ${grouped(run.depth[run.deepestCall])} at most`;
  return (
    <Panel id="depth" title="Stack depth" note={note} isDiagram isFixed>
      <StackChart
        label="Step"
        heights={heights}
        from={step / count}
        to={(step + 1) / count}
        slider={{
          now: step + 1,
          least: 1,
          most: count,
          text: `step ${step + 1}, depth ${stack.length}`,
        }}
        keys={{ PageUp: () => go(step + leap), PageDown: () => go(step - leap) }}
        onDrag={(_, end) => go(Math.floor(end * count))}
      />
    </Panel>
  );
}
