/** A panel of bars in rows, to zoom, pan and pick from: the flame graph and the timeline. */
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Button } from "../../shared/Button";
import { Panel } from "../../shared/Panel";
import { within, zoomed } from "../extent";
import type { Bar, Extent } from "../model";
import { type Content, type Picked, Surface } from "./Surface";

interface Props<Source> extends Content<Source> {
  id: string;
  note: string;
  tools?: ComponentChildren;
  describe: (bar: Bar<Source>) => string;
}

export function Bars<Source>(props: Props<Source>) {
  const { id, title, note, tools, whole, extent, describe } = props;
  const [picked, setPicked] = useState<Picked<Source>>();
  const setExtent = (wanted: Extent) => props.setExtent(within(whole, wanted));
  const isWhole = extent[1] - extent[0] >= whole[1] - whole[0];
  const buttons = (
    <>
      {tools}
      <Button
        icon="plus"
        label={`Zoom in: ${title}`}
        shortcut="+"
        onClick={() => setExtent(zoomed(extent, 2))}
      />
      <Button
        icon="minus"
        label={`Zoom out: ${title}`}
        shortcut="-"
        isIdle={isWhole}
        onClick={() => setExtent(zoomed(extent, 0.5))}
      />
      <Button
        icon="whole"
        label={`Show all: ${title}`}
        shortcut="0"
        isIdle={isWhole}
        onClick={() => setExtent(whole)}
      />
    </>
  );
  return (
    <Panel id={id} title={title} note={note} tools={buttons} isDiagram>
      <Surface {...props} {...{ setExtent, picked, setPicked }} />
      <p class="status" aria-live="polite">
        {picked ? describe(picked.bar) : "Click a bar to zoom to it; drag to move."}
      </p>
    </Panel>
  );
}
