/** The statements that a run sends for one model, made by the run's own functions. */
import type { Backend } from "../../backends/backend.js";
import { needsInputs } from "../../compiler/catalog.js";
import { keyPlan } from "../../compiler/partials.js";
import { hasCode, IngotError, isError } from "../../core/diagnostic.js";
import { outputsOf, scan, selectAll } from "../../core/ir/build.js";
import { checkedClock } from "../../core/model/clock.js";
import type { Model } from "../../core/model/project.js";
import { dirtiedBy, edgesOf, type Unit } from "../../core/plan/unit.js";
import { writeWindow } from "../../core/plan/work.js";
import type { Write } from "../../core/plan/write.js";
import { companionTable, type TableName } from "../../core/relation.js";
import { partitionAt, partitionsIn, type Window, widen } from "../../core/time.js";
import { sessionSettings } from "../../dialects/duckdb/connect.js";
import {
  fold,
  type Keyed,
  keysOf,
  partialsOf,
  type Staging,
  tableFromTotals,
  totalsFromPartials,
} from "../keys/fold.js";
import type { Workspace } from "../workspace.js";
import { isPartitioned } from "./build-node.js";
import { chunkWrites } from "./partition-writer.js";
import { run } from "./run.js";
import { unitOf } from "./unit.js";
import { asStored } from "./whole.js";

export interface Triggered {
  /** `Backfill`, or `NewData { source: "name" }`. */
  readonly trigger: string;
  readonly windows?: readonly Window[] | undefined;
  readonly statements: readonly string[];
}

/** What a new connection needs before the statements mean what they mean in a run. */
export async function sessionStatements({ project }: Workspace): Promise<readonly string[]> {
  if (project.target.type !== "spark") return sessionSettings;
  const { sparkSettings } = await import("../../dialects/spark/settings.js");
  return Object.entries(sparkSettings).map(([name, value]) => `SET ${name} = ${value}`);
}

interface Speller extends Pick<Backend, "statements"> {
  readonly transactional: boolean;
  hasTable(table: TableName): Promise<boolean>;
}

/** Spark's statements can be spelled with no server. They are then those for tables that exist. */
async function spellerOf(ws: Workspace): Promise<Speller> {
  const backend = await ws.backend().catch((error: unknown) => {
    if (!hasCode(error, "spark-unreachable")) throw error;
    for (const each of error.diagnostics)
      ws.warn({ ...each, message: `${each.message}\nThese statements take the model's table to exist.` });
  });
  const hasTable = async (table: TableName): Promise<boolean> =>
    !backend || (await backend.describe(table))?.kind === "table";
  if (backend?.traits.dialect === "duckdb")
    return { hasTable, transactional: backend.traits.transactional, statements: backend.statements };
  const { createSchema, writeStatements } = await import("../../dialects/spark/statements.js");
  const spell = (write: Write): readonly string[] => [
    ...(write.kind === "replace-table" || write.kind === "view" ? [createSchema(write.table)] : []),
    ...(backend?.statements([write]) ?? writeStatements(write, () => undefined)),
  ];
  return { hasTable, transactional: false, statements: (writes) => writes.flatMap(spell) };
}

/** Gives the transaction that holds one chunk's writes. */
type Enclose = (writes: Write[], windows: readonly Window[], isFirst: boolean) => Promise<Write[]>;

async function unitTriggers(
  speller: Speller,
  unit: Unit,
  period: Window,
  enclose: Enclose = async (writes) => writes,
): Promise<Triggered[]> {
  const { grain } = unit.clock;
  const { transactional } = speller;
  const landings = edgesOf(unit).flatMap((edge) => {
    if (!edge.clock || edge.input === unit.name) return [];
    const trigger = `NewData { source: ${JSON.stringify(edge.input)} }`;
    return { trigger, windows: dirtiedBy(edge, [widen(period, edge.clock.grain)]) };
  });
  let exists = await speller.hasTable(unit.table);
  const triggers: Triggered[] = [];
  for (const { trigger, windows } of [{ trigger: "Backfill", windows: [writeWindow(unit, period)] }, ...landings]) {
    const chunks = unit.analysis.ordered
      ? windows.flatMap((each) => partitionsIn(each, grain)).map((start) => [partitionAt(start, grain)])
      : [windows];
    const statements: string[] = [];
    for (const chunk of chunks.filter((each) => each.length > 0)) {
      const writes = chunkWrites(unit, chunk, { setup: exists ? [] : "create", transactional });
      statements.push(...speller.statements(await enclose(writes, chunk, !exists)));
      exists = true;
    }
    triggers.push({ trigger, windows, statements });
  }
  return triggers;
}

/** The fold of partitions that may have had rows, so it is right however often it runs. Staged rows get plain tables. */
const folding =
  (keyed: Keyed): Enclose =>
  async (partials, windows, isFirst) => {
    if (isFirst) return [...partials, await totalsFromPartials(keyed), await tableFromTotals(keyed)];
    const writes: Write[] = [];
    const staged: TableName[] = [];
    const rehearsal: Staging = {
      write: async (write) => void writes.push(write),
      async stage(query) {
        const table = companionTable(keyed.table, `staged_${staged.length + 1}`);
        staged.push(table);
        writes.push({ kind: "replace-table", table, query });
        return selectAll(scan(table, outputsOf(query)));
      },
    };
    const formerKeys = await rehearsal.stage(await keysOf(keyed, partialsOf(keyed.plan, windows)));
    writes.push(...partials);
    await fold(keyed, rehearsal, windows, formerKeys);
    return [...writes, ...staged.map((table): Write => ({ kind: "drop", table }))];
  };

/** What a load or a template sends depends on what the target holds, so a dry run finds it. */
async function loadStatements(ws: Workspace, { name }: Model, window: Window): Promise<readonly string[]> {
  const options = { names: [name], dryRun: true, statements: true, window, only: () => true };
  const { nodes, diagnostics } = await run(ws, options);
  if (diagnostics.some(isError)) throw new IngotError(diagnostics);
  return nodes.flatMap((node) => {
    if (!node.statements) throw needsInputs(`each input of ${name}`);
    return node.statements;
  });
}

/** Backfill is a run over the period; NewData is what rows landing in that period of an input make stale. */
export async function statementsByTrigger(ws: Workspace, model: Model, period: Window): Promise<Triggered[]> {
  const { name, table, strategy } = model;
  // The statements of a derived table depend on what the earlier ones found.
  if (strategy.kind === "ephemeral" || model.derivation) return [];
  if (strategy.kind === "load" || model.body.kind === "template")
    return [{ trigger: "Backfill", statements: await loadStatements(ws, model, period) }];

  const speller = await spellerOf(ws);
  if (await isPartitioned(ws, model)) return unitTriggers(speller, await unitOf(ws, model), period);
  const { columns, query } = await ws.compiler.model(name);
  const clock = checkedClock(model, columns);
  // The backend spells a replacement by what it last saw under that name.
  await speller.hasTable(table);
  const plan = strategy.kind === "key" ? await keyPlan(ws, model) : undefined;
  if (plan && "unit" in plan) return unitTriggers(speller, plan.unit, period, folding({ ws, plan, table, clock }));
  const write: Write =
    strategy.kind === "view"
      ? { kind: "view", table, query: asStored(query, columns) }
      : {
          kind: "replace-table",
          table,
          query: asStored(await ws.compiler.expanded(name), columns),
          layout: clock && { clock },
        };
  return [{ trigger: "Backfill", statements: speller.statements([write]) }];
}
