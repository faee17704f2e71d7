/** The page's panels, each of which can be enlarged to fill it. */
import { type ComponentChildren, createContext } from "preact";
import { useContext, useRef } from "preact/hooks";
import { Button } from "./Button";
import { usePageKeys } from "./keys";
import { saveSvg } from "./save";
import { classes } from "./text";
import { useUrlField } from "./url";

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

export const useIsEnlarged = () => useContext(Layout).enlarged !== "";
