import { type ComponentChildren, createContext } from "preact";
import { useContext, useLayoutEffect, useRef } from "preact/hooks";
import { Button } from "./Button";
import { clamp } from "./numbers";
import { type Keys, type Size, handleKey, reveal, usePageKeys, useRoom, useUrlField } from "./page";
import { saveSvg } from "./save";
import { classes } from "./text";

const Layout = createContext<{ enlarged: string; enlarge: (id: string) => void; suffix: string }>(
  null!,
);

interface PanelsProps {
  class?: string;
  /** Those that can fill the page, by their number keys. */
  ids: string[];
  /** Ends the name of a saved diagram. */
  suffix?: string;
  children: ComponentChildren;
}

export function Panels({ ids, suffix = "", children, ...props }: PanelsProps) {
  const [wanted, setEnlarged] = useUrlField("panel");
  const enlarged = ids.includes(wanted) ? wanted : "";
  const enlarge = (id: string) => setEnlarged(id === enlarged ? "" : id);
  const numberKeys = Object.fromEntries(ids.map((id, index) => [index + 1, () => enlarge(id)]));
  usePageKeys({ ...numberKeys, Escape: enlarged ? () => setEnlarged("") : undefined });
  return (
    <main class={classes(props.class, enlarged && `single only-${enlarged}`)}>
      <Layout.Provider value={{ enlarged, enlarge, suffix }}>{children}</Layout.Provider>
    </main>
  );
}

interface PanelProps {
  id: string;
  title: string;
  note?: ComponentChildren;
  tools?: ComponentChildren;
  isDiagram?: boolean;
  /** It stays when another panel fills the page. */
  isFixed?: boolean;
  /** The same, for one other panel. */
  staysWith?: string;
  children: ComponentChildren;
}

export function Panel({
  id,
  title,
  note,
  tools,
  isDiagram,
  isFixed,
  staysWith,
  children,
}: PanelProps) {
  const { enlarged, enlarge, suffix } = useContext(Layout);
  const section = useRef<HTMLElement>(null);
  if (enlarged && enlarged !== id && enlarged !== staysWith && !isFixed) return null;
  const save = () =>
    saveSvg(section.current!.querySelector("svg.diagram")!, `${document.title}-${id}${suffix}`);
  return (
    <section id={id} ref={section} aria-label={title}>
      <header>
        <h2>{title}</h2>
        <p class="note">{note}</p>
        {tools}
        {isDiagram && (
          <Button icon="save" label={`Save as SVG: ${title}`} onClick={save}>
            SVG
          </Button>
        )}
        {!isFixed && (
          <Button
            icon={enlarged === id ? "shrink" : "enlarge"}
            label={enlarged === id ? "Show all panels" : `Enlarge: ${title}`}
            onClick={() => enlarge(id)}
          />
        )}
      </header>
      {children}
    </section>
  );
}

export interface Drawing extends Size {
  content: ComponentChildren;
  /** The scale that suits it, if that is not the one at which all of it fits. */
  scale?: number;
}

interface DiagramProps {
  label: string;
  draw: (room: Size, isEnlarged: boolean) => Drawing;
  /** When this changes, the part of class "focus" is scrolled into view. */
  moment?: unknown;
  keys?: Keys;
}

const scaleToFit = (size: Size, room: Size) =>
  Math.min((room.width - 2) / size.width, (room.height - 2) / size.height);

/** The first, unless a later one can be drawn clearly larger. */
export const bestFit = <Choice extends Size>(choices: Choice[], room: Size) =>
  choices.reduce((best, next) =>
    Math.min(scaleToFit(next, room), 1) > scaleToFit(best, room) * 1.1 ? next : best,
  );

/** Where its text would be too small to read, a diagram scrolls instead. */
export const limitScale = (scale: number, isEnlarged: boolean) =>
  clamp(scale, 0.75, isEnlarged ? 2 : 1.15);

export function Diagram({ label, draw, moment, keys = {} }: DiagramProps) {
  const area = useRef<HTMLDivElement>(null);
  const room = useRoom(area);
  const isEnlarged = useContext(Layout).enlarged !== "";
  useLayoutEffect(
    () => reveal(area.current!, area.current!.querySelector(".focus")),
    [moment, room],
  );
  const drawing = room.width > 0 && draw(room, isEnlarged);
  const picture = ({ width, height, content, scale }: Drawing) => {
    const zoom = room.zoom * limitScale(scale ?? scaleToFit({ width, height }, room), isEnlarged);
    return (
      <svg
        class="diagram"
        viewBox={`0 0 ${width} ${height}`}
        width={width * zoom}
        height={height * zoom}
      >
        {content}
      </svg>
    );
  };
  return (
    <div
      class="area"
      ref={area}
      tabIndex={0}
      role="group"
      aria-label={label}
      onKeyDown={(event) => handleKey(keys, event)}
    >
      {drawing && picture(drawing)}
    </div>
  );
}
