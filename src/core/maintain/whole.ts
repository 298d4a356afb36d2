/** Tables that are built in one piece. */

import { present } from "../diagnostic.js";
import type { Query, Scan } from "../ir/nodes.js";
import { asStored } from "../ir/stored.js";
import { isOpaque, scansOf } from "../ir/walk.js";
import { unpredictableIn } from "../links/layout.js";
import { clockOf } from "../model/clock.js";
import type { Model } from "../model/project.js";
import { basisOf } from "../plan/basis.js";
import { codeHash } from "../plan/code-hash.js";
import { isNoMigration, migrationOf } from "../plan/migration.js";
import type { Planner } from "../plan/plan.js";
import { commit, measure, writing } from "../plan/plan.js";
import type { Content } from "../state/content.js";
import { contentOf, contentTotal, noContent } from "../state/content.js";
import { stateKey } from "../state/keys.js";
import type { Provenance } from "../state/provenance.js";
import { foreign, withBasis } from "../state/provenance.js";
import type { Found, TableState } from "../state/table.js";
import { amended, blankState } from "../state/table.js";
import type { Clock } from "../time.js";
import type { Maintainer, Maintenance, Outcome } from "./maintainer.js";
import type { Compiled, Situation } from "./situation.js";
import { findWhole } from "./situation.js";
import type { Cause, InputState, Inputs } from "./staleness.js";
import { causesAgainst, changeBetween, waitingOn, wholeDigests } from "./staleness.js";

export interface Staleness {
  /** What its rows are made from now. */
  readonly provenance: Provenance;
  /** Empty when it is fresh. */
  readonly causes: readonly Cause[];
  /** Those that are watched. */
  readonly inputs: Inputs;
}

interface Subject {
  readonly model: Model;
  readonly query: Query;
  readonly code: string;
  /** What it reads besides the scans of its query. */
  readonly alsoReads?: readonly Scan[];
}

/** Of a table or view that reads its inputs whole. */
export async function stalenessOf(
  { project }: Compiled,
  situation: Situation,
  { model, query, code, alsoReads = [] }: Subject,
  built: Provenance | undefined,
): Promise<Staleness> {
  const unseen = unpredictableIn(query);
  if (unseen) {
    const provenance = { code, inputs: {} };
    const volatile: Cause = { kind: "volatile", ...(isOpaque(query) && { says: unseen.says }) };
    const causes = built?.code === code ? [volatile] : causesAgainst(built, provenance);
    return { provenance, causes, inputs: new Map() };
  }
  const { ignoreChanges } = model.assumptions;
  const inputs = await situation.inputs(
    [...scansOf(query), ...alsoReads].filter(({ input }) => !ignoreChanges.includes(input)),
  );
  const provenance = { code, basis: basisOf(query, project.target, ignoreChanges), inputs: wholeDigests(inputs) };
  const causes = causesAgainst(built, provenance);
  return { provenance, causes: causes.length > 0 ? causes : waitingOn(inputs), inputs };
}

/** In a dry run, running the query tells its readers just which of their partitions are stale. */
export async function* foreseen(query: Query, before: Content, clock: Clock | undefined): Planner<InputState> {
  const found = clock && !unpredictableIn(query) ? yield* measure(query, { clock }) : undefined;
  if (!found) return { content: before, pending: "all" };
  const content = contentOf(found, clock);
  // A table that is new has no readers that lack its rows without a time.
  const old = before === noContent ? { ...before, unplaced: content.unplaced } : before;
  return { content, pending: changeBetween(old, content) };
}

/** The code hash of a table, whether it is built whole or by partition. */
export async function tableCode(compiled: Compiled, model: Model): Promise<string> {
  const clock = clockOf(await compiled.model(model.name));
  return codeHash(await compiled.expanded(model.name), clock, model.assumptions);
}

export interface Rebuild {
  /** The model's own, in the table's types. */
  readonly query: Query;
  readonly provenance: Provenance;
  /** Of the table that is there. */
  readonly built: Provenance | undefined;
}

/** For a table whose rows take more than its one query. */
export interface Derive {
  alsoReads?(): Promise<readonly Scan[]>;
  rows(rebuild: Rebuild, situation: Situation): Planner<Pick<Rebuild, "query" | "provenance">>;
}

/** How a table stands against its rebuild. */
export interface Standing extends Staleness {
  /** The model's own, in the table's types. */
  readonly query: Query;
  readonly blank: TableState;
  readonly stored: Found | undefined;
  /** The table has other columns than the model. */
  readonly isAltered: boolean;
}

/** Of a table that has a record, which no longer vouches for its rows as a whole. */
function causeOfVoid({ whole, kind, partitions }: TableState, code: string): Cause {
  const wasPartitioned = [...partitions.values()].some((each) => each.code !== foreign.code);
  return { kind: kind !== "table" || wasPartitioned || (whole && whole.code !== code) ? "code" : "foreign" };
}

export async function standingOf(
  compiled: Compiled,
  model: Model,
  situation: Situation,
  derive?: Derive,
): Promise<Standing> {
  const { name, table, assumptions } = model;
  const [{ columns }, expanded] = [await compiled.model(name), await compiled.expanded(name)];
  const blank = blankState("table", columns, clockOf(await compiled.model(model.name)));
  const found = await findWhole(situation, table, blank);
  const basis = basisOf(expanded, compiled.project.target, assumptions.ignoreChanges);
  const stored = found && amended(found, (provenance) => withBasis(provenance, basis));
  const subject = {
    model,
    query: expanded,
    code: await tableCode(compiled, model),
    alsoReads: (await derive?.alsoReads?.()) ?? [],
  };
  const stale = await stalenessOf(compiled, situation, subject, stored?.whole);
  const isAltered = stored !== undefined && !isNoMigration(migrationOf(stored.columns, columns));
  const otherwise: Cause[] = isAltered ? [{ kind: "foreign" }] : situation.flags.fullRefresh ? [{ kind: "asked" }] : [];
  const voided = stored && !stored.whole && (await situation.state.recorded(table));
  const causes = voided ? [causeOfVoid(voided, subject.code)] : stale.causes.length > 0 ? stale.causes : otherwise;
  return { ...stale, causes, query: asStored(expanded, columns), blank, stored, isAltered };
}

export async function* staysFresh({ table }: Model, stored: Found): Planner<Outcome> {
  if (stored.repaired) yield [{ kind: "record", table, state: stored }, commit];
  return { work: { status: "fresh" }, output: { content: stored.content } };
}

export async function* planWhole(
  compiled: Compiled,
  model: Model,
  situation: Situation,
  derive?: Derive,
): Planner<Outcome> {
  const standing = await standingOf(compiled, model, situation, derive);
  const { blank, stored, causes } = standing;
  const [{ table }, { clock }] = [model, blank];
  if (stored && causes.length === 0) return yield* staysFresh(model, stored);
  const rebuild = { query: standing.query, provenance: standing.provenance, built: stored?.whole };
  const { query, provenance } = derive ? yield* derive.rows(rebuild, situation) : rebuild;
  const { state, isRehearsed } = yield [
    ...writing([{ kind: "replace-table", table, query, layout: clock && { clock } }]),
    { kind: "record", table, state: { ...blank, whole: provenance }, rewritten: "all" },
    commit,
  ];
  const { content } = present(state, "record");
  const [deleted, inserted] = [contentTotal(stored?.content ?? noContent).rows, contentTotal(content).rows];
  return {
    work: { status: "ran", causes, ...(!isRehearsed && { deleted, inserted }) },
    output: isRehearsed
      ? () => foreseen(query, stored?.content ?? noContent, derive ? undefined : clock)
      : { content, changed: changeBetween(stored?.content, content) },
  };
}

export const wholeMaintenance = (compiled: Compiled, model: Model, derive?: Derive): Maintenance => ({
  method: "whole",
  codes: async () => [await tableCode(compiled, model)],
  plan: (situation) => planWhole(compiled, model, situation, derive),
});

export const asWhole: Maintainer<Model> = {
  method: "whole",
  stores: "table",
  recordKey: stateKey,
  isDerived: true,
  passesOnExpiry: true,
  prepare: async (compiled, model) => wholeMaintenance(compiled, model),
};
