/** The queries and writes that carry partials into totals, and totals into the model's table. */

import { present } from "../../diagnostic.js";
import { conform, derived, ref, scan, selectAll } from "../../ir/build.js";
import type { Fragment, Sql } from "../../ir/fragment.js";
import type { Query } from "../../ir/nodes.js";
import type { Planner } from "../../plan/plan.js";
import { stage, writing } from "../../plan/plan.js";
import type { Write } from "../../plan/write.js";
import type { TableName } from "../../relation.js";
import type { Clock, Window } from "../../time.js";
import type { Field } from "../../types.js";
import type { Partials } from "./partials.js";

export interface Keyed {
  readonly sql: Sql;
  readonly partials: Partials;
  readonly table: TableName;
  readonly clock: Clock | undefined;
}

const partialsIn = ({ unit, stateColumns }: Partials, within?: readonly Window[]): Query =>
  conform(selectAll(scan(unit.table, unit.columns, { clock: unit.clock, within })), stateColumns);

/** The model's rows, from the stored partials of all of history or of some windows. */
export const foldedRows = async (partials: Partials, within?: readonly Window[]): Promise<Query> =>
  partials.finish(await partials.combine(partialsIn(partials, within)));

const totalsOf = ({ totals, stateColumns }: Partials): Query => selectAll(scan(totals, stateColumns));

const keyList = ({ keys }: Partials): Fragment => keys.map(({ name }) => ({ raw: name }));

export const keysIn = ({ sql, partials }: Keyed, windows: readonly Window[]): Promise<Query> =>
  sql`SELECT DISTINCT ${keyList(partials)} FROM ${partialsIn(partials, windows)}`;

function havingKeys({ sql, partials }: Keyed, states: Query, keys: Query): Promise<Query> {
  const same = partials.keys.map(({ name }) => `states.${name} IS NOT DISTINCT FROM wanted.${name}`).join(" AND ");
  return sql`SELECT states.* FROM ${states} AS states SEMI JOIN ${keys} AS wanted ON ${{ raw: same }}`;
}

export async function tableFromTotals({ partials, table, clock }: Keyed): Promise<Write> {
  return { kind: "replace-table", table, query: await partials.finish(totalsOf(partials)), layout: clock && { clock } };
}

export async function totalsFromPartials({ partials }: Keyed): Promise<Write> {
  return { kind: "replace-table", table: partials.totals, query: await partials.combine(partialsIn(partials)) };
}

/** A key among `keys` that has no row in `totals` is deleted. */
async function tableWrite(
  { partials, table }: Keyed,
  shown: readonly Field[],
  totals: Query,
  keys: Query,
): Promise<Write> {
  const from = derived(keys, "changed");
  const items = shown.map(({ name }, at) => ({ name, expr: ref(present(from.columns[at], "key")) }));
  return { kind: "replace-keys", table, query: await partials.finish(totals), keys: { ...selectAll(from), items } };
}

/** The totals of the keys of new partitions: their partials, combined with what those keys had before. */
async function withNewPartitions(keyed: Keyed, windows: readonly Window[]): Promise<Query> {
  const { sql, partials } = keyed;
  const added = partialsIn(partials, windows);
  const stored = await havingKeys(keyed, totalsOf(partials), added);
  return partials.combine(await sql`SELECT * FROM ${added} UNION ALL SELECT * FROM ${stored}`);
}

/**
 * Folds partitions whose partials were just written into the totals, and into the table if it is to change by these
 * `shown` keys. `formerKeys` are those that the partitions had before, if any: a maximum or a set cannot be taken
 * apart, so those keys and the new ones are combined again from all their partials.
 */
export async function* fold(
  keyed: Keyed,
  windows: readonly Window[],
  formerKeys: Query | undefined,
  shown: readonly Field[] | undefined,
): Planner<void> {
  const { sql, partials } = keyed;
  const touched =
    formerKeys &&
    (yield* stage(
      "touched_keys",
      await sql`SELECT * FROM ${formerKeys} UNION SELECT ${keyList(partials)} FROM ${partialsIn(partials, windows)}`,
    ));
  const combined = touched
    ? partials.combine(await havingKeys(keyed, partialsIn(partials), touched))
    : withNewPartitions(keyed, windows);
  const totals = yield* stage("totals", await combined);
  const keys = touched ?? conform(totals, partials.keys);
  yield writing([
    { kind: "replace-keys", table: partials.totals, query: totals, keys },
    ...(shown ? [await tableWrite(keyed, shown, totals, keys)] : []),
  ]);
}
