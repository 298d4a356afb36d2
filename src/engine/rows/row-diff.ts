/** The rows of two queries, compared as multisets. The work is done in DuckDB, which spills to disk when it must. */

import type { Backend, Transaction } from "../../backends/backend.js";
import { duckdbQuery } from "../../compiler/duckdb-query.js";
import { present } from "../../core/diagnostic.js";
import { type Fingerprints, totalOf } from "../../core/fingerprint.js";
import { heldType, storedAlike } from "../../core/held-types.js";
import { derived, outputsOf } from "../../core/ir/build.js";
import type { Query } from "../../core/ir/nodes.js";
import type { TextResult } from "../../core/result.js";
import type { Clock, Instant } from "../../core/time.js";
import { type Field, findNamed, isFloat, isNumeric, type SqlType, types, typeText } from "../../core/types.js";
import type { Workspace } from "../workspace.js";
import { type Tolerance, withoutNearMatches } from "./near-matches.js";

export interface Side {
  readonly backend: Backend;
  readonly query: Query;
  /** An open transaction of `backend`, when the query reads what was staged or written in it. */
  readonly transaction?: Transaction | undefined;
}

export interface DiffOptions {
  /** Counts the differences in each partition. */
  readonly clock?: Clock | undefined;
  /** How many differing rows to show for each side; 5 by default. */
  readonly samples?: number | undefined;
  /** 1e-9 relative by default. */
  readonly tolerance?: Tolerance | undefined;
}

/** A column that one side lacks, or has with another type. */
export interface ColumnDifference {
  readonly name: string;
  readonly left: SqlType | undefined;
  readonly right: SqlType | undefined;
}

export interface SideDiff {
  readonly rows: number;
  /** How many of them have no match on the other side. */
  readonly unmatched: number;
  readonly sample: TextResult;
}

export interface RowDiff {
  /** Rows are compared on the columns that both sides have, by name. */
  readonly columns: readonly ColumnDifference[];
  readonly left: SideDiff;
  readonly right: SideDiff;
  /** The unmatched rows of each partition that has some, oldest first. */
  readonly partitions: readonly { readonly start: Instant; readonly left: number; readonly right: number }[];
}

export const sameRows = ({ left, right }: RowDiff): boolean => left.unmatched + right.unmatched === 0;
export const isSame = (diff: RowDiff): boolean => diff.columns.length === 0 && sameRows(diff);

export function columnDifferences(left: readonly Field[], right: readonly Field[]): ColumnDifference[] {
  return [...left, ...right.filter(({ name }) => !findNamed(left, name))]
    .map(({ name }) => ({ name, left: findNamed(left, name)?.type, right: findNamed(right, name)?.type }))
    .filter(({ left, right }) => !left || !right || !storedAlike(left, right));
}

/** A type to which both can be cast without making unequal values equal. */
function commonType(a: SqlType, b: SqlType): SqlType {
  // DuckDB takes a month and 30 days for equal.
  if (a.kind === "INTERVAL" || b.kind === "INTERVAL") return types.VARCHAR;
  if (storedAlike(a, b)) return typeText(a) === typeText(b) && a.kind !== "NULL" ? a : heldType(a);
  if (!isNumeric(a) || !isNumeric(b)) return types.VARCHAR;
  if (isFloat(a) || isFloat(b)) return types.DOUBLE;
  const scale = Math.max(...[a, b].map((type) => (type.kind === "DECIMAL" ? type.scale : 0)));
  return { kind: "DECIMAL", precision: 38, scale };
}

const byPosition = (columns: readonly Field[]): Field[] =>
  columns.map(({ type }, index) => ({ name: `c${index}`, type }));
const namesOf = (columns: readonly Field[]): string => columns.map(({ name }) => name).join(", ");
const count = (name: string): Field => ({ name, type: types.BIGINT });

/** Names that are unique, whatever the query calls its columns. */
const columnsOf = (query: Query): readonly Field[] => derived(query, "rows").columns;

function projected(query: Query, shared: readonly Field[], sign: number): Query {
  const own = columnsOf(query);
  const casts = shared.map(({ name, type }) => {
    const position = own.indexOf(present(findNamed(own, name)));
    return `CAST(c${position} AS ${typeText(type)}), `;
  });
  return duckdbQuery([...shared, count("sign")])`
    SELECT ${casts.join("")} ${String(sign)} FROM ${query} AS side(${namesOf(byPosition(own))})`;
}

/** Each distinct row that one side has more often, with its `surplus` on the left, and one row of totals. */
function exactSurplus(left: Query, right: Query, shared: readonly Field[]): Query {
  const columns = byPosition(shared);
  const names = namesOf(columns);
  return duckdbQuery([...columns, count("surplus"), count("total"), { name: "is_total", type: types.BOOLEAN }])`
    SELECT ${names}, coalesce(sum(sign), 0)::BIGINT AS surplus, count(*) AS total, grouping(c0) = 1 AS is_total
    FROM (FROM ${projected(left, shared, 1)} UNION ALL FROM ${projected(right, shared, -1)}) AS sides(${names}, sign)
    GROUP BY GROUPING SETS ((${names}), ()) HAVING surplus <> 0 OR is_total`;
}

function partitionsOf(left: Fingerprints, right: Fingerprints): RowDiff["partitions"] {
  return [...new Set([...left.partitions.keys(), ...right.partitions.keys()])]
    .sort((a, b) => a - b)
    .map((start) => ({
      start,
      left: left.partitions.get(start)?.rows ?? 0,
      right: right.partitions.get(start)?.rows ?? 0,
    }));
}

async function diffWithin(host: Transaction, left: Query, right: Query, options: DiffOptions): Promise<RowDiff> {
  const { samples = 5, tolerance = { relative: 1e-9, absolute: 0 } } = options;
  const [leftColumns, rightColumns] = [columnsOf(left), columnsOf(right)];
  const columns = columnDifferences(leftColumns, rightColumns);
  const shared = leftColumns.flatMap(({ name, type }) => {
    const other = findNamed(rightColumns, name);
    return other ? [{ name, type: commonType(type, other.type) }] : [];
  });
  if (shared.length === 0) {
    const whole = async (query: Query): Promise<SideDiff> => {
      const { rows } = totalOf(await host.fingerprint(query, { countOnly: true }));
      return { rows, unmatched: rows, sample: { columns: [], rows: [] } };
    };
    return { columns, left: await whole(left), right: await whole(right), partitions: [] };
  }

  const positional = byPosition(shared);
  const names = namesOf(positional);
  const surplus = await host.stage(exactSurplus(left, right, shared));
  const { rows } = await host.rows(duckdbQuery([count("left"), count("right"), count("differing")])`
    SELECT max((total + surplus) // 2) FILTER (is_total), max((total - surplus) // 2) FILTER (is_total), count(*) - 1
    FROM ${surplus}`);
  const [leftRows = 0, rightRows = 0, differing = 0] = present(rows[0]).map(Number);
  if (differing === 0) {
    const matched = { unmatched: 0, sample: { columns: shared, rows: [] } };
    return { columns, left: { ...matched, rows: leftRows }, right: { ...matched, rows: rightRows }, partitions: [] };
  }

  const inexact = duckdbQuery([...positional, { name: "is_left", type: types.BOOLEAN }])`
    SELECT ${names}, surplus > 0 AS is_left FROM (SELECT *, unnest(range(abs(surplus))) FROM ${surplus} WHERE NOT is_total)`;
  const unmatched = await host.stage(withoutNearMatches(inexact, positional, tolerance));
  const clock = options.clock && findNamed(shared, options.clock.column) ? options.clock : undefined;
  const summarize = async (condition: string, rows: number): Promise<[SideDiff, Fingerprints]> => {
    const own = duckdbQuery(shared)`SELECT ${names} FROM ${unmatched} WHERE ${condition}`;
    const counts = await host.fingerprint(own, { clock, countOnly: true });
    const sample = await host.rows(duckdbQuery(shared)`FROM ${own} ORDER BY ALL LIMIT ${String(samples)}`);
    return [{ rows, unmatched: totalOf(counts).rows, sample }, counts];
  };
  const [onLeft, leftCounts] = await summarize("is_left", leftRows);
  const [onRight, rightCounts] = await summarize("NOT is_left", rightRows);
  return { columns, left: onLeft, right: onRight, partitions: partitionsOf(leftCounts, rightCounts) };
}

/** @internal Each query runs once. One that DuckDB can read is read in place; the rows of any other are streamed to it. */
export async function diffRows(
  ws: Pick<Workspace, "local">,
  left: Side,
  right: Side,
  options: DiffOptions = {},
): Promise<RowDiff> {
  const inDuckDb = [left, right].filter(({ backend }) => backend.traits.dialect === "duckdb");
  const home = inDuckDb.find(({ transaction }) => transaction) ?? inDuckDb[0];
  const backend = home?.backend ?? (await ws.local());
  const work = async (host: Transaction): Promise<RowDiff> => {
    const bring = async (side: Side): Promise<Query> =>
      side.backend === backend && (side.transaction ?? host) === host
        ? side.query
        : host.stageBatches(outputsOf(side.query), (side.transaction ?? side.backend).batches(side.query));
    return diffWithin(host, await bring(left), await bring(right), options);
  };
  return home?.transaction ? work(home.transaction) : backend.transaction(work);
}
