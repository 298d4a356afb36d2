/** Holds every stored table against its rebuild from scratch, and every assumption against all of history. */

import { isEphemeral } from "../../../compiler/compiler.js";
import { type Diagnostic, hasCode, IngotError, isError } from "../../../core/diagnostic.js";
import { ancestors, descendants } from "../../../core/graph.js";
import { conform, outputsOf, scan, selectAll } from "../../../core/ir/build.js";
import type { Query } from "../../../core/ir/nodes.js";
import { comparableRows } from "../../../core/maintain/load/current.js";
import { breachOf } from "../../../core/maintain/partitions/guards.js";
import { maintainerOf } from "../../../core/maintain/table.js";
import { hasQuery, loadMethodOf } from "../../../core/model/history.js";
import type { Model } from "../../../core/model/project.js";
import { isKeptByKey } from "../../../core/model/strategy.js";
import { companionTable } from "../../../core/relation.js";
import { type Selection, selectNodes } from "../../../core/selectors.js";
import { stateKey } from "../../../core/state/keys.js";
import type { Window } from "../../../core/time.js";
import { findNamed } from "../../../core/types.js";
import { compiledOf, maintenance } from "../../execute/compiled.js";
import { diffRows, isSame, type RowDiff } from "../../rows/row-diff.js";
import { openSession, sessionFor } from "../../state/session.js";
import type { Workspace } from "../../workspace.js";
import { isAsRendered } from "../env/rendered.js";
import { preflight } from "../run/preflight.js";
import { Scratch } from "./rebuild.js";
import { type Replay, replay } from "./replay.js";
import { type Unsteady, unsteadyOf, without } from "./steady.js";

export interface VerifyOptions extends Selection {
  /** Also replay a window twice. The workspace needs write access for that, though nothing is kept. */
  readonly repeat?: boolean | undefined;
  /** The window to replay; by default each model's newest partition. */
  readonly window?: Window | undefined;
  readonly allowDowngrade?: boolean | undefined;
}

export interface Verified {
  readonly name: string;
  /** "skipped" is a model that has no one right result, such as one that filters by `now()`. */
  readonly status: "same" | "different" | "missing" | "skipped" | "failed";
  /** The stored rows on the left, the rebuild on the right. */
  readonly diff?: RowDiff | undefined;
  /** Not compared, since they differ on every run. */
  readonly ignoredColumns?: readonly string[] | undefined;
  readonly assumptions?: readonly { readonly says: string; readonly holds: boolean | undefined }[] | undefined;
  readonly replay?: Replay | undefined;
}

export interface VerifyResult {
  readonly status: "ok" | "error";
  readonly models: readonly Verified[];
  readonly diagnostics: readonly Diagnostic[];
}

/** A native model is rebuilt from its sources. A load is held against what a full refresh would make of its stored inputs. */
const isRebuilt = (model: Model): boolean => model.body.kind === "sql" && maintainerOf(model).isDerived === true;
const isIncremental = (model: Model): boolean => maintainerOf(model).isIncremental === true;

export const isSteadyReplay = ({ diff, duplicateKeys }: Replay): boolean => isSame(diff) && !duplicateKeys;

async function fullRefreshOf(ws: Workspace, scratch: Scratch, model: Model): Promise<Query> {
  const { sql } = await ws.compiler.render(model, { wholeHistory: true, fullRefresh: true });
  return ws.compiler.bind(model, sql, scratch.transaction);
}

async function compare(
  ws: Workspace,
  scratch: Scratch,
  model: Model,
  expected: Query,
  unsteady: Unsteady,
): Promise<Omit<Verified, "name">> {
  const backend = await ws.backend();
  const info = await backend.describe(model.table);
  if (!info) return { status: "missing" };
  const stored = await comparableRows(compiledOf(ws), model, selectAll(scan(model.table, info.columns)));
  if (!stored) return { status: "skipped" };
  // dbt's external model is a view of a file, so its types are those that the file is read with.
  const isFile = info.kind === "view" && loadMethodOf(model)?.kind === "replace";
  const asRead = outputsOf(expected).map((column) => ({
    ...column,
    type: (findNamed(info.columns, column.name) ?? column).type,
  }));
  const side = (query: Query) => ({
    backend,
    transaction: scratch.transaction,
    query: without(query, unsteady.columns),
  });
  const diff = await diffRows(ws, side(stored), side(isFile ? conform(expected, asRead, "try") : expected), {
    clock: (await ws.compiler.model(model.name)).model.clock,
  });
  return { status: isSame(diff) ? "same" : "different", diff, ignoredColumns: unsteady.columns };
}

interface Task {
  readonly model: Model;
  readonly selected: boolean;
  /** A later model reads it. */
  readonly read: boolean;
}

async function verifyModel(
  ws: Workspace,
  scratch: Scratch,
  { model, selected, read }: Task,
  diagnostics: Diagnostic[],
): Promise<Omit<Verified, "name">> {
  if (!hasQuery(model) || (!selected && !isRebuilt(model))) return { status: "skipped" };
  const unsteady = await unsteadyOf(ws, model);
  if (unsteady.rows) return { status: "skipped" };
  // Readers of a table with a column like now() were built from its stored values, so those are what they are rebuilt from.
  const keep = read && unsteady.columns.length === 0;
  const expected = isRebuilt(model) ? await scratch.rebuild(model, keep) : await fullRefreshOf(ws, scratch, model);
  if (!selected) return { status: "skipped" };

  const compared = await compare(ws, scratch, model, expected, unsteady);
  const assumptions = [];
  for (const assumption of (await maintenance(ws, model)).unit?.analysis.assumptions ?? []) {
    const breaches = assumption.breaches && scratch.over(assumption.breaches());
    const breach = breaches && (await scratch.executor.run(breachOf(assumption, breaches)));
    if (breach) diagnostics.push({ ...breach, model: model.name });
    assumptions.push({ says: assumption.says, holds: breaches && !breach });
  }
  return { ...compared, assumptions };
}

const asDiagnostics = (error: unknown, { name, span }: Model): Diagnostic[] => {
  if (hasCode(error, "cancelled") || !(error instanceof IngotError)) throw error;
  return error.diagnostics.map((each) => ({ ...each, span: each.span ?? span, model: name }));
};

/** A failed statement spoils its transaction, so the models that do not rest on the failed one go on in a new one. */
async function verifyAll(
  ws: Workspace,
  tasks: readonly Task[],
  results: Map<string, Verified>,
  diagnostics: Diagnostic[],
): Promise<void> {
  let current: Model | undefined;
  try {
    const { backend, store } = await openSession(ws, {});
    store.prefetch(tasks.flatMap(({ model: { table } }) => [table, companionTable(table, "partials")].map(stateKey)));
    await backend.transaction(async (transaction) => {
      const scratch = new Scratch(ws, transaction, store);
      for (const task of tasks) {
        const [{ name }, started] = [task.model, performance.now()];
        const selected = task.selected && !results.has(name);
        current = task.model;
        if (selected) ws.emit({ kind: "started", model: name });
        const result = await verifyModel(ws, scratch, { ...task, selected }, diagnostics);
        if (!selected) continue;
        results.set(name, { name, ...result });
        ws.emit({
          kind: "finished",
          model: name,
          status: result.status,
          summary: "",
          seconds: (performance.now() - started) / 1000,
        });
      }
    });
  } catch (error) {
    if (!current) throw error;
    diagnostics.push(...asDiagnostics(error, current));
    const lost = isRebuilt(current) ? descendants(ws.graph, [current.name]) : new Set([current.name]);
    for (const name of lost) results.set(name, { name, status: "failed" });
    await verifyAll(
      ws,
      tasks.filter(({ model }) => !lost.has(model.name)),
      results,
      diagnostics,
    );
  }
}

/** Another tool's plain tables that a run may skip or patch, and that were built from the SQL that their template gives now. */
async function keptTemplates(ws: Workspace, models: readonly Model[]): Promise<Set<Model>> {
  const [tables, kept] = [
    models.filter((model) => model.body.kind === "template" && isKeptByKey(model)),
    new Set<Model>(),
  ];
  if (tables.length === 0) return kept;
  const session = await sessionFor(ws, {}, tables);
  for (const model of tables)
    if ((await session.store.recorded(model.table)) && (await isAsRendered(session, model))) kept.add(model);
  return kept;
}

export async function verify(ws: Workspace, options: VerifyOptions = {}): Promise<VerifyResult> {
  const { graph, compiler } = ws;
  const modelsAmong = (names: Iterable<string>): Model[] =>
    [...names].map(compiler.node).filter((node): node is Model => node.kind === "model" && !isEphemeral(node));
  const named = modelsAmong(selectNodes(ws.project, graph, options));
  const kept = await keptTemplates(ws, named);
  const selected = named.filter((model) => isRebuilt(model) || isIncremental(model) || kept.has(model));
  const needed = ancestors(
    graph,
    selected.map(({ name }) => name),
  );
  const models = modelsAmong(graph.order.filter((name) => needed.has(name)));
  const diagnostics = [...(await preflight(ws, models, options.allowDowngrade)).diagnostics];
  if (diagnostics.some(isError)) return { status: "error", models: [], diagnostics };

  const results = new Map<string, Verified>();
  const isRead = ({ name }: Model): boolean => graph.readersOf(name).some((reader) => needed.has(reader));
  ws.emit({ kind: "planned", models: selected.map(({ name }) => name) });
  await verifyAll(
    ws,
    models.map((model) => ({ model, selected: selected.includes(model), read: isRead(model) })),
    results,
    diagnostics,
  );

  for (const model of options.repeat ? selected.filter((each) => isIncremental(each) && hasQuery(each)) : []) {
    const result = results.get(model.name);
    if (result?.status !== "same" && result?.status !== "different") continue;
    const replayed = await replay(ws, model, options.window).catch(
      (error: unknown) => void diagnostics.push(...asDiagnostics(error, model)),
    );
    results.set(model.name, { ...result, replay: replayed });
  }
  const verified = selected.flatMap(({ name }) => results.get(name) ?? []);
  const isSound = ({ status, replay }: Verified): boolean =>
    (status === "same" || status === "skipped") && (!replay || isSteadyReplay(replay));
  return {
    status: verified.every(isSound) && !diagnostics.some(isError) ? "ok" : "error",
    models: verified,
    diagnostics,
  };
}
