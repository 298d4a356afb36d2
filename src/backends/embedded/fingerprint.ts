/** A count and a sum of row hashes for each partition, in one pass. */

import { present } from "../../core/diagnostic.js";
import type { Fingerprints } from "../../core/fingerprint.js";
import { ref } from "../../core/ir/build.js";
import { clockTime } from "../../core/ir/clock.js";
import { type Clock, DAY, yearOne, yearTenThousand } from "../../core/time.js";
import { type Field, type SqlType, sameName } from "../../core/types.js";
import { printExpr } from "../../dialects/duckdb/print.js";
import { fingerprintHashSql } from "../../dialects/duckdb/row-hash.js";
import { gather, MOST_STEPS, stepOf } from "../fingerprints.js";
import { byPosition } from "./positions.js";
import type { Session } from "./session.js";

/** Change it with anything that changes a row's hash: `fingerprintHashSql`, or DuckDB's `hash`. */
export const hashName = "duckdb-2.0/1";

export interface FingerprintOptions {
  readonly clock?: Clock | undefined;
  readonly countOnly?: boolean;
}

const rowHash = (columns: readonly Field[]): string =>
  fingerprintHashSql(columns.map(({ type }, index) => ({ sql: `c${index}`, type })));

/** Whole steps since the year 1, by integer arithmetic; NULL for what is no time of the years 1 to 9999. */
function stepsSinceYearOne(column: string, type: SqlType, step: number): string {
  if (type.kind === "DATE") {
    const days = `${column} - DATE '0001-01-01'`;
    return `CASE WHEN ${column} BETWEEN DATE '0001-01-01' AND DATE '9999-12-31' THEN (${days}) * ${DAY / step} END`;
  }
  // `epoch_us` would round a last nanosecond up into the next partition.
  const [ticks, perMillisecond] =
    type.kind === "TIMESTAMP_NS"
      ? [`CAST(epoch_ns(${column}) AS HUGEINT)`, 1_000_000n]
      : [`epoch_us(${column})`, 1000n];
  const [low, high, size] = [yearOne, yearTenThousand, step].map((value) => BigInt(value) * perMillisecond);
  return `CASE WHEN ${ticks} >= ${low} AND ${ticks} < ${high} THEN (${ticks} - (${low})) // ${size} END`;
}

/**
 * `sql` is a query with these columns. With `byPiece` it has one more at the end, which names each row's piece;
 * otherwise every row is in the piece "".
 */
export async function fingerprintSql(
  session: Session,
  sql: string,
  columns: readonly Field[],
  { clock, countOnly, byPiece }: FingerprintOptions & { readonly byPiece?: boolean },
): Promise<Map<string, Fingerprints>> {
  const step = stepOf(clock);
  const position = clock ? columns.findIndex(({ name }) => sameName(name, clock.column)) : -1;
  const column = clock && ref({ name: `c${position}`, type: present(columns[position], "clock column").type });
  const time = column && clockTime(column, clock);
  const steps = time ? stepsSinceYearOne(printExpr(time), time.type, step) : "NULL";
  const piece = byPiece ? `#${columns.length + 1}` : "''";
  const hash = countOnly ? "0" : `sum(${rowHash(columns)})`;
  // A day has one step, so that is worked out for each day and not for each row.
  const grouped = column?.type.kind === "DATE" || clock?.encoding === "yyyymmdd" ? `c${position}` : 2;
  const keys = [byPiece ? 1 : [], clock ? grouped : []].flat();
  const rows = await session.texts(
    `SELECT CAST(COLUMNS(*) AS VARCHAR) FROM (
       SELECT ${piece} AS piece, ${steps} AS steps, count(*) AS n, ${hash} AS total
       FROM ${byPosition(sql, columns)} ${keys.length > 0 ? `GROUP BY ${keys.join(", ")}` : ""}
     ) WHERE n > 0 ORDER BY steps + 0 ${byPiece ? "" : `LIMIT ${MOST_STEPS + 1}`}`,
  );
  const groups = rows.map(([id, count, total, sum]) => ({
    piece: id ?? "",
    start: count === null ? undefined : yearOne + Number(count) * step,
    fingerprint: { rows: Number(total), hash: sum ?? "0" },
  }));
  return gather(groups, clock);
}
