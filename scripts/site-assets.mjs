// The script and the style sheet of the generated site, compiled from src/site. build.mjs puts the result in the bundle.
import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const at = (path) => fileURLToPath(new URL(path, import.meta.url));
const licence = await readFile(at("../node_modules/@dagrejs/dagre/LICENSE"), "utf8");

const { outputFiles } = await build({
  entryPoints: [at("../src/site/main.ts"), at("../src/site/style.css")],
  outdir: "unwritten",
  write: false,
  bundle: true,
  minify: true,
  format: "iife",
  legalComments: "none",
  banner: { js: `/* This script includes dagre.\n${licence}*/` },
});

export const [script, style] = outputFiles.map(({ text }) => text);
