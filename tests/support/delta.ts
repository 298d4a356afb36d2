/** Lakes in temporary folders, and ways to look at them and to change them behind ingot's back. */

import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import type { Backend, OpenOptions, Reader } from "../../src/backends/backend.js";
import { openDelta } from "../../src/backends/delta/backend.js";
import { loadAddon } from "../../src/backends/delta-files/addon.js";
import { Snapshots } from "../../src/backends/delta-files/log.js";
import type { Action, Snapshot } from "../../src/backends/delta-files/protocol.js";
import { Remote } from "../../src/backends/remote/remote.js";
import { present } from "../../src/core/diagnostic.js";
import { scan, selectAll } from "../../src/core/ir/build.js";
import type { Scan } from "../../src/core/ir/nodes.js";
import type { Write } from "../../src/core/plan/write.js";
import type { Relation } from "../../src/core/relation.js";
import type { TextRow } from "../../src/core/result.js";

export const openOptions = (root: string, more: Partial<OpenOptions> = {}): OpenOptions => ({
  root,
  access: "write",
  holder: "a test",
  lockTimeoutSeconds: 0,
  onWait() {},
  remote: new Remote({ project: { root, nodes: [] }, env: {}, onTransfer() {} }),
  ...more,
});

export const openLake = (path: string, more: Partial<OpenOptions> = {}): Promise<Backend> =>
  openDelta({ type: "delta", name: "lake", schema: "main", path }, openOptions(path, more));

export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "ingot-delta-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Its path has the characters that globs and URLs take for their own. */
export async function scratchLake(name = "my lake [é] 100% #1") {
  const path = join(scratchFolder(), name);
  const backend = await openLake(path);
  onTestFinished(() => backend.close());
  return { path, backend, write: (...writes: Write[]) => writeAll(backend, writes) };
}

export const writeAll = (backend: Backend, writes: readonly Write[]): Promise<void> =>
  backend.transaction(async (transaction) => {
    for (const write of writes) await transaction.write(write);
  });

export const inOrder = (rows: readonly TextRow[]): TextRow[] =>
  [...rows].sort((a, b) => (JSON.stringify(a) < JSON.stringify(b) ? -1 : 1));

export async function rowsOf(reader: Reader, relation: Relation, extra: Partial<Scan> = {}): Promise<TextRow[]> {
  const { columns } = present(await reader.describe(relation), "table");
  return inOrder((await reader.rows(selectAll(scan(relation, columns, extra)))).rows);
}

export const snapshotOf = async (folder: string): Promise<Snapshot> =>
  present(await new Snapshots().newest(folder), "table");

export const logEntry = (folder: string, version: number): Action[] =>
  readFileSync(join(folder, "_delta_log", `${String(version).padStart(20, "0")}.json`), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

export const asLines = (actions: readonly Action[]): string =>
  actions.map((action) => JSON.stringify(action)).join("\n");

/** Commits as another program would, without ingot's lock or checks. */
export async function commitOutside(folder: string, actions: (table: Snapshot) => readonly Action[]): Promise<void> {
  const table = await snapshotOf(folder);
  if (!(await loadAddon().commit(folder, table.version + 1, asLines(actions(table)))))
    throw new Error("The version is taken.");
}

const daily = `---
refresh: incremental
grain: partition
timeseries: {event_time_column: day, partition_column: day, granularity: day}
---
`;

/** Reads a Delta table of `day` and `n` in the folder `feed`. `two_days` also reads the day before. */
export const neighbourProject = {
  "ingot.yml": "name: p\ntargets:\n  dev: {type: duckdb, database: dev.duckdb}\n  lake: {type: delta, path: lake}\n",
  "models/sources/feed.yml":
    "path: feed\ntimeseries: {event_time_column: day, partition_column: day, granularity: day}\n",
  "models/daily.sql": `${daily}SELECT day, sum(n) AS total FROM sources.feed GROUP BY day`,
  "models/two_days.sql": `${daily}SELECT day, sum(total) OVER (ORDER BY day RANGE INTERVAL 1 DAY PRECEDING) AS total FROM daily`,
};

/** The windows that a `run --json` wrote, for each model that wrote any. */
export const writtenBy = ({ json }: { json: { models: { name: string; written?: string[][] }[] } }) =>
  Object.fromEntries(json.models.flatMap(({ name, written }) => (written?.length ? [[name, written]] : [])));
