/** Grouping by row takes ten times as long as hashing, so large tables are first compared bucket by bucket. */
import { call, cast, columnNamed, compare, integer, outputsOf, ref } from "../../ir/build.js";
import { aggregate, asItem, countOf, itemsFor, numbered, select, sumOf } from "../../ir/compose.js";
import type { Expr, FromItem, Query } from "../../ir/nodes.js";
import { rowHash } from "../../ir/row-hash.js";
import { SAME } from "../../links/joins.js";
import { filtering } from "../../links/restrict.js";
import type { Planner } from "../../plan/plan.js";
import { stage } from "../../plan/plan.js";
import { type Field, types } from "../../types.js";
import { bothOf, rangesAmong } from "./difference.js";
import { ask } from "./numbers.js";

/** An integer column whose values are spread widely enough to be something like a key. */
export interface Serial {
  readonly column: Field;
  readonly highest: bigint;
  /** Of a bucket. */
  readonly width: number;
}

const [ROWS_IN_BUCKET, HASH_BUCKETS] = [64, 65536];

export async function* serialIn(rows: Query): Planner<Serial | undefined> {
  const from = asItem(rows, "_rows");
  const columns = rangesAmong(outputsOf(rows))
    .flatMap((at) => from.columns[at] ?? [])
    .filter(({ type }) => type.kind === "INTEGER" || type.kind === "BIGINT")
    .slice(0, 3);
  const ends = columns.flatMap((column) => ["min", "max"].map((name) => aggregate(name, [ref(column)], column.type)));
  const [[count = 0n, ...found] = []] =
    columns.length > 0 ? ((yield* ask([{ from, values: [countOf(), ...ends] }])) ?? []) : [];
  const serials = columns.map((column, at) => {
    const [lowest = 0n, highest = 0n] = found.slice(2 * at);
    return {
      column,
      highest,
      width: Math.floor((Number(highest - lowest) * ROWS_IN_BUCKET) / Math.max(1, Number(count))),
    };
  });
  return serials.find(({ width }) => width >= 1 && Number.isSafeInteger(width));
}

/** Neighbours share a bucket where a serial allows that, since changes tend to be near each other. */
const bucketOf = (from: FromItem, hash: Expr, serial: Serial | undefined): Expr =>
  serial
    ? call("//", [cast(columnNamed(from, serial.column.name), types.BIGINT), integer(serial.width)], types.BIGINT)
    : call("%", [hash, integer(HASH_BUCKETS)], types.BIGINT);

/** The rows of each that lie in a bucket in which the two differ. */
export async function* inChangedBuckets(
  old: Query,
  fresh: Query,
  serial: Serial | undefined,
): Planner<readonly [Query, Query]> {
  const { from, hash, side } = bothOf(old, fresh);
  const bucket = bucketOf(from, hash, serial);
  const sum = sumOf(call("*", [hash, side], types.BIGINT));
  const having = compare("<>", sum, cast(integer(0), sum.type));
  const keys = yield* stage("buckets", select(numbered("key", [bucket]), from, { group: { keys: [bucket] }, having }));
  const within = (query: Query): Query => {
    const rows = asItem(query, "_rows");
    const expr = bucketOf(rows, rowHash(rows.columns.map((column) => ref(column))), serial);
    return select(itemsFor(rows.columns), filtering("semi", rows, { keys, tests: [{ expr, op: SAME, position: 0 }] }));
  };
  return [within(old), within(fresh)];
}
