/** Each run leaves a manifest in `.ingot/runs`. They are a log for people: no run reads them. */
import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { type Instant, type Window, windowJson } from "../../../core/time.js";
import type { Workspace } from "../../workspace.js";
import { nodeJson, type RunResult } from "../run/report.js";
import { rebuildOf, rebuildSchema } from "./rebuild.js";

const count = z.number().nullish();

/** What `history` reads of a manifest. A key is optional if a released version left it out. */
const entrySchema = z.looseObject({
  name: z.string(),
  status: z.string(),
  method: z.string().optional(),
  why: z.string().optional(),
  rows_deleted: count,
  rows_inserted: count,
  partitions_computed: z.number(),
  reasons: z.array(z.looseObject({ kind: z.string() })).optional(),
  seconds: z.number(),
  rebuild: rebuildSchema.optional(),
});

const manifestSchema = z.looseObject({
  id: z.string(),
  command: z.string(),
  target: z.string(),
  started_at: z.string(),
  seconds: z.number(),
  status: z.string(),
  window: z.tuple([z.string(), z.string()]).optional(),
  models: z.array(entrySchema),
});

export type Entry = z.infer<typeof entrySchema>;
export type Manifest = z.infer<typeof manifestSchema>;

const FOLDER = join(".ingot", "runs");

interface Invocation {
  readonly command: string;
  readonly startedAt: Instant;
  readonly window?: Window | undefined;
  readonly fullRefresh?: boolean | undefined;
}

/** An engine's message can quote the data, so a diagnostic leaves only its code, and a failed increment only the fact. */
const withoutQuotes = (_key: string, value: unknown): unknown =>
  typeof value === "string" ? value.replace(/(the increment failed): .*/s, "$1") : value;

export async function writeManifest(
  ws: Workspace,
  { command, startedAt, window, fullRefresh = false }: Invocation,
  result: RunResult,
): Promise<void> {
  const started = new Date(startedAt).toISOString();
  const models = await Promise.all(
    result.nodes.map(async (node) => ({ ...nodeJson(node), rebuild: await rebuildOf(ws, node, fullRefresh) })),
  );
  const manifest = {
    format: 1,
    id: `${started.replace(/[-:.]/g, "")}-${process.pid}`,
    command,
    target: ws.project.target.name,
    started_at: started,
    seconds: (Date.now() - startedAt) / 1000,
    status: result.status,
    window: window && windowJson(window),
    models: ws.secrets.hideIn(models),
    diagnostics: result.diagnostics.map(({ code, model }) => ({ code, model })),
  };
  const folder = join(ws.project.root, FOLDER);
  const path = join(folder, manifest.id);
  try {
    await mkdir(folder, { recursive: true });
    await writeFile(`${path}.part`, JSON.stringify(manifest, withoutQuotes));
    await rename(`${path}.part`, `${path}.json`);
  } catch (error) {
    ws.warn({
      code: "no-manifest",
      message: `The run is done, but \`ingot history\` will not list it: ${error instanceof Error ? error.message : error}`,
      help: "Make the project's .ingot folder writable.",
    });
  }
}

async function readManifest(ws: Workspace, file: string): Promise<Manifest | undefined> {
  try {
    return manifestSchema.parse(JSON.parse(await readFile(join(ws.project.root, file), "utf8")));
  } catch {
    const message = `${file} cannot be read as the record of a run, and is left out.`;
    return void ws.warn({ code: "bad-manifest", message, help: "Delete it. No run depends on it." });
  }
}

/** The runs on the workspace's target, newest first. With `model`, those that included it, and only its part of them. */
export async function recentRuns(
  ws: Workspace,
  { model, limit }: { readonly model: string | undefined; readonly limit: number },
): Promise<Manifest[]> {
  const folder = join(ws.project.root, FOLDER);
  const names = existsSync(folder) ? (await readdir(folder)).filter((name) => name.endsWith(".json")) : [];
  const presentNames = new Map(
    ws.project.nodes.flatMap((node) =>
      node.kind === "model" ? (node.renamedFrom ?? []).map(({ name }) => [name.toLowerCase(), node.name] as const) : [],
    ),
  );
  const found: Manifest[] = [];
  for (const name of names.sort().reverse()) {
    if (found.length === limit) break;
    const run = await readManifest(ws, join(FOLDER, name));
    if (run?.target !== ws.project.target.name) continue;
    const models = run.models
      .map((each) => ({ ...each, name: presentNames.get(each.name.toLowerCase()) ?? each.name }))
      .filter((each) => each.name === (model ?? each.name));
    if (model === undefined || models.length > 0) found.push({ ...run, models });
  }
  return found;
}
