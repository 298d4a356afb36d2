/** A count and a sum of row hashes for each partition, in one pass. */
import { present } from "../../core/diagnostic.js";
import { type Fingerprints, noFingerprints } from "../../core/fingerprint.js";
import { boolean, derived, outputsOf, ref, selectAll } from "../../core/ir/build.js";
import { clockTime } from "../../core/ir/clock.js";
import type { Query } from "../../core/ir/nodes.js";
import { type Clock, DAY } from "../../core/time.js";
import { type Field, isFloat, type SqlType, sameName, types } from "../../core/types.js";
import { sparkExpr, sparkQuery } from "../../dialects/spark/print.js";
import { isHeld } from "../../dialects/spark/types.js";
import { gather, MOST_STEPS, stepOf } from "../fingerprints.js";
import type { Runner } from "./pool.js";
import { byPosition, toWire, travelsAsJson } from "./wire.js";

/** Change it with anything that changes a row's hash. */
export const hashName = "spark-xxhash64/1";

export interface FingerprintOptions {
  readonly clock?: Clock | undefined;
  readonly countOnly?: boolean;
  /** Spark SQL that names each row's piece. Without it, every row is in the piece "". */
  readonly piece?: string;
}

/** xxhash64 skips a NULL, takes -0.0 for 0.0, flattens nested values and refuses maps. */
function hashInputs({ type }: Field, index: number): string {
  const column = `c${index}`;
  if (travelsAsJson(type)) return `${toWire(column, type)}, ${column} IS NULL`;
  const flag = isFloat(type) ? `${column} = 0 AND CAST(${column} AS STRING) = '-0.0'` : `${column} IS NULL`;
  return `${column}, ${flag}`;
}

/** Whole steps since 1970, rounded down. */
function steps(column: string, type: SqlType, clock: Clock): string {
  const step = stepOf(clock);
  if (type.kind === "DATE") return `CAST(unix_date(${column}) AS BIGINT) * ${DAY / step}`;
  const time = sparkExpr(clockTime(ref({ name: column, type }), clock));
  const micros = toWire(time, types.TIMESTAMP);
  return `(${micros} - pmod(${micros}, ${step * 1000})) div ${step * 1000}`;
}

/** In thirds, since adding up wide decimals takes as long as all the rest. No sum overflows below 2^42 rows. */
const SUM_OF_HASHES = [
  `CAST(sum(shiftright(hash, 42)) AS DECIMAL(20,0)) * ${2 ** 42}BD`,
  `CAST(sum(shiftright(hash, 21) & ${2 ** 21 - 1}) AS DECIMAL(20,0)) * ${2 ** 21}BD`,
  `sum(hash & ${2 ** 21 - 1})`,
].join(" + ");

/** `rows` can stand in FROM, and has these columns under the names c0, c1. */
export async function fingerprintRows(
  runner: Pick<Runner, "run">,
  rows: string,
  columns: readonly Field[],
  { clock, countOnly, piece }: FingerprintOptions,
): Promise<Map<string, Fingerprints>> {
  const step = stepOf(clock);
  const position = clock ? columns.findIndex(({ name }) => sameName(name, clock.column)) : -1;
  const time = clock
    ? steps(`c${position}`, present(columns[position], "clock column").type, clock)
    : "CAST(NULL AS INT)";
  const hash = countOnly ? "0L" : `xxhash64(${columns.map(hashInputs).join(", ")})`;
  // One group too many is enough for `gather` to refuse. Pieces may each have a group for the same step.
  const limit = clock && !piece ? `\nLIMIT ${MOST_STEPS + 1}` : "";
  const result = await runner.run(
    `SELECT piece, step, count(*), ${SUM_OF_HASHES}
FROM (SELECT ${piece ?? "''"} AS piece, ${time} AS step, ${hash} AS hash\nFROM ${rows})
GROUP BY 1, 2${limit}`,
  );

  const groups = result.rows
    .toSorted((a, b) => Number(a[1]) - Number(b[1]))
    .map(([id, count, total, sum]) => ({
      piece: String(id),
      start: count === null ? undefined : Number(count) * step,
      fingerprint: { rows: Number(total), hash: String(sum) },
    }));
  return gather(groups, clock);
}

function withHeldColumns(query: Query): Query {
  if (outputsOf(query).every(isHeld)) return query;
  const all = selectAll(derived(query, "_all"));
  const items = all.items.filter(({ expr }) => isHeld(expr));
  return { ...all, items: items.length > 0 ? items : [{ name: "_", expr: boolean(true) }] };
}

export async function fingerprintQuery(
  runner: Pick<Runner, "run">,
  query: Query,
  options: FingerprintOptions,
): Promise<Fingerprints> {
  const rows = withHeldColumns(query);
  const columns = outputsOf(rows);
  const pieces = await fingerprintRows(runner, byPosition(sparkQuery(rows), columns), columns, options);
  return pieces.get("") ?? noFingerprints;
}
