/** Each run leaves a manifest in `.ingot/runs`. They are a log for people: no run reads them. */
import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Instant, Window } from "../../core/time.js";
import { windowJson } from "../../core/time.js";
import type { Workspace } from "../workspace.js";
import { type NodeJson, nodeJson, type RunResult } from "./run/report.js";

export interface Manifest {
  readonly format: 1;
  readonly id: string;
  readonly command: string;
  readonly target: string;
  readonly started_at: string;
  readonly seconds: number;
  readonly status: RunResult["status"];
  readonly window?: readonly [string, string] | undefined;
  readonly models: readonly NodeJson[];
  /** Codes only: an engine's message can quote the data. */
  readonly diagnostics: readonly { readonly code: string; readonly model?: string | undefined }[];
}

const folderOf = ({ project }: Workspace): string => join(project.root, ".ingot", "runs");

interface Invocation {
  readonly command: string;
  readonly startedAt: Instant;
  readonly window: Window | undefined;
}

export async function writeManifest(
  ws: Workspace,
  { command, startedAt, window }: Invocation,
  result: RunResult,
): Promise<void> {
  const started = new Date(startedAt).toISOString();
  const manifest: Manifest = {
    format: 1,
    id: `${started.replace(/[-:.]/g, "")}-${process.pid}`,
    command,
    target: ws.project.target.name,
    started_at: started,
    seconds: (Date.now() - startedAt) / 1000,
    status: result.status,
    window: window && windowJson(window),
    models: result.nodes.map(nodeJson),
    diagnostics: result.diagnostics.map(({ code, model }) => ({ code, model })),
  };
  const path = join(folderOf(ws), manifest.id);
  try {
    await mkdir(folderOf(ws), { recursive: true });
    await writeFile(`${path}.part`, JSON.stringify(manifest));
    await rename(`${path}.part`, `${path}.json`);
  } catch (error) {
    ws.warn({
      code: "no-manifest",
      message: `The run is done, but \`ingot history\` will not list it: ${error instanceof Error ? error.message : error}`,
      help: "Make the project's .ingot folder writable.",
    });
  }
}

/** The runs on the workspace's target, newest first. */
export async function history(
  ws: Workspace,
  { model, limit = 10 }: { readonly model?: string | undefined; readonly limit?: number } = {},
): Promise<Manifest[]> {
  const folder = folderOf(ws);
  const names = existsSync(folder) ? (await readdir(folder)).filter((name) => name.endsWith(".json")) : [];
  const found: Manifest[] = [];
  for (const name of names.sort().reverse()) {
    if (found.length === limit) break;
    const manifest: Manifest = JSON.parse(await readFile(join(folder, name), "utf8"));
    const isWanted = model === undefined || manifest.models.some((each) => each.name === model);
    if (isWanted && manifest.target === ws.project.target.name) found.push(manifest);
  }
  return found;
}
