/** The keyboard. */
import { useLayoutEffect, useRef } from "preact/hooks";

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
