/** Runs a model twice over one window, in a sandbox. The second run must change nothing and double no key. */

import type { Backend } from "../../../backends/backend.js";
import { present } from "../../../core/diagnostic.js";
import { outputsOf, scan, selectAll } from "../../../core/ir/build.js";
import type { Query } from "../../../core/ir/nodes.js";
import { comparableRows } from "../../../core/maintain/load/current.js";
import { abilitiesOf } from "../../../core/model/abilities.js";
import { loadMethodOf } from "../../../core/model/history.js";
import type { Model } from "../../../core/model/project.js";
import { quoteName } from "../../../core/quote.js";
import { companionTable, type TableName } from "../../../core/relation.js";
import { partitionAt, type Window } from "../../../core/time.js";
import { findNamed } from "../../../core/types.js";
import { buildNode } from "../../execute/build.js";
import { compiledOf, maintenance } from "../../execute/compiled.js";
import { diffRows, type RowDiff } from "../../rows/row-diff.js";
import { openSession } from "../../state/session.js";
import type { Workspace } from "../../workspace.js";
import { onCopies, rolledBack } from "./sandbox.js";
import { steadyColumns } from "./steady.js";

export interface Replay {
  readonly window?: Window | undefined;
  /** The table after the first run, on the left, and after the second. */
  readonly diff: RowDiff;
  /** Absent for a model that has no key. */
  readonly duplicateKeys?: number | undefined;
}

/** The newest partition that has rows. */
async function latestWindow(ws: Workspace, model: Model): Promise<Window | undefined> {
  const { unit } = await maintenance(ws, model);
  const stored = unit && (await (await openSession(ws, {})).store.find(unit.table, unit.clock, unit.columns));
  const newest = stored?.content.partitions.pages.at(-1)?.last;
  return unit && newest !== undefined ? partitionAt(newest, unit.clock.grain) : undefined;
}

/** As SQL. */
async function keysOf(ws: Workspace, model: Model): Promise<readonly string[]> {
  const [{ partials }, method] = [await maintenance(ws, model), loadMethodOf(model)];
  if (partials) return partials.shownKeys?.map(({ name }) => quoteName(name)) ?? [];
  if (method?.kind === "merge" || method?.kind === "scd2") return method.keys;
  const unique = ws.project.checks.flatMap(({ rule }) =>
    rule.kind === "column" && rule.node === model.name && rule.rule.kind === "unique" && !rule.where ? rule.column : [],
  );
  return unique.slice(0, 1);
}

async function duplicateKeys(ws: Workspace, model: Model, rows: Query): Promise<number | undefined> {
  const columns = outputsOf(rows);
  const keys = (await keysOf(ws, model)).map((key) => ({ raw: findNamed(columns, key) ? quoteName(key) : key }));
  const current = keys.length > 0 ? await comparableRows(compiledOf(ws), model, rows) : undefined;
  const counted =
    current &&
    (await ws.sql`SELECT count(*) FROM (SELECT 1 FROM ${current} GROUP BY ${keys} HAVING count(*) > 1) AS doubled`);
  return counted && Number((await (await ws.backend()).rows(counted)).rows[0]?.[0]);
}

async function twice(
  real: Workspace,
  backend: Backend,
  model: Model,
  window: Window | undefined,
): Promise<Replay | undefined> {
  const ws: Workspace = { ...real, backend: async () => backend, emit: () => {} };
  const rowsOf = async (table: TableName): Promise<Query | undefined> => {
    const info = await backend.describe(table);
    return info && selectAll(scan(table, info.columns));
  };
  const once = async (): Promise<Query | undefined> => {
    await buildNode(await openSession(ws, { window }), model, window ? { kind: "window", window } : { kind: "stale" });
    return rowsOf(model.table);
  };

  const query = await once();
  if (!query) return undefined;
  const kept = companionTable(model.table, "first");
  await backend.transaction((transaction) => transaction.write({ kind: "replace-table", table: kept, query }));
  const [second, first] = [present(await once(), "table"), present(await rowsOf(kept), "table")];
  const steady = await steadyColumns(ws, model);
  const diff = await diffRows(
    ws,
    { backend, query: steady(first) },
    { backend, query: steady(second) },
    { clock: model.clock },
  );
  return { window, diff, duplicateKeys: await duplicateKeys(ws, model, second) };
}

export async function replay(ws: Workspace, model: Model, asked: Window | undefined): Promise<Replay | undefined> {
  const window = asked ?? (await latestWindow(ws, model));
  const sandboxed = abilitiesOf(ws.project.target).isDatabase ? rolledBack : onCopies;
  return sandboxed(await ws.backend(), (backend) => twice(ws, backend, { ...model, hooks: undefined }, window));
}
