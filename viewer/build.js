// build.js FOLDER: bundles both pages, and writes them there as bundle.c, beside the licences of
// the packages that they hold.
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import esbuild from "esbuild";

const folder = resolve(process.argv[2]);
const modules = fileURLToPath(new URL("../node_modules", import.meta.url));
const allPackages = new Set();

function licences(packages) {
  const notice = (name) => `${name}\n\n${readFileSync(join(modules, name, "LICENSE"), "utf8")}`;
  return [...packages].sort().map(notice).join("\n\n");
}

function bundle(page) {
  const { outputFiles, metafile } = esbuild.buildSync({
    entryPoints: [fileURLToPath(new URL(`src/${page}/main.tsx`, import.meta.url))],
    outdir: folder,
    bundle: true,
    minify: true,
    target: ["chrome111", "firefox120", "safari16.4"],
    legalComments: "none",
    metafile: true,
    write: false,
  });
  const packageOf = (path) => /.*node_modules\/((@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? [];
  const packages = new Set(Object.keys(metafile.inputs).flatMap(packageOf));
  if (packages.has("@dagrejs/dagre")) packages.add("@dagrejs/graphlib"); // built into it
  packages.forEach((name) => allPackages.add(name));
  const text = (ending) => outputFiles.find((file) => file.path.endsWith(ending)).text;
  // esbuild escapes "</script", but after "<!--" a browser can miss the element's end.
  const script = text(".js").replaceAll("<!--", "\\x3c!--");
  return `<style>${text(".css")}</style>\n<script>${script}</script>
<!-- This page holds these libraries.\n\n${licences(packages)}-->\n`;
}

function arrayInC(page) {
  const bytes = [...Buffer.from(bundle(page)), 0].map((byte) =>
    byte < 128 ? byte : `(char)${byte}`,
  );
  return `const char ${page}_bundle[] = {${bytes.join(",")}};\n`;
}

writeFileSync(join(folder, "bundle.c"), ["show", "view"].map(arrayInC).join(""));
writeFileSync(join(folder, "page-licences.txt"), licences(allPackages));
