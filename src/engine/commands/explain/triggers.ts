/** The statements that a run sends for one model: its own Plans, rehearsed for a period of the user's choice. */

import type { Backend } from "../../../backends/backend.js";
import { needsInputs } from "../../../compiler/catalog.js";
import { hasCode, IngotError, isError } from "../../../core/diagnostic.js";
import { writeWindow } from "../../../core/maintain/partitions/work.js";
import type { Situation, StoredState } from "../../../core/maintain/situation.js";
import { maintainerOf } from "../../../core/maintain/table.js";
import { abilitiesOf } from "../../../core/model/abilities.js";
import type { Model } from "../../../core/model/project.js";
import type { Unit } from "../../../core/plan/unit.js";
import { dirtiedBy, edgesOf } from "../../../core/plan/unit.js";
import { noContent } from "../../../core/state/content.js";
import { shortfallOf } from "../../../core/state/expiry.js";
import { blankState } from "../../../core/state/table.js";
import type { Window } from "../../../core/time.js";
import { widen } from "../../../core/time.js";
import { situationOf } from "../../execute/build.js";
import { maintenance } from "../../execute/compiled.js";
import { Executor, statementsOf } from "../../execute/executor.js";
import { Rehearsal } from "../../execute/rehearsal.js";
import { openSession } from "../../state/session.js";
import type { Workspace } from "../../workspace.js";
import { run } from "../run/run.js";

export interface Triggered {
  /** `Backfill`, or `NewData { source: "name" }`. */
  readonly trigger: string;
  readonly windows?: readonly Window[] | undefined;
  readonly statements: readonly string[];
}

/** Spark's statements can be spelled with no server. They are then those for tables that exist. */
async function unreachable(ws: Workspace, error: unknown): Promise<Backend> {
  if (!hasCode(error, "spark-unreachable")) throw error;
  for (const each of error.diagnostics)
    ws.warn({ ...each, message: `${each.message}\nThese statements take the model's table to exist.` });
  const { writeStatements } = await import("../../../dialects/spark/statements.js");
  const local = await ws.local();
  return {
    ...local,
    traits: { ...local.traits, ...abilitiesOf(ws.project.target), readsFiles: false },
    describe: async () => undefined,
    fingerprint: async () => noContent,
    statements: (write) => writeStatements(write, () => undefined),
  };
}

/** What a load or a template sends depends on what its inputs hold, so a dry run finds it. */
async function dryRunOf(ws: Workspace, { name }: Model, window: Window): Promise<readonly string[]> {
  const options = { names: [name], dryRun: true, statements: true, fullRefresh: false, window, only: () => true };
  const { nodes, diagnostics } = await run(ws, options);
  if (diagnostics.some(isError)) throw new IngotError(diagnostics);
  if (!nodes[0]?.commits) throw needsInputs(`each input of ${name}`);
  return statementsOf(nodes[0].commits);
}

function triggersOf(unit: Unit, period: Window): Omit<Triggered, "statements">[] {
  const landings = edgesOf(unit).flatMap((edge) => {
    if (!edge.clock || edge.input === unit.name) return [];
    const trigger = `NewData { source: ${JSON.stringify(edge.input)} }`;
    return { trigger, windows: dirtiedBy(edge, [widen(period, edge.clock.grain)]) };
  });
  return [{ trigger: "Backfill", windows: [writeWindow(unit, period)] }, ...landings];
}

const presumingTables = (store: StoredState): StoredState => ({
  prefetch: (keys) => store.prefetch(keys),
  read: (parts) => store.read(parts),
  record: (key) => store.record(key),
  recorded: (table) => store.recorded(table),
  find: async (table, clock, columns) => (await store.recorded(table)) ?? blankState("table", columns, clock),
});

/** Backfill is a run over the period; NewData is what rows landing in that period of an input make stale. */
export async function statementsByTrigger(ws: Workspace, model: Model, period: Window): Promise<Triggered[]> {
  if (!maintainerOf(model).isDerived || model.body.kind === "template")
    return [{ trigger: "Backfill", statements: await dryRunOf(ws, model, period) }];
  const target = await ws.backend().catch(() => undefined);
  const backend = target ?? (await ws.backend().catch((error: unknown) => unreachable(ws, error)));
  const { unit, plan } = await maintenance(ws, model);
  const flags = { dryRun: true, allowColumnRemoval: true, fullRefresh: !unit && !maintainerOf(model).accumulates };
  const session = await openSession({ ...ws, backend: async () => backend, emit() {} }, flags);
  const state = target ? session.store : presumingTables(session.store);
  const rehearsal = new Rehearsal(ws, backend, true);
  const triggers: Triggered[] = [];
  try {
    for (const { trigger, windows } of unit ? triggersOf(unit, period) : [{ trigger: "Backfill" }]) {
      const connection = rehearsal.connect();
      const executor = new Executor(session, connection);
      // The period says what has changed, so no input is hashed.
      const situation: Situation = {
        ...situationOf(session, model, connection, { kind: "forced", windows: windows ?? [] }),
        state,
        inputs: async (scans) => new Map(scans.map(({ input }) => [input, { content: noContent }])),
        shortfall: async (grain) => shortfallOf(grain, []),
      };
      await executor.run(plan(situation));
      triggers.push({ trigger, windows, statements: statementsOf(executor.commits) });
    }
    return triggers;
  } finally {
    await rehearsal.close();
  }
}
