/**
 * Key-grain models. The totals and the table each record which partials they were made from. While that holds, each
 * chunk of partials is folded in as it is written; once it does not, after a crash say, they are combined anew.
 */

import { keepingNullClocks } from "../../algebra/never-null.js";
import { present } from "../../diagnostic.js";
import { digest } from "../../fingerprint.js";
import { conform } from "../../ir/build.js";
import { clockOf } from "../../model/clock.js";
import type { Model } from "../../model/project.js";
import { basisOf } from "../../plan/basis.js";
import { codeHash } from "../../plan/code-hash.js";
import { isNoMigration, migrationOf } from "../../plan/migration.js";
import type { Planner } from "../../plan/plan.js";
import { commit, stage, writing } from "../../plan/plan.js";
import type { Unit } from "../../plan/unit.js";
import type { TableName } from "../../relation.js";
import type { Content } from "../../state/content.js";
import { contentTotal, noContent, wholeDigest } from "../../state/content.js";
import { stateKey } from "../../state/keys.js";
import type { Provenance } from "../../state/provenance.js";
import { withBasis } from "../../state/provenance.js";
import type { TableState } from "../../state/table.js";
import { amended, blankState } from "../../state/table.js";
import { Fallback } from "../keys/fallback.js";
import type { Maintainer, Outcome } from "../maintainer.js";
import type { AroundChunk } from "../partitions/job.js";
import { metStrayRow } from "../partitions/maintainer.js";
import { planUnit } from "../partitions/plan-unit.js";
import { refuseColumnRemoval } from "../schema-change.js";
import type { Asked, Compiled, Situation } from "../situation.js";
import { findWhole } from "../situation.js";
import type { Cause, Inputs } from "../staleness.js";
import { causesAgainst, changeBetween, hasChange, waitingOn, wholeDigests } from "../staleness.js";
import { planWhole, tableCode } from "../whole.js";
import type { Keyed } from "./fold.js";
import { fold, keysIn, tableFromTotals, totalsFromPartials } from "./fold.js";
import type { Partials } from "./partials.js";
import { isBestEffort } from "./partials.js";

const madeFrom = (code: string, basis: string, partials: Content, lookups: Inputs = new Map()): Provenance => ({
  code,
  basis,
  inputs: { ...wholeDigests(lookups), partials: wholeDigest(partials) },
});

const holds = (built: Provenance | undefined, now: Provenance): boolean => causesAgainst(built, now).length === 0;

/** Partials of two versions of the SQL cannot be combined, so a window is not enough after an edit. */
async function* scopeFor(situation: Situation, { name, table, columns, clock, code }: Unit): Planner<Asked> {
  if (situation.asked.kind === "stale") return situation.asked;
  const stored = await findWhole(situation, table, { kind: "table", columns, clock });
  if ([...(stored?.partitions.values() ?? [])].every((built) => built.kept || built.code === code))
    return situation.asked;
  yield [{ kind: "note", message: `${name} has changed, so all of its history is folded again, not only the window.` }];
  return { kind: "stale" };
}

/** The totals are never hashed, so their record counts only while nobody has touched them. */
async function totalsProvenance({ state, flags }: Situation, totals: TableName, basis: string) {
  const isTrusted = (await state.record(stateKey(totals)))?.intact && !flags.rescan && !flags.fullRefresh;
  const provenance = isTrusted ? (await state.recorded(totals))?.whole : undefined;
  return provenance && withBasis(provenance, basis);
}

async function keyedCode(compiled: Compiled, model: Model, { unit }: Partials): Promise<string> {
  const clock = clockOf(await compiled.model(model.name));
  return digest([unit.code, codeHash(await compiled.expanded(model.name), clock)]);
}

async function* planFold(
  compiled: Compiled,
  model: Model,
  partials: Partials,
  situation: Situation,
  fallback: Fallback,
): Planner<Outcome> {
  const { flags } = situation;
  const { name, table } = model;
  const { unit } = partials;
  const { columns } = await compiled.model(name);
  const blank = blankState("table", columns, clockOf(await compiled.model(model.name)));
  const keyed: Keyed = { sql: compiled.sql, partials, table, clock: blank.clock };
  const code = await keyedCode(compiled, model, partials);
  const basis = basisOf(await compiled.expanded(name), compiled.project.target, unit.ignored);

  const found = await findWhole(situation, table, blank);
  const stored = found && amended(found, (provenance) => withBasis(provenance, basis));
  const migration = stored && migrationOf(stored.columns, columns);
  if (migration && !flags.allowColumnRemoval && !flags.fullRefresh) refuseColumnRemoval(model, migration);
  let totals = await totalsProvenance(situation, partials.totals, basis);
  let current: TableState | undefined =
    migration && isNoMigration(migration) && !flags.fullRefresh ? stored : undefined;

  const lookups = await situation.inputs(partials.lookups);
  const waiting = waitingOn(lookups);
  const ofTable = (content: Content): Provenance => madeFrom(code, basis, content, lookups);
  const totalsHold = (content: Content): boolean => holds(totals, madeFrom(unit.code, basis, content));
  const tableHolds = (content: Content): boolean => waiting.length === 0 && holds(current?.whole, ofTable(content));

  async function* record(content: Content, withTable: boolean): Planner<void> {
    totals = madeFrom(unit.code, basis, content);
    const state = { ...blankState("table", partials.stateColumns), whole: totals };
    yield [{ kind: "record", table: partials.totals, state }];
    if (withTable)
      current = (yield [{ kind: "record", table, state: { ...blank, whole: ofTable(content) }, rewritten: "all" }])
        .state;
  }

  const around: AroundChunk = async function* ({ windows, before, changed, write }) {
    if (!before || !totalsHold(before.content)) return yield* write();
    // A table that cannot be written key by key is written once, at the end.
    const shown = tableHolds(before.content) ? partials.shownKeys : undefined;
    const corrects = before.content.partitions.within(windows).length > 0;
    const former = changed ? conform(changed, partials.keys) : corrects && (await keysIn(keyed, windows));
    const formerKeys = former ? yield* stage("former_keys", former) : undefined;
    yield [{ kind: "comment", text: "A run leaves out the fold if the partials come out as they were." }];
    const after = yield* write();
    if (totalsHold(after.content)) return after;
    yield* fold(keyed, windows, formerKeys, shown);
    yield* record(after.content, shown !== undefined);
    return after;
  };

  // The partials are ingot's own, so their columns may change freely.
  const lenient = { ...flags, allowColumnRemoval: true, allowFullRefresh: true };
  const asked = yield* scopeFor(situation, unit);
  const how = { columns: [], rebuildOnSchemaChange: true, fold: partials.fold, around, model, fallback };
  const {
    work: ofPartials,
    state,
    output,
    keeps,
    method,
    helpers = [],
  } = yield* planUnit(compiled, unit, { ...situation, flags: lenient, asked }, how);
  // Those are rows of the partials.
  const work = { ...ofPartials, deleted: undefined, inserted: undefined };
  // What the partials account for is told by their own partitions.
  const behind = causesAgainst(stored?.whole, ofTable(state.content)).filter((cause) =>
    cause.kind === "input" ? lookups.has(cause.input) : cause.kind === "code" || !work.computed,
  );
  const causes: readonly Cause[] = stored && !stored.whole ? [{ kind: "foreign" }] : [...behind, ...waiting];

  const [hasTotals, hasTable] = [totalsHold(state.content) && output.pending !== "all", tableHolds(state.content)];
  if (!hasTotals) yield writing([await totalsFromPartials(keyed)]);
  if (!hasTotals || !hasTable) yield writing([await tableFromTotals(keyed)]);
  if (!hasTotals || !hasTable || stored?.repaired) yield* record(state.content, true);
  yield [commit];

  const { content } = present(current, "table");
  const changed = changeBetween(stored?.content, content);
  const isAsItWas = hasTable && !hasChange(changed);
  return {
    work: isAsItWas
      ? work
      : {
          ...work,
          status: "ran",
          causes,
          ...(!hasTable &&
            !flags.dryRun && {
              deleted: contentTotal(stored?.content ?? noContent).rows,
              inserted: contentTotal(content).rows,
            }),
        },
    output: flags.dryRun
      ? { content: stored?.content ?? noContent, pending: isAsItWas ? undefined : "all" }
      : { content, changed },
    keeps,
    helpers: [...helpers, unit.table, partials.totals],
    ...(method && { method }),
  };
}

/** No partition holds such rows. */
async function countsUntimedRows(situation: Situation, { query }: Unit): Promise<boolean> {
  const inputs = await situation.inputs(keepingNullClocks(query));
  return [...inputs.values()].some(({ content }) => content.unplaced.rows > 0);
}

export const byPartials: Maintainer<Model> = {
  method: "partials",
  stores: "table",
  recordKey: stateKey,
  helpers: ["partials", "totals"],
  isDerived: true,
  isIncremental: true,
  takesWindow: () => true,
  async prepare(compiled, model) {
    const partials = await compiled.partials(model);
    if ("refusals" in partials) return partials;
    const [{ unit }, fallback] = [partials, new Fallback()];
    return {
      method: "partials",
      unit,
      partials,
      codes: async () => [await tableCode(compiled, model), await keyedCode(compiled, model, partials)],
      async *plan(situation) {
        if (isBestEffort(model) && (await countsUntimedRows(situation, unit)))
          return { ...(yield* planWhole(compiled, model, situation)), method: "whole" };
        return yield* planFold(compiled, model, partials, situation, fallback);
      },
      recovers: (error) => metStrayRow(error) || fallback.recovers(error),
    };
  },
};
