/** The area that holds the bars, and what the pointer and the keys do in it. */
import { useMemo, useRef, useState } from "preact/hooks";
import { handleKey } from "../../shared/keys";
import { clamp } from "../../shared/numbers";
import { useRoom } from "../../shared/room";
import { panned, zoomed } from "../extent";
import type { Bar, Extent, Selection } from "../model";
import { AXIS_HEIGHT, Axis } from "./Axis";
import { type BarRow, ROW_HEIGHT, Shapes, firstEndingAfter } from "./Shapes";

const DRAG_PIXELS = 4;

export interface Content<Source> extends Selection {
  title: string;
  rows: BarRow<Source>[];
  whole: Extent;
  extent: Extent;
  setExtent: (extent: Extent) => void;
}

export interface Picked<Source> {
  bar: Bar<Source>;
  level: number;
}

interface Props<Source> extends Content<Source> {
  picked?: Picked<Source>;
  setPicked: (pick?: Picked<Source>) => void;
}

export function Surface<Source>(props: Props<Source>) {
  const { title, rows, whole, extent, setExtent, picked, setPicked, matches } = props;
  const area = useRef<HTMLDivElement>(null);
  const { width, height, zoom } = useRoom(area);
  const [scrolled, setScrolled] = useState(0);
  const visible = Math.max(1, Math.floor((height - AXIS_HEIGHT) / ROW_HEIGHT));
  const first = clamp(scrolled, 0, rows.length - visible);
  const length = extent[1] - extent[0];

  /** The bar at a position, or the next within `reach`. */
  const pickAt = (level: number, position: number, reach: number) => {
    const row = rows[level];
    const bar = Array.isArray(row) ? row[firstEndingAfter(row, position)] : undefined;
    return bar && bar.start <= position + reach ? { bar, level } : undefined;
  };
  const zoomTo = (pick?: Picked<Source>) => pick && setExtent([pick.bar.start, pick.bar.end]);

  const fractionAt = (event: MouseEvent) =>
    (event.clientX - area.current!.getBoundingClientRect().left) / zoom / width;
  const pickUnder = (event: MouseEvent) => {
    const y = (event.clientY - area.current!.getBoundingClientRect().top) / zoom - AXIS_HEIGHT;
    const position = extent[0] + fractionAt(event) * length;
    return y < 0
      ? undefined
      : pickAt(first + Math.floor(y / ROW_HEIGHT), position, (2 * length) / width);
  };
  const drag = useRef<{ x: number; extent: Extent; hasMoved: boolean }>();
  const pointer = {
    onPointerDown: (event: PointerEvent) =>
      (drag.current = { x: event.clientX, extent, hasMoved: false }),
    onPointerMove: (event: PointerEvent) => {
      if (!drag.current || !event.buttons) return setPicked(pickUnder(event));
      const moved = drag.current.x - event.clientX;
      drag.current.hasMoved ||= Math.abs(moved) > DRAG_PIXELS;
      if (drag.current.hasMoved) setExtent(panned(drag.current.extent, moved / zoom / width));
    },
    onClick: (event: MouseEvent) => {
      if (drag.current?.hasMoved) return;
      setPicked(pickUnder(event));
      zoomTo(pickUnder(event));
    },
    onWheel: (event: WheelEvent) => {
      if (event.ctrlKey || event.metaKey)
        setExtent(zoomed(extent, 2 ** (-clamp(event.deltaY, -50, 50) / 100), fractionAt(event)));
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
        setExtent(panned(extent, event.deltaX / width));
      else return;
      event.preventDefault();
    },
  };

  const moveTo = (pick?: Picked<Source>) => {
    if (!pick) return;
    setPicked(pick);
    const { start, end } = pick.bar;
    if (end <= extent[0] || start >= extent[1]) setExtent([start, start + length]);
    area.current!.scrollTop =
      clamp(first, pick.level - visible + 1, pick.level) * ROW_HEIGHT * zoom;
  };
  const vertically = (by: number) => () => {
    let level = picked ? picked.level + by : first;
    if (typeof rows[level] === "string") level += picked ? by : 1;
    moveTo(pickAt(level, Math.max(extent[0], picked?.bar.start ?? 0), Infinity));
  };
  const sideways = (by: number) => () => {
    const row = picked && rows[picked.level];
    const bar = Array.isArray(row) && row[row.indexOf(picked!.bar) + by];
    if (bar) moveTo({ bar, level: picked!.level });
  };
  const keys = {
    ArrowUp: vertically(-1),
    ArrowDown: vertically(1),
    ArrowLeft: sideways(-1),
    ArrowRight: sideways(1),
    Enter: () => zoomTo(picked),
    "+": () => setExtent(zoomed(extent, 2)),
    "=": () => setExtent(zoomed(extent, 2)),
    "-": () => setExtent(zoomed(extent, 0.5)),
    0: () => setExtent(whole),
  };

  const shapes = useMemo(
    () =>
      width > 0 && (
        <Shapes {...props} rows={rows.slice(first, first + visible + 1)} width={width} />
      ),
    [rows, first, visible, extent, width, matches],
  );
  const outline = ({ bar, level }: Picked<Source>) => {
    const [left, right] = [bar.start, bar.end].map(
      (at) => clamp((at - extent[0]) / length, 0, 1) * width,
    );
    return (
      level >= first && (
        <rect
          class="picked"
          x={left}
          y={(level - first) * ROW_HEIGHT}
          width={Math.max(1, right - left)}
          height={ROW_HEIGHT - 1}
        />
      )
    );
  };
  return (
    <div
      class="area rows"
      ref={area}
      tabIndex={0}
      role="application"
      aria-label={`${title}: arrows pick a bar, Enter zooms to it`}
      onScroll={() => setScrolled(Math.round(area.current!.scrollTop / zoom / ROW_HEIGHT))}
      onKeyDown={(event) => handleKey(keys, event)}
    >
      {width > 0 && (
        <div
          style={`height:${(height + Math.max(0, rows.length - visible) * ROW_HEIGHT) * zoom}px`}
        >
          <svg
            class="diagram"
            viewBox={`0 0 ${width} ${height}`}
            width={width * zoom}
            height={height * zoom}
            {...pointer}
          >
            <Axis {...props} width={width} />
            <g transform={`translate(0,${AXIS_HEIGHT})`}>
              {shapes}
              {picked && outline(picked)}
            </g>
          </svg>
        </div>
      )}
    </div>
  );
}
