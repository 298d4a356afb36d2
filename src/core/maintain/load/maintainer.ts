/** Models whose table depends on the history of runs. A load is never fresh. */

import { type Span, textOf } from "../../diagnostic.js";
import { digest } from "../../fingerprint.js";
import { emptyQuery } from "../../ir/build.js";
import type { Query } from "../../ir/nodes.js";
import { abilitiesOf } from "../../model/abilities.js";
import type { Rendered } from "../../model/body.js";
import type { Loaded } from "../../model/history.js";
import { hasQuery } from "../../model/history.js";
import type { Model } from "../../model/project.js";
import { codeHash } from "../../plan/code-hash.js";
import type { Plan, Planner } from "../../plan/plan.js";
import { blaming, check, commit, scripts, writing } from "../../plan/plan.js";
import { quoteName, quoteTable } from "../../quote.js";
import { secretInFunction } from "../../secrets/definitions.js";
import { loadKey, stateKey } from "../../state/keys.js";
import { mergeWindows } from "../../time.js";
import type { Field } from "../../types.js";
import { holdsLoad } from "../history.js";
import { hooked } from "../hooks.js";
import type { Maintainer, Outcome } from "../maintainer.js";
import { boundQuery } from "../rendered.js";
import type { Compiled, Occasion, Situation } from "../situation.js";
import { asUtcInterval, batchClockOf } from "./batch-zone.js";
import { batchesOf } from "./batches.js";
import { checkContract } from "./drift.js";
import type { LoadJob } from "./increment.js";
import { storedRows } from "./increment.js";
import { checkStoredKeys } from "./stored-keys.js";
import { create, extend } from "./write.js";

/** For its record, which says that the table holds history, and whether its SQL has changed since it last ran. */
async function loadCode(compiled: Compiled, { name, body, strategy }: Model): Promise<string> {
  // A template's SQL is known only as it runs.
  const query = body.kind === "sql" ? codeHash((await compiled.model(name)).query) : undefined;
  return JSON.stringify(digest([query, strategy]));
}

/** How a model's template is rendered next, and the columns of its table if that run adds to it. */
export async function nextOccasion(
  model: Model,
  asked: boolean,
  describe: Situation["describe"],
): Promise<{ readonly fullRefresh: boolean; readonly incremental: boolean; readonly stored?: readonly Field[] }> {
  const load = model.strategy.kind === "load" ? model.strategy : undefined;
  const fullRefresh = load?.fullRefresh ?? asked;
  const existing = load && !fullRefresh && load.method.kind !== "replace" ? await describe(model.table) : undefined;
  return existing?.kind === "table"
    ? { fullRefresh, incremental: true, stored: existing.columns }
    : { fullRefresh, incremental: false };
}

/** Only a DuckDB database has defaults and primary keys, which a script's INSERT may need. */
async function* declare({ compiled, model }: LoadJob, situation: Situation): Planner<void> {
  const { table } = model;
  if (await situation.describe(table)) return;
  yield writing([{ kind: "replace-table", table, query: emptyQuery(await compiled.declaredColumns(model)) }]);
  const keys = model.columns.filter(({ primaryKey }) => primaryKey).map(({ name }) => quoteName(name));
  const changes = [
    ...model.columns.flatMap(({ name, default: value }) =>
      value === undefined ? [] : `ALTER ${quoteName(name)} SET DEFAULT ${value}`,
    ),
    ...(keys.length > 0 ? [`ADD PRIMARY KEY (${keys.join(", ")})`] : []),
  ];
  if (abilitiesOf(compiled.project.target).isDatabase)
    yield scripts(changes.map((change) => `ALTER TABLE ${quoteTable(table)} ${change}`));
}

/** Runs what is left of a script. No query tells its columns, so a contract is held against the table that it has made. */
async function* finishScript({ compiled, model }: LoadJob, situation: Situation, sql: Span | undefined): Planner<void> {
  if (sql) yield scripts([textOf(sql)]);
  const made = model.contract && !situation.flags.dryRun ? await situation.describe(model.table) : undefined;
  if (made) checkContract(model, await compiled.declaredColumns(model), made.columns);
}

/** `stored` is the table's columns if this write adds to it. Gives its columns afterwards. */
async function* deliver(
  job: LoadJob & { readonly model: Loaded },
  situation: Situation,
  { sql, interval, isDefinition, perform }: Rendered,
  { stored, ...occasion }: Occasion & { readonly stored: readonly Field[] | undefined },
): Planner<readonly Field[] | undefined> {
  const { compiled, model } = job;
  const { strategy } = model;
  const { batch, batchClock } = occasion;
  if (isDefinition && compiled.secrets.areIn(textOf(sql))) throw secretInFunction(model);
  const rows = perform ? await situation.templates.perform(model, perform, occasion) : sql;
  if (strategy.method.kind === "script") return void (yield* finishScript(job, situation, rows));
  if (strategy.method.kind === "ddl") return void (yield* declare(job, situation));
  if (!rows) return stored;
  const query = await boundQuery(compiled, model, situation, rows);
  if (!stored) return yield* create(job, strategy, query);
  const inUtc = batch && batchClock !== "local" ? asUtcInterval(job, strategy, stored, query, batch) : undefined;
  return yield* extend(job, inUtc?.load ?? strategy, stored, { query, interval, batch, ...inUtc?.delivery });
}

/** The highest value of no rows is NULL, so a filter by it lets nothing into an empty table, ever. */
async function* warnIfStalled({ compiled, model }: LoadJob, columns: readonly Field[]): Planner<void> {
  const { name, span } = model;
  const empty = await compiled.sql`SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM ${storedRows({ model, columns })})`;
  if ((yield* check("the table has rows", empty)).rows.length === 0) return;
  const message = `${name} is still empty, and its query reads its own table. A filter by max() of an empty table lets no row in.`;
  const help = "Run it once with --full-refresh, or wrap the max() in coalesce().";
  yield [{ kind: "warn", warning: { code: "empty-table", model: name, span, message, help } }];
}

/** `record` goes into the load's transaction. */
async function* planLoad(compiled: Compiled, model: Loaded, situation: Situation, record: Plan = []): Planner<Outcome> {
  const { flags, templates } = situation;
  const { method } = model.strategy;
  const job = { compiled, model, allowColumnRemoval: flags.allowColumnRemoval };
  const { stored, ...occasion } = await nextOccasion(model, flags.fullRefresh ?? false, situation.describe);
  const timing = { now: compiled.startedAt, window: flags.window, incremental: occasion.incremental };
  const batches = method.kind === "microbatch" ? batchesOf(model, method, timing) : undefined;

  const first = await templates.render(model, { ...occasion, batch: batches?.[0], batchClock: "utc" });
  const hooks = hooked(situation, first.hooks, occasion);
  yield* hooks.before();
  const bind = async (own: Occasion): Promise<Query> =>
    templates.bind(model, (await templates.render(model, { ...occasion, ...own })).sql, "needed");
  const batchClock = batches && hasQuery(model) ? yield* batchClockOf(job, batches, bind) : "utc";
  let columns = stored;
  for (const [index, batch] of (batches ?? [undefined]).entries()) {
    if (batch && batches) yield [{ kind: "progress", index, count: batches.length, windows: [batch] }];
    const now = { ...(index === 0 ? occasion : { incremental: true, fullRefresh: false }), batch, batchClock };
    const rendered = index === 0 && batchClock !== "local" ? first : await templates.render(model, now);
    columns = yield* blaming(rendered.sql, deliver(job, situation, rendered, { ...now, stored: columns }));
  }
  if (columns && stored && hasQuery(model) && (await templates.readsItself(model, first.sql)))
    yield* warnIfStalled(job, columns);
  yield* hooks.after();
  yield [...record, commit];
  return { work: { status: "ran", ...(batches && { written: mergeWindows(batches) }) }, afterwards: hooks.afterCommit };
}

/** Another tool's incremental model keeps that tool's meaning: a full refresh replaces its table. */
export const byLoad: Maintainer<Loaded> = {
  method: "load",
  stores: "table",
  isIncremental: true,
  accumulates: true,
  takesWindow: ({ strategy }) => strategy.method.kind === "microbatch",
  prepare: async (compiled, model) => ({
    method: "load",
    codes: async () => [],
    plan: (situation) => planLoad(compiled, model, situation),
  }),
};

/** Whether it is to start again from its query alone. */
export async function startsAnew(
  { table, strategy }: Loaded,
  { discardsHistory, state, flags }: Situation,
): Promise<boolean> {
  if (discardsHistory) return true;
  // The table was a plain one until this edit. It holds no versions to add to.
  const wasDerived = (await state.record(stateKey(table)))?.intact === true;
  return wasDerived && (flags.fullRefresh === true || strategy.method.kind === "scd2");
}

async function* planGathering(compiled: Compiled, model: Loaded, situation: Situation): Planner<Outcome> {
  const { name, table, strategy } = model;
  const [code, fullRefresh] = [await loadCode(compiled, model), await startsAnew(model, situation)];
  if (!fullRefresh) yield* checkStoredKeys({ compiled, model }, situation, code);
  if (!fullRefresh && situation.flags.fullRefresh && (await holdsLoad(situation.state, table)))
    yield [
      {
        kind: "note",
        message: `${name} keeps its history through a full refresh. --discard-history ${name} drops it.`,
      },
    ];
  const record: Plan = [{ kind: "remember", key: loadKey(table), document: code, table }];
  return yield* planLoad(compiled, { ...model, strategy: { ...strategy, fullRefresh } }, situation, record);
}

/** A load whose table is the only record of what its inputs once held. Only --discard-history replaces it. */
export const byGathering: Maintainer<Loaded> = {
  ...byLoad,
  recordKey: loadKey,
  prepare: async (compiled, model) => ({
    method: "load",
    codes: async () => [await loadCode(compiled, model)],
    plan: (situation) => planGathering(compiled, model, situation),
  }),
};
