/** What both pages take from the browser: their data, the URL, keys and sizes. */
import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

export async function readData<Data>(): Promise<Data> {
  const element = document.getElementById("data")!;
  element.remove();
  const text = atob(element.textContent);
  const packed = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) packed[index] = text.charCodeAt(index);
  const json = new Response(packed).body!.pipeThrough(new DecompressionStream("gzip"));
  return (await new Response(json).json()) as Data;
}

const urlFields = () => new URLSearchParams(location.hash.slice(1));

/** Browsers refuse a page that rewrites its URL more often. */
const URL_PAUSE_MS = 350;
const unsaved = new Map<string, string>();
let pause: number | undefined;

function saveUrl() {
  pause = undefined;
  if (!unsaved.size) return;
  const fields = urlFields();
  unsaved.forEach((value, name) => (value ? fields.set(name, value) : fields.delete(name)));
  unsaved.clear();
  history.replaceState(null, "", `#${fields.toString()}`);
  pause = setTimeout(saveUrl, URL_PAUSE_MS);
}

/** Short bursts of changes reach the URL at once; only long ones wait. */
const BURST = 20;
let burst = { start: 0, changes: 0 };

function saveUrlSoon() {
  const now = performance.now();
  if (now - burst.start > BURST * URL_PAUSE_MS) burst = { start: now, changes: 0 };
  if (burst.changes++ < BURST) clearTimeout(pause);
  else if (pause !== undefined) return;
  saveUrl();
}

/** State that the URL keeps, as #name=value. */
export function useUrlField(name: string): [string, (value: string) => void] {
  const read = () => urlFields().get(name) ?? "";
  const [value, setValue] = useState(read);
  useLayoutEffect(() => {
    const follow = () => {
      unsaved.delete(name);
      setValue(read());
    };
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  const change = (next: string) => {
    setValue(next);
    unsaved.set(name, next);
    saveUrlSoon();
  };
  return [value, change];
}

/** Actions by KeyboardEvent.key, with letters in lower case. */
export type Keys = Record<string, (() => void) | undefined>;

export function handleKey(keys: Keys, event: KeyboardEvent) {
  const action = keys[event.key.length === 1 ? event.key.toLowerCase() : event.key];
  if (!action || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

/** Keys that work anywhere, but for those that the focused control needs. */
export function usePageKeys(keys: Keys) {
  const latest = useRef(keys);
  latest.current = keys;
  useLayoutEffect(() => {
    const listen = (event: KeyboardEvent) => {
      const takers = event.key === " " ? "input, select, button, summary" : "input, select";
      if (event.key === "Escape") latest.current.Escape?.();
      else if (!(event.target as Element).closest(takers)) handleKey(latest.current, event);
    };
    document.addEventListener("keydown", listen);
    return () => document.removeEventListener("keydown", listen);
  }, []);
}

/** Diagrams are drawn for text of this size, and grow with the page's. */
const BASE_FONT_SIZE = 14;

export interface Size {
  width: number;
  height: number;
}

/** The room inside an element, in a diagram's units, and the pixels in each unit. */
export function useRoom(element: RefObject<HTMLElement>): Size & { zoom: number } {
  const [room, setRoom] = useState({ width: 0, height: 0, zoom: 1 });
  const measure = () => {
    const { clientWidth, clientHeight } = element.current!;
    const zoom = parseFloat(getComputedStyle(element.current!).fontSize) / BASE_FONT_SIZE;
    const [width, height] = [clientWidth / zoom, clientHeight / zoom];
    setRoom((old) =>
      old.width === width && old.height === height ? old : { width, height, zoom },
    );
  };
  useLayoutEffect(measure, []);
  useEffect(() => {
    const observer = new ResizeObserver(measure);
    observer.observe(element.current!);
    return () => observer.disconnect();
  }, []);
  return room;
}

/** Scrolls `area` alone, and no more than it takes to show `target` with some space around it. */
export function reveal(area: Element, target: Element | null) {
  if (!target) return;
  const inner = target.getBoundingClientRect();
  const outer = area.getBoundingClientRect();
  const shift = (start: number, size: number, room: number) => {
    const margin = Math.min(room / 6, (room - size) / 2);
    if (margin < 0) return start + size - room;
    return Math.min(0, start - margin) + Math.max(0, start + size + margin - room);
  };
  area.scrollBy(
    shift(inner.left - outer.left, inner.width, area.clientWidth),
    shift(inner.top - outer.top, inner.height, area.clientHeight),
  );
}

const HUES = [212, 150, 275, 42, 340, 185, 95, 18, 245, 310, 65, 125];
export const HUE_COUNT = HUES.length;

/** The style that gives a function its colour, the same in every view. */
export const hueOf = (index: number) => `--hue:${HUES[index % HUE_COUNT]}`;
