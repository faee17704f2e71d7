import { useLayoutEffect, useState } from "preact/hooks";
import { Button } from "./Button";
import { usePageKeys } from "./keys";
import { useUrlField } from "./url";

const preference = matchMedia("(prefers-color-scheme: dark)");

export function ThemeButton() {
  const [theme, setTheme] = useUrlField("theme");
  const [prefersDark, setPrefersDark] = useState(preference.matches);
  preference.onchange = () => setPrefersDark(preference.matches);
  const isDark = theme ? theme === "dark" : prefersDark;
  const toggle = () => setTheme(isDark ? "light" : "dark");
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
  }, [isDark]);
  usePageKeys({ t: toggle });
  return <Button icon="theme" label="Light or dark" shortcut="T" onClick={toggle} />;
}
