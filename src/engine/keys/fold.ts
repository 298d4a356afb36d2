/** The queries and writes that carry partials into totals, and totals into the model's table. */

import type { Transaction } from "../../backends/backend.js";
import { type KeyPlan, keyPlan } from "../../compiler/partials.js";
import { present } from "../../core/diagnostic.js";
import { conform, derived, ref, scan, selectAll } from "../../core/ir/build.js";
import type { Fragment } from "../../core/ir/fragment.js";
import type { Query } from "../../core/ir/nodes.js";
import type { Model } from "../../core/model/project.js";
import type { Write } from "../../core/plan/write.js";
import type { TableName } from "../../core/relation.js";
import type { Clock, Window } from "../../core/time.js";
import type { Workspace } from "../workspace.js";

export type Staging = Pick<Transaction, "stage" | "write">;

export interface Keyed {
  readonly ws: Workspace;
  readonly plan: KeyPlan;
  readonly table: TableName;
  readonly clock: Clock | undefined;
}

export const partialsOf = ({ unit, stateColumns }: KeyPlan, within?: readonly Window[]): Query =>
  conform(selectAll(scan(unit.table, unit.columns, { clock: unit.clock, within })), stateColumns);

/** What a key-grain model runs in place of its own query. */
export async function foldQueries(ws: Workspace, model: Model): Promise<Query[]> {
  const plan = await keyPlan(ws, model);
  return "refusals" in plan ? [] : [plan.unit.query, await plan.finish(await plan.combine(partialsOf(plan)))];
}

const totalsOf = ({ totals, stateColumns }: KeyPlan): Query => selectAll(scan(totals, stateColumns));

const keyList = ({ keys }: KeyPlan): Fragment => keys.map(({ name }) => ({ raw: name }));

export const keysOf = ({ ws, plan }: Keyed, states: Query): Promise<Query> =>
  ws.sql`SELECT DISTINCT ${keyList(plan)} FROM ${states}`;

function havingKeys({ ws, plan }: Keyed, states: Query, keys: Query): Promise<Query> {
  const same = plan.keys.map(({ name }) => `states.${name} IS NOT DISTINCT FROM wanted.${name}`).join(" AND ");
  return ws.sql`SELECT states.* FROM ${states} AS states SEMI JOIN ${keys} AS wanted ON ${{ raw: same }}`;
}

export async function tableFromTotals({ plan, table, clock }: Keyed): Promise<Write> {
  return { kind: "replace-table", table, query: await plan.finish(totalsOf(plan)), layout: clock && { clock } };
}

export async function totalsFromPartials({ plan }: Keyed): Promise<Write> {
  return { kind: "replace-table", table: plan.totals, query: await plan.combine(partialsOf(plan)) };
}

/** A key among `keys` that has no row in `totals` is deleted. */
async function tableWrite(keyed: Keyed, totals: Query, keys: Query): Promise<Write> {
  const { plan, table } = keyed;
  if (!plan.shownKeys) return tableFromTotals(keyed);
  const from = derived(keys, "changed");
  const items = plan.shownKeys.map(({ name }, at) => ({ name, expr: ref(present(from.columns[at], "key")) }));
  return { kind: "replace-keys", table, query: await plan.finish(totals), keys: { ...selectAll(from), items } };
}

/** The totals of the keys of new partitions: their partials, combined with what those keys had before. */
async function withNewPartitions(keyed: Keyed, windows: readonly Window[]): Promise<Query> {
  const { ws, plan } = keyed;
  const added = partialsOf(plan, windows);
  const stored = await havingKeys(keyed, totalsOf(plan), added);
  return plan.combine(await ws.sql`SELECT * FROM ${added} UNION ALL SELECT * FROM ${stored}`);
}

/**
 * Folds partitions whose partials were just written. `formerKeys` are those that they had before, if any:
 * a maximum or a set cannot be taken apart, so those keys and the new ones are combined again from all their partials.
 */
export async function fold(
  keyed: Keyed,
  transaction: Staging,
  windows: readonly Window[],
  formerKeys: Query | undefined,
  withTable = true,
): Promise<void> {
  const { ws, plan } = keyed;
  const touched =
    formerKeys &&
    (await transaction.stage(
      await ws.sql`SELECT * FROM ${formerKeys} UNION SELECT ${keyList(plan)} FROM ${partialsOf(plan, windows)}`,
    ));
  const totals = await transaction.stage(
    await (touched
      ? plan.combine(await havingKeys(keyed, partialsOf(plan), touched))
      : withNewPartitions(keyed, windows)),
  );
  const keys = touched ?? conform(totals, plan.keys);
  await transaction.write({ kind: "replace-keys", table: plan.totals, query: totals, keys });
  if (withTable) await transaction.write(await tableWrite(keyed, totals, keys));
}
