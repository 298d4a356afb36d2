/** How the project's models differ from the tables that were built from them, and what a run would do about it. */

import { loadedColumns } from "../../compiler/load-columns.js";
import { type Diagnostic, IngotError } from "../../core/diagnostic.js";
import { ancestors, descendants } from "../../core/graph.js";
import { asDeclared } from "../../core/maintain/load/evolve.js";
import { schemaChange } from "../../core/maintain/schema-change.js";
import { maintainerOf } from "../../core/maintain/table.js";
import { gathersHistory, isProgram } from "../../core/model/history.js";
import type { Model } from "../../core/model/project.js";
import { isNoMigration, migrationOf } from "../../core/plan/migration.js";
import type { Write } from "../../core/plan/write.js";
import { type TableName, tableKey } from "../../core/relation.js";
import { type Selection, selectNodes } from "../../core/selectors.js";
import { stateKey } from "../../core/state/keys.js";
import { type Field, findNamed, type SqlType, sameType } from "../../core/types.js";
import { compiledOf } from "../execute/compiled.js";
import { asTransaction, spell } from "../execute/spelling.js";
import type { Workspace } from "../workspace.js";
import { builtStates } from "./env/built.js";
import { type NodeResult, reasonsOf } from "./run/report.js";
import { run } from "./run/run.js";

/** An added column has no `from`, and a removed one no `to`. */
export interface ColumnDiff {
  readonly name: string;
  readonly from?: SqlType | undefined;
  readonly to?: SqlType | undefined;
}

export interface ModelDiff {
  readonly name: string;
  /** "unknown" is a model that does not compile, or rests on one. */
  readonly status: "new" | "changed" | "unchanged" | "unknown";
  readonly columns: readonly ColumnDiff[];
  /** How the stored table gets its new columns. Absent when it has them. */
  readonly migration?:
    | {
        readonly statements: readonly string[];
        /** Why it is rebuilt and not altered. */
        readonly obstacles: readonly string[];
        /** What `run` must be given. */
        readonly flags: readonly string[];
      }
    | undefined;
  /** The most that a run would do, for a model that changed or rests on one that did. */
  readonly work?: NodeResult | undefined;
}

export interface DiffResult {
  readonly models: readonly ModelDiff[];
  /** Tables that ingot built for models which are gone. No run drops them. */
  readonly removed: readonly { readonly table: TableName; readonly statements: readonly string[] }[];
  readonly diagnostics: readonly Diagnostic[];
}

const columnDiffs = (stored: readonly Field[], wanted: readonly Field[]): ColumnDiff[] =>
  [...wanted, ...stored.filter(({ name }) => !findNamed(wanted, name))]
    .map(({ name }) => ({ name, from: findNamed(stored, name)?.type, to: findNamed(wanted, name)?.type }))
    .filter(({ from, to }) => !from || !to || !sameType(from, to));

async function spelled(ws: Workspace, writes: readonly Write[]): Promise<readonly string[]> {
  const backend = await ws.backend();
  const statements = await Promise.all(writes.map((write) => spell(backend, write, false)));
  return asTransaction(backend, statements.flat());
}

async function migrationFor(
  ws: Workspace,
  model: Model,
  stored: readonly Field[],
  columns: readonly Field[],
): Promise<ModelDiff["migration"]> {
  const { isIncremental, isDerived, helpers } = maintainerOf(model);
  const isKept = ws.project.format === "native" && isIncremental;
  const drops = isKept && stored.some(({ name }) => !findNamed(columns, name));
  const flags = drops ? ["--allow-column-removal"] : [];
  if (!isKept || helpers) return { statements: [], obstacles: [], flags };
  const clock = isDerived ? model.clock : undefined;
  const { writes, obstacles } = await schemaChange(
    compiledOf(ws),
    { table: model.table, columns, clock },
    stored,
    model,
  );
  return {
    statements: await spelled(ws, writes),
    obstacles,
    flags: !isDerived && obstacles.length > 0 ? [`--discard-history ${model.name}`] : flags,
  };
}

async function diffModel(ws: Workspace, model: Model, planned: NodeResult): Promise<ModelDiff> {
  const { name } = model;
  if (planned.status === "failed" || planned.status === "skipped") return { name, status: "unknown", columns: [] };
  const info = await (await ws.backend()).describe(model.table);
  if (!info) return { name, status: "new", columns: [] };
  // Only running a script or a program tells its columns.
  if (isProgram(model)) return { name, status: "unknown", columns: [] };
  const wanted = await loadedColumns(ws, model);
  const stored = asDeclared(compiledOf(ws), info.columns, wanted);
  const columns = columnDiffs(stored, wanted);
  // Another tool's table keeps its own order of columns.
  const isAltered = model.body.kind === "sql" ? !isNoMigration(migrationOf(stored, wanted)) : columns.length > 0;
  if (isAltered) return { name, status: "changed", columns, migration: await migrationFor(ws, model, stored, wanted) };
  const isNativeLoad = gathersHistory(model) && model.body.kind === "sql";
  const isEdited =
    (isNativeLoad && (await builtStates(ws, [model])).get(name) === "not") ||
    (info.kind === "view") !== (maintainerOf(model).stores === "view") ||
    reasonsOf(planned, true).some(({ cause }) => cause.kind === "code" || cause.kind === "foreign");
  return { name, status: isEdited ? "changed" : "unchanged", columns };
}

async function removedTables(ws: Workspace): Promise<DiffResult["removed"]> {
  const backend = await ws.backend();
  const known = new Set(ws.project.nodes.map(({ table }) => tableKey(table)));
  const strangers = (await backend.tables(ws.project.target.schema)).filter((table) => !known.has(tableKey(table)));
  const records = strangers.length > 0 ? await backend.readState(strangers.map(stateKey)) : new Map();
  const built = strangers.filter((table) => records.has(stateKey(table)));
  return Promise.all(built.map(async (table) => ({ table, statements: await spelled(ws, [{ kind: "drop", table }]) })));
}

/** Rows that arrived in a source are no change: `status` shows what those make stale. */
export async function diff(ws: Workspace, selection: Selection = {}): Promise<DiffResult> {
  const { graph, project, compiler } = ws;
  const selected = new Set(selectNodes(project, graph, selection));
  const names = [...ancestors(graph, descendants(graph, selected))];
  const planned = await run(ws, { names, dryRun: true, allowColumnRemoval: true, only: () => true });
  const diagnostics = [...planned.diagnostics];
  const diffs = new Map<string, ModelDiff>();
  for (const result of planned.nodes) {
    const model = compiler.node(result.name);
    if (model.kind !== "model" || !selected.has(model.name)) continue;
    const found = await diffModel(ws, model, result).catch((error: unknown): ModelDiff => {
      if (!(error instanceof IngotError) || ws.signal?.aborted) throw error;
      diagnostics.push(...error.diagnostics);
      return { name: model.name, status: "unknown", columns: [] };
    });
    diffs.set(model.name, found);
  }

  const changed = [...diffs.values()].filter(({ status }) => status === "new" || status === "changed");
  const affected = descendants(
    graph,
    changed.map(({ name }) => name),
  );
  const models = planned.nodes.flatMap((result): ModelDiff[] => {
    const { name } = result;
    const work = affected.has(name) && result.status === "ran" ? result : undefined;
    const own = diffs.get(name);
    return own || work ? [{ name, status: "unchanged", columns: [], ...own, work }] : [];
  });
  return { models, removed: selection.select?.length ? [] : await removedTables(ws), diagnostics };
}
