/** Seeds: CSV files of the project, loaded into tables. */

import { digest } from "../fingerprint.js";
import { abilitiesOf } from "../model/abilities.js";
import type { Seed } from "../model/project.js";
import type { Planner } from "../plan/plan.js";
import { commit, stagedRows, writing } from "../plan/plan.js";
import { seedKey } from "../state/keys.js";
import { hooked } from "./hooks.js";
import type { Maintainer, Outcome } from "./maintainer.js";
import type { Compiled, Situation, StoredState } from "./situation.js";

async function seedCode(compiled: Compiled, seed: Seed): Promise<string> {
  const rows = (await compiled.seedRows(seed)).digest;
  return JSON.stringify(seed.annotations ? digest([rows, seed.annotations]) : rows);
}

/** Whether the table holds the file's rows. */
export async function isSeedFresh(compiled: Compiled, state: StoredState, seed: Seed): Promise<boolean> {
  const stored = await state.record(seedKey(seed.table));
  return stored?.intact === true && stored.document === (await seedCode(compiled, seed));
}

async function* planSeed(compiled: Compiled, seed: Seed, situation: Situation): Planner<Outcome> {
  const { table } = seed;
  // A hook may count on the rows being loaded anew.
  const hasHook = await situation.templates.haveEffect(seed.hooks, {});
  const isAsked = situation.flags.fullRefresh || hasHook || situation.isTouched(table);
  if (!isAsked && (await isSeedFresh(compiled, situation.state, seed))) return { work: { status: "fresh" } };
  const { query } = await compiled.seedRows(seed);
  const hooks = hooked(situation, seed.hooks, {});
  const isReadInPlace = seed.inference === "dbt" && abilitiesOf(compiled.project.target).isEmbedded;
  yield* hooks.before();
  if (!isReadInPlace) yield [{ kind: "stage", name: "seed", query, local: true }];
  yield writing([{ kind: "replace-table", table, query: isReadInPlace ? query : stagedRows("seed", query) }]);
  yield* hooks.after();
  const document = await seedCode(compiled, seed);
  yield [{ kind: "remember", key: seedKey(table), document, table, isForReaders: true }, commit];
  return { work: { status: "ran" }, afterwards: hooks.afterCommit };
}

export const asSeed: Maintainer<Seed> = {
  method: "whole",
  stores: "table",
  recordKey: seedKey,
  prepare: async (compiled, seed) => ({
    method: "whole",
    codes: async () => [await seedCode(compiled, seed)],
    plan: (situation) => planSeed(compiled, seed, situation),
  }),
};
