/** Draws the rows of bars that are in view. Bars too narrow to name share one path by colour. */
import type { JSX } from "preact";
import { HUE_COUNT, hueOf } from "../../shared/hues";
import { firstWhere } from "../../shared/numbers";
import { ADVANCE, fit } from "../../shared/text";
import type { Bar, Extent, Selection } from "../model";

export const ROW_HEIGHT = 19;
const FONT = 11.5 * ADVANCE;

/** A string is a heading. */
export type BarRow<Source> = Bar<Source>[] | string;

export const firstEndingAfter = <Source,>(row: Bar<Source>[], position: number) =>
  firstWhere(row.length, (index) => row[index].end > position);

interface Props<Source> extends Selection {
  rows: BarRow<Source>[];
  extent: Extent;
  width: number;
}

export function Shapes<Source>({
  rows,
  extent: [start, end],
  width,
  recording,
  matches,
}: Props<Source>) {
  const scale = width / (end - start);
  const paths = new Map<string, string>();
  const add = (key: string, x: number, y: number, length: number, height: number) =>
    paths.set(
      key,
      `${paths.get(key) ?? ""}M${x.toFixed(1)},${y}h${length.toFixed(1)}v${height}h-${length.toFixed(1)}z`,
    );
  const texts: JSX.Element[] = [];

  rows.forEach((row, level) => {
    const y = level * ROW_HEIGHT;
    if (typeof row === "string") {
      texts.push(
        <text class="lane" x={4} y={y + 14}>
          {fit(row, width / FONT)}
        </text>,
      );
      return;
    }
    let [filled, matched] = [-1, -1];
    for (let index = firstEndingAfter(row, start); row[index]?.start < end; index++) {
      const bar = row[index];
      const left = Math.max(0, (bar.start - start) * scale);
      const right = Math.min(width, (bar.end - start) * scale);
      const isMatch = matches?.has(bar.id) ?? false;
      if (right < (isMatch ? matched : filled) + 0.5) continue;
      const length = right - left > 3 ? right - left - 1 : Math.max(1, right - left);
      filled = Math.max(right, left + 1);
      if (isMatch) matched = filled;
      const colour = bar.id < 0 || (matches && !isMatch) ? "plain" : String(bar.id % HUE_COUNT);
      add(colour, left, y, length, ROW_HEIGHT - 1);
      if (bar.levels)
        add(
          "merged",
          left,
          y + ROW_HEIGHT,
          length,
          Math.min(bar.levels, rowsBelow(rows, level)) * ROW_HEIGHT,
        );
      if (length > 4 * FONT)
        texts.push(
          <text x={left + 3} y={y + 13}>
            {fit(recording.nameOf(bar.id), Math.floor((length - 5) / FONT))}
          </text>,
        );
    }
  });

  const order = (key: string) => Number(!isNaN(Number(key)));
  return (
    <g class="shapes">
      {[...paths]
        .sort(([a], [b]) => order(a) - order(b))
        .map(([key, d]) =>
          order(key) ? (
            <path class="bars" style={hueOf(Number(key))} d={d} />
          ) : (
            <path class={key} d={d} />
          ),
        )}
      {texts}
    </g>
  );
}

/** Up to the next heading. */
function rowsBelow<Source>(rows: BarRow<Source>[], level: number): number {
  let end = level + 1;
  while (Array.isArray(rows[end])) end++;
  return end - level - 1;
}
