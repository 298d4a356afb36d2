/** Runs a model twice over one window, in a sandbox. The second run must change nothing and double no key. */
import type { Backend } from "../../../backends/backend.js";
import { keyPlan } from "../../../compiler/partials.js";
import { present } from "../../../core/diagnostic.js";
import { outputsOf, scan, selectAll } from "../../../core/ir/build.js";
import type { Query } from "../../../core/ir/nodes.js";
import type { Model } from "../../../core/model/project.js";
import { quoteName } from "../../../core/quote.js";
import { companionTable, type TableName } from "../../../core/relation.js";
import { partitionAt, type Window } from "../../../core/time.js";
import { findNamed } from "../../../core/types.js";
import { comparableRows } from "../../loads/current.js";
import { buildNode, isPartitioned } from "../../run/build-node.js";
import { openSession } from "../../run/session.js";
import { unitOf } from "../../run/unit.js";
import type { Workspace } from "../../workspace.js";
import { diffRows, type RowDiff } from "../rows/row-diff.js";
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
  const plan = model.strategy.kind === "key" ? await keyPlan(ws, model) : undefined;
  const unit =
    plan && "unit" in plan ? plan.unit : (await isPartitioned(ws, model)) ? await unitOf(ws, model) : undefined;
  const stored = unit && (await (await openSession(ws, {})).ledger.find(unit.table, unit.clock, unit.columns));
  const starts = [...(stored?.content.partitions.keys() ?? [])].sort((a, b) => a - b);
  return unit && starts.slice(-1).map((start) => partitionAt(start, unit.clock.grain))[0];
}

/** As SQL. */
async function keysOf(ws: Workspace, model: Model): Promise<readonly string[]> {
  const { strategy } = model;
  const plan = strategy.kind === "key" ? await keyPlan(ws, model) : undefined;
  if (plan && "unit" in plan) return plan.shownKeys?.map(({ name }) => quoteName(name)) ?? [];
  if (strategy.kind === "load" && (strategy.method.kind === "merge" || strategy.method.kind === "scd2"))
    return strategy.method.keys;
  const unique = ws.project.checks.flatMap(({ rule }) =>
    rule.kind === "column" && rule.node === model.name && rule.rule.kind === "unique" && !rule.where ? rule.column : [],
  );
  return unique.slice(0, 1);
}

async function duplicateKeys(ws: Workspace, model: Model, rows: Query): Promise<number | undefined> {
  const columns = outputsOf(rows);
  const keys = (await keysOf(ws, model)).map((key) => ({ raw: findNamed(columns, key) ? quoteName(key) : key }));
  const current = keys.length > 0 ? await comparableRows(ws, model, rows) : undefined;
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
  const sandboxed = ws.project.target.type === "duckdb" ? rolledBack : onCopies;
  return sandboxed(await ws.backend(), (backend) => twice(ws, backend, model, window));
}
