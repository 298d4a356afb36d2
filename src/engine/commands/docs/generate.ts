/** Writes a project's documentation to a folder. */
import { existsSync } from "node:fs";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { glob } from "tinyglobby";
import { type Diagnostic, IngotError } from "../../../core/diagnostic.js";
import type { Selection } from "../../../core/selectors.js";
import type { Workspace } from "../../workspace.js";
import { explanationJson } from "../explain/json.js";
import { catalogOf, type Entry } from "./catalog.js";
import { htmlOf, siteOf } from "./html.js";
import { markdownFiles } from "./markdown.js";
import { isGenerated, SIGNATURE, sealed } from "./seal.js";
import { methodOf } from "./upkeep.js";

export interface DocsOptions extends Selection {
  readonly format: "markdown" | "json" | "html";
  /** By default, `target/docs` in the project. */
  readonly folder?: string | undefined;
  /** Files that may be replaced whoever wrote them: absolute, or from the folder. */
  readonly adopt?: readonly string[] | undefined;
}

export interface Generated {
  /** Absolute paths. The first is the one to open. */
  readonly files: readonly string[];
  /** A refused model has its page all the same, which shows why. */
  readonly diagnostics: readonly Diagnostic[];
}

function entryJson({ explanation, page }: Entry): [string, object] {
  const { name, description, tags, columns, listings, upkeep } = page;
  const sql = Object.fromEntries(listings.map(({ engine, sql = null }) => [engine, sql]));
  const kept = { method: methodOf(explanation), keys: upkeep?.keys };
  return [
    name,
    { ...explanationJson(explanation), ...kept, description, owner: explanation.node.owner, tags, columns, sql },
  ];
}

function catalogJson({ project, secrets }: Workspace, entries: readonly Entry[]): string {
  const ofKind = (kind: string): Entry[] => entries.filter(({ page }) => page.kind === kind);
  const [models, seeds, sources] = ["model", "seed", "source"].map((kind) =>
    Object.fromEntries(ofKind(kind).map(entryJson)),
  );
  const order = ofKind("model").map(({ page }) => page.name);
  const catalog = { generated: SIGNATURE, project: project.name, execution_order: order, models, seeds, sources };
  return `${JSON.stringify(secrets.hideIn(catalog), null, 2)}\n`;
}

async function filesOf(
  ws: Workspace,
  entries: readonly Entry[],
  { format }: DocsOptions,
): Promise<Map<string, string>> {
  if (format === "json") return new Map([["catalog.json", catalogJson(ws, entries)]]);
  if (format === "html") return new Map([["index.html", await htmlOf(await siteOf(ws, entries))]]);
  return markdownFiles(
    ws.project.name,
    entries.map(({ page }) => page),
  );
}

const isOurs = async (folder: string, path: string): Promise<boolean> =>
  isGenerated(path, await readFile(join(folder, path), "utf8"));

async function refuseToOverwrite(folder: string, paths: Iterable<string>, adopted: readonly string[]): Promise<void> {
  const theirs: string[] = [];
  for (const path of paths) {
    const file = join(folder, path);
    if (existsSync(file) && !adopted.includes(file) && !(await isOurs(folder, path))) theirs.push(file);
  }
  if (theirs.length === 0) return;
  throw new IngotError(
    theirs.map((file) => ({
      code: "not-ours",
      message: `${file} is in the way: ingot did not write it, or it was edited since. Nothing was written.`,
      help: `Move it, choose another folder with --output, or let ingot replace it with --adopt ${file}.`,
    })),
  );
}

/** The pages of models that are gone. */
async function removeFormerPages(folder: string, current: ReadonlyMap<string, string>): Promise<void> {
  for (const path of await glob("models/*.md", { cwd: folder })) {
    if (!current.has(path) && (await isOurs(folder, path))) await rm(join(folder, path));
  }
}

export async function generateDocs(ws: Workspace, options: DocsOptions): Promise<Generated> {
  const folder = resolve(options.folder ?? join(ws.project.root, "target", "docs"));
  const entries = await catalogOf(ws, options);
  const files = await filesOf(ws, entries, options);
  const adopted = options.adopt?.map((path) => resolve(folder, path)) ?? [];
  await refuseToOverwrite(folder, files.keys(), adopted);
  if (options.format === "markdown") await removeFormerPages(folder, files);
  for (const [path, text] of files) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await writeFile(join(folder, path), sealed(path, text));
  }
  return {
    files: [...files.keys()].map((path) => join(folder, path)),
    diagnostics: entries.flatMap(({ explanation }) => explanation.diagnostics),
  };
}
