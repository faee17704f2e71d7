// Opens cairn's pages in Chromium: the one on PATH, or $CHROMIUM.
import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export function launch(args = ["--disable-gpu"]) {
  const find = () => execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? find(),
    args: [...args, "--disable-quic", "--disable-sync"],
  });
}

/** A tab with no network. Its `faults` lists its errors, dialogs and requests for other files. */
export async function newTab(browser, options = {}) {
  const tab = await browser.newPage({
    viewport: { width: 1366, height: 768 },
    offline: true,
    reducedMotion: "reduce",
    ...options,
  });
  tab.faults = [];
  tab.on("pageerror", (error) => tab.faults.push(error.stack));
  tab.on("console", (message) => tab.faults.push(message.text()));
  tab.on("dialog", (dialog) => dialog.dismiss(tab.faults.push(`dialog: ${dialog.message()}`)));
  tab.on("request", (request) => {
    const isOurs = request.isNavigationRequest() && request.url().startsWith("file:");
    if (!isOurs) tab.faults.push(`request: ${request.url()}`);
  });
  return tab;
}

export async function open(tab, file, fields = "") {
  await tab.goto("about:blank");
  await tab.goto(`${pathToFileURL(file)}#${fields}`);
  await tab.waitForSelector("#depth .diagram");
}
