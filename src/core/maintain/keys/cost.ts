/**
 * The cost rule, in rough milliseconds of CPU from row counts and the shape of the query. The figures are DuckDB's on
 * the benchmark warehouse. No timing goes into it, so the same change always gets the same method.
 */
import { outputsOf } from "../../ir/build.js";
import type { Query } from "../../ir/nodes.js";
import { nodesOf, scansOf } from "../../ir/walk.js";
import type { Abilities } from "../../model/abilities.js";

/** For a million rows. */
const millisecondsTo = { scan: 20, join: 50, group: 40, sort: 300, storeColumn: 60 };

/** Up to this many rows cost about what a statement does, so nothing is done to spare them. */
export const FEW_ROWS = 20_000;

export type RowsOf = (input: string) => number;

const rowsRead = (query: Query, rowsOf: RowsOf): number[] => scansOf(query).map(({ input }) => rowsOf(input));

const total = (numbers: readonly number[]): number => numbers.reduce((sum, each) => sum + each, 0);

const storingCost = (query: Query, stored: number): number =>
  (stored * outputsOf(query).length * millisecondsTo.storeColumn) / 1e6;

/** `stored` is the number of rows that it gives. */
export function rebuildCost(query: Query, rowsOf: RowsOf, stored: number): number {
  const { exprs, froms, queries } = nodesOf(query);
  const rows = rowsRead(query, rowsOf);
  const sorts =
    exprs.filter(
      (expr) =>
        expr.kind === "window" ||
        (expr.kind === "aggregate" &&
          (expr.distinct || expr.orderBy.length > 0 || /median|quantile|mode|list|_agg/.test(expr.name))),
    ).length +
    froms.filter((from) => from.kind === "join" && from.asof).length +
    queries.filter((each) => (each.kind === "select" ? each.distinct : each.kind === "set" && !each.all)).length;
  const groups = queries.some((each) => each.kind === "select" && each.group?.keys.length);
  const forEachRow =
    millisecondsTo.scan + (rows.length > 1 ? millisecondsTo.join : 0) + (groups ? millisecondsTo.group : 0);
  const sorting = Math.min(sorts, 2) * Math.max(0, ...rows) * millisecondsTo.sort;
  return (total(rows) * forEachRow + sorting) / 1e6 + storingCost(query, stored);
}

/** What the further statements of an increment cost, however few its rows. */
export const overheadOn = ({ isEmbedded }: Abilities): number => (isEmbedded ? 12 : 60_000);

/** Past this share of a table's rows, writing just those that differ costs more than writing all. */
export const BREAK_EVEN = 0.12;

/**
 * Of recomputing this share of its rows, by so many sets of keys. Each set takes a pass over the keys of the inputs and
 * the table. A recomputed row seldom reads just its share of the inputs, and is also compared, deleted and logged.
 */
export function incrementCost(
  query: Query,
  rowsOf: RowsOf,
  stored: number,
  { share, sets }: { share: number; sets: number },
): number {
  const pass = ((total(rowsRead(query, rowsOf)) + stored) * millisecondsTo.scan) / 2e6;
  return (
    sets * (pass + 2.5 * share * rebuildCost(query, rowsOf, 0)) + (share / BREAK_EVEN) * storingCost(query, stored)
  );
}

/** Groups are few and large when a usual change touches most of them. */
export const areFewGroups = (groups: number, rows: number): boolean => rows >= FEW_ROWS && groups * 1000 <= rows;
