/** The scale above the bars. */
import { range } from "../../shared/numbers";
import type { Extent, Selection } from "../model";

export const AXIS_HEIGHT = 18;

interface Props extends Selection {
  whole: Extent;
  extent: Extent;
  width: number;
}

export function Axis({ recording, whole, extent, width }: Props) {
  const [start, end] = extent.map((position) => position - whole[0]);
  const rough = Math.max(1, ((end - start) * 110) / width);
  const power = 10 ** Math.floor(Math.log10(rough));
  const interval = power * [1, 2, 5, 10].find((factor) => power * factor >= rough)!;
  return (
    <g class="axis">
      {range(Math.ceil(start / interval), Math.ceil(end / interval)).map((tick) => {
        const x = ((tick * interval - start) / (end - start)) * width;
        return (
          <>
            <path d={`M${x + 0.5},2v${AXIS_HEIGHT - 3}`} />
            {x < width - 60 && (
              <text x={x + 4} y={13}>
                {tick ? recording.amount(tick * interval, 10) : 0}
              </text>
            )}
          </>
        );
      })}
    </g>
  );
}
