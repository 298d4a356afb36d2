/**
 * Builds a key-grain model. The totals and the table each record which partials they were made from. While that holds,
 * each chunk of partials is folded in as it is written; once it does not, after a crash say, they are combined anew.
 */

import type { Transaction } from "../../backends/backend.js";
import { isBestEffort, type KeyPlan, keyPlan } from "../../compiler/partials.js";
import { keepingNullClocks } from "../../core/algebra/never-null.js";
import { present } from "../../core/diagnostic.js";
import { digest, type Fingerprints } from "../../core/fingerprint.js";
import { checkedClock } from "../../core/model/clock.js";
import type { Model } from "../../core/model/project.js";
import { basisOf } from "../../core/plan/basis.js";
import { codeHash } from "../../core/plan/code-hash.js";
import { isNoMigration, migrationOf } from "../../core/plan/migration.js";
import { type Cause, causesAgainst, type Inputs, isMarked, wholeDigest } from "../../core/plan/staleness.js";
import { stateKey } from "../../core/state/keys.js";
import { noContent, type Recipe, type TableState, withBasis } from "../../core/state/table.js";
import { contains } from "../../core/time.js";
import type { AroundChunk } from "../run/partition-writer.js";
import { refuseColumnRemoval } from "../run/schema-change.js";
import type { Session } from "../run/session.js";
import { type Asked, buildUnit } from "../run/unit.js";
import { buildTable, marksBetween } from "../run/whole.js";
import { amended, fingerprintTable } from "../state/ledger.js";
import type { Outcome, Workspace } from "../workspace.js";
import { fold, type Keyed, keysOf, partialsOf, tableFromTotals, totalsFromPartials } from "./fold.js";

const recipeOf = (code: string, basis: string, partials: Fingerprints, lookups: Inputs = new Map()): Recipe => ({
  code,
  basis,
  inputs: {
    ...Object.fromEntries([...lookups].map(([input, { content }]) => [input, wholeDigest(content)])),
    partials: wholeDigest(partials),
  },
});
const holds = (built: Recipe | undefined, now: Recipe): boolean => causesAgainst(built, now).length === 0;

/** Partials of two versions of the SQL cannot be combined, so a window is not enough after an edit. */
async function scopeFor({ ws, ledger }: Session, { unit }: KeyPlan, asked: Asked): Promise<Asked> {
  if (asked.kind === "stale") return asked;
  const stored = await ledger.find(unit.table, unit.clock, unit.columns);
  if ([...(stored?.partitions.values() ?? [])].every(({ code, kept }) => kept || code === unit.code)) return asked;
  ws.emit({
    kind: "note",
    message: `${unit.name} has changed, so all of its history is folded again, not only the window.`,
  });
  return { kind: "stale" };
}

async function totalsRecipe(
  { ledger, options }: Session,
  { totals }: KeyPlan,
  basis: string,
): Promise<Recipe | undefined> {
  const isTrusted = (await ledger.record(stateKey(totals)))?.intact && !options.rescan && !options.fullRefresh;
  const recipe = isTrusted ? (await ledger.recorded(totals))?.whole : undefined;
  return recipe && withBasis(recipe, basis);
}

export async function keyedCode({ compiler }: Workspace, model: Model, { unit }: KeyPlan): Promise<string> {
  const clock = checkedClock(model, (await compiler.model(model.name)).columns);
  return digest([unit.code, codeHash(await compiler.expanded(model.name), clock)]);
}

async function foldModel(session: Session, model: Model, plan: KeyPlan, asked: Asked): Promise<Outcome> {
  const { ws, backend, ledger, inputs, options } = session;
  const { name, table } = model;
  const { unit } = plan;
  const { columns } = await ws.compiler.model(name);
  const clock = checkedClock(model, columns);
  const keyed: Keyed = { ws, plan, table, clock };
  const code = await keyedCode(ws, model, plan);

  const found = await ledger.find(table, clock, columns);
  const basis = basisOf(await ws.compiler.expanded(name), ws.project.target, unit.ignored);
  const stored = found?.kind === "table" ? amended(found, (recipe) => withBasis(recipe, basis)) : undefined;
  const migration = stored && migrationOf(stored.columns, columns);
  if (migration && !options.allowColumnRemoval && !options.fullRefresh && !options.dryRun)
    refuseColumnRemoval(model, migration);
  let totals = await totalsRecipe(session, plan, basis);
  let current: TableState | undefined =
    migration && isNoMigration(migration) && !options.fullRefresh ? stored : undefined;

  const lookups = await inputs.of(plan.lookups);
  const tableRecipe = (partials: Fingerprints): Recipe => recipeOf(code, basis, partials, lookups);
  const totalsHold = (partials: Fingerprints): boolean => holds(totals, recipeOf(unit.code, basis, partials));
  const tableHolds = (partials: Fingerprints): boolean => holds(current?.whole, tableRecipe(partials));

  async function record(transaction: Transaction, partials: Fingerprints, withTable = true): Promise<void> {
    const blank = { kind: "table", partitions: new Map() } as const;
    totals = recipeOf(unit.code, basis, partials);
    await ledger.put(transaction, plan.totals, {
      ...blank,
      columns: plan.stateColumns,
      whole: totals,
      content: noContent,
    });
    if (!withTable) return;
    const content = await fingerprintTable(transaction, table, { columns, clock });
    current = { ...blank, columns, clock, whole: tableRecipe(partials), content };
    await ledger.put(transaction, table, current);
  }

  const around: AroundChunk = async (transaction, { windows, before, write }) => {
    if (!before || !totalsHold(before.content)) return write();
    // A table that cannot be written key by key is written once, at the end.
    const withTable = plan.shownKeys !== undefined && tableHolds(before.content);
    const corrects = [...before.content.partitions.keys()].some((start) =>
      windows.some((window) => contains(window, start)),
    );
    const formerKeys = corrects ? await transaction.stage(await keysOf(keyed, partialsOf(plan, windows))) : undefined;
    const after = await write();
    if (totalsHold(after.content)) return after;
    await fold(keyed, transaction, windows, formerKeys, withTable);
    await record(transaction, after.content, withTable);
    return after;
  };

  // The partials are ingot's own, so their columns may change freely.
  const lenient = { ...session, options: { ...options, allowColumnRemoval: true, allowFullRefresh: true } };
  const how = { columns: [], rebuildOnSchemaChange: true, fold: plan.fold, around };
  const { outcome, state } = await buildUnit(lenient, unit, await scopeFor(session, plan, asked), how);
  const isBehind = !totalsHold(state.content) || !tableHolds(state.content);
  const waiting = [...lookups].flatMap(([input, { pending }]): Cause[] =>
    isMarked(pending) ? [{ kind: "upstream", input }] : [],
  );
  // What the partials account for is told by their own partitions.
  const behind = causesAgainst(stored?.whole, tableRecipe(state.content)).filter((cause) =>
    cause.kind === "input" ? lookups.has(cause.input) : cause.kind === "code" || !outcome.computed,
  );
  const causes: readonly Cause[] = stored && !stored.whole ? [{ kind: "foreign" }] : [...behind, ...waiting];
  const writes = async () => [
    ...(totalsHold(state.content) ? [] : [await totalsFromPartials(keyed)]),
    await tableFromTotals(keyed),
  ];

  if (options.dryRun) {
    if (outcome.status === "fresh" && tableHolds(state.content) && waiting.length === 0) return outcome;
    totals = undefined;
    return {
      ...outcome,
      status: "ran",
      causes,
      ...(options.statements && { statements: backend.statements(await writes()) }),
    };
  }
  const wasCurrent = tableHolds(state.content);
  if (isBehind || stored?.repaired) {
    await backend.transaction(async (transaction) => {
      for (const write of isBehind ? await writes() : []) await transaction.write(write);
      await record(transaction, state.content);
    });
  }
  const { content } = present(current, "table");
  const changed = marksBetween(stored?.content, content);
  inputs.publish(name, async () => ({ content, changed }));
  return wasCurrent && !isMarked(changed) ? outcome : { ...outcome, status: "ran", causes };
}

/** No partition holds such rows. */
async function countsUntimedRows({ inputs }: Session, { unit }: KeyPlan): Promise<boolean> {
  const states = await inputs.of(keepingNullClocks(unit.query));
  return [...states.values()].some(({ content }) => content.unplaced.rows > 0);
}

/** A refused model gets this far only to be rebuilt whole. */
export async function buildKeyed(session: Session, model: Model, asked: Asked): Promise<Outcome> {
  const plan = await keyPlan(session.ws, model);
  if ("refusals" in plan || (isBestEffort(model) && (await countsUntimedRows(session, plan))))
    return buildTable(session, model);
  return foldModel(session, model, plan, asked);
}
