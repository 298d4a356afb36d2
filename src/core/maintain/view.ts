/** Views. One is defined again only when its definition changes. */

import { present } from "../diagnostic.js";
import { digest } from "../fingerprint.js";
import type { Query, Scan } from "../ir/nodes.js";
import { asStored } from "../ir/stored.js";
import { scansOf } from "../ir/walk.js";
import { clockOf } from "../model/clock.js";
import type { Model } from "../model/project.js";
import { codeHash } from "../plan/code-hash.js";
import type { Plan, Planner } from "../plan/plan.js";
import { commit, measure, writing } from "../plan/plan.js";
import { contentOf, noContent } from "../state/content.js";
import { stateKey } from "../state/keys.js";
import type { TableState } from "../state/table.js";
import { blankState } from "../state/table.js";
import type { Maintainer, Outcome } from "./maintainer.js";
import type { Compiled, Situation } from "./situation.js";
import { findWhole } from "./situation.js";
import type { Cause, InputState } from "./staleness.js";
import { changeBetween } from "./staleness.js";
import { foreseen, stalenessOf } from "./whole.js";

/** What a view's definition holds of an input. DuckDB reads a Delta folder as the list of files that it has now. */
async function whereabouts(situation: Situation, { relation }: Scan): Promise<unknown> {
  if (relation.kind !== "files") return relation;
  // Listing fails where files are missing, and so does the view's build.
  const pieces = await situation.pieces(relation);
  return relation.format === "delta" ? [relation, pieces] : { ...relation, folders: undefined };
}

interface Definition {
  readonly query: Query;
  readonly code: string;
  readonly fileReads: ReturnType<Compiled["fileReads"]>;
  /** The record of a view that was just defined. */
  readonly blank: TableState;
  /** The steps that define it, and leave this record. */
  define(state: TableState): Plan;
}

export async function viewDefinition(compiled: Compiled, model: Model, situation: Situation): Promise<Definition> {
  const { name, table } = model;
  const { query: own, columns } = await compiled.model(name);
  const clock = clockOf(await compiled.model(model.name));
  // A view with a clock is fingerprinted, so what it gives must not depend on whether other views are up to date.
  const query = clock ? await compiled.expanded(name) : own;
  const places = await Promise.all(scansOf(query).map((scan) => whereabouts(situation, scan)));
  const code = digest([codeHash(query, clock), places]);
  const fileReads = compiled.fileReads(table, query);
  return {
    query,
    code,
    fileReads,
    // No input has this name, so the fingerprints are taken when they are first needed.
    blank: { ...blankState("view", columns, clock), whole: { code, inputs: { "": "" } } },
    define: (state) => [
      ...writing([{ kind: "view", table, query: asStored(query, columns) }]),
      { kind: "record", table, state },
      ...(fileReads ? [{ kind: "remember", ...fileReads } as const] : []),
    ],
  };
}

/** Its record keeps its fingerprints with the inputs that they were taken from, so an unchanged view is not read again. */
async function* outputOf(
  compiled: Compiled,
  model: Model,
  situation: Situation,
  { query, code }: Definition,
  state: TableState,
): Planner<InputState> {
  const { flags } = situation;
  const { provenance, causes } = await stalenessOf(compiled, situation, { model, query, code }, state.whole);
  if (causes.length === 0 && !flags.rescan) return { content: state.content };
  const [rows, { clock }] = [asStored(query, state.columns), state];
  if (flags.dryRun) return yield* foreseen(rows, state.content, clock);
  const content = contentOf(present(yield* measure(rows, { clock }), "fingerprint"), clock);
  yield [{ kind: "record", table: model.table, state: { ...state, whole: provenance, content } }, commit];
  return { content, changed: changeBetween(state.content, content) };
}

async function* planView(compiled: Compiled, model: Model, situation: Situation): Planner<Outcome> {
  const { table } = model;
  const { fullRefresh } = situation.flags;
  const definition = await viewDefinition(compiled, model, situation);
  const { code, fileReads, blank, define } = definition;
  const stored = await findWhole(situation, table, blank);
  const isFresh = stored?.whole?.code === code && !fullRefresh;
  const state = isFresh ? stored : { ...blank, content: stored?.content ?? noContent };
  // The SQL by which it reads files can change while the model does not, and leaves it as fresh as it was.
  const readsAnew = fileReads && (await situation.state.record(fileReads.key))?.document !== fileReads.document;
  if (!isFresh || readsAnew) yield [...define(state), commit];
  else if (stored.repaired) yield [{ kind: "record", table, state }, commit];
  const causes: Cause[] = [{ kind: !stored ? "missing" : fullRefresh ? "asked" : "code" }];
  return {
    work: isFresh ? { status: "fresh" } : { status: "ran", causes },
    output: blank.clock && (() => outputOf(compiled, model, situation, definition, state)),
  };
}

export const asView: Maintainer<Model> = {
  method: "view",
  stores: "view",
  recordKey: stateKey,
  isDerived: true,
  passesOnExpiry: true,
  prepare: async (compiled, model) => ({
    method: "view",
    codes: async (situation) => [(await viewDefinition(compiled, model, situation)).code],
    plan: (situation) => planView(compiled, model, situation),
  }),
};
