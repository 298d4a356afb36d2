/**
 * Where every change touches every group, the query is aggregated twice: by its keys and a slice of one table's rows,
 * which a change can be traced to, and then by its keys alone.
 */
import { present } from "../diagnostic.js";
import { and, call, cast, derived, ifElse, integer, isNull, not, nullOf, ref } from "../ir/build.js";
import { aggregate, countOf, numbered, sumOf } from "../ir/compose.js";
import type { Aggregate, Column, Expr, FromItem, Query, Select } from "../ir/nodes.js";
import { rowHash } from "../ir/row-hash.js";
import { childrenOf, clausesOf, freeColumns, mapChildren, mapClauses, rewriteQuery } from "../ir/walk.js";
import { combinerOf } from "../keys/combiners.js";
import { sameExpr } from "../resolve/grouping.js";
import { isFloat, isInteger, type SqlType, scaleOf, types } from "../types.js";
import { presentItems } from "./joins.js";
import { columnsIn, isExact, isKey, isRootedIn, type Rules } from "./keys.js";
import { finenessOf } from "./links.js";

/** What the first aggregation keeps for one aggregate, and how the second gives its value from those columns. */
interface Split {
  readonly states: readonly Aggregate[];
  /** An argument under DISTINCT is a further key. */
  readonly keys: readonly Expr[];
  finish(columns: readonly Expr[]): Expr;
}

const sumType = (type: SqlType): SqlType =>
  isInteger(type) ? types.HUGEINT : type.kind === "DECIMAL" ? { ...type, precision: 38 } : types.DOUBLE;

const summed = (state: Expr): Expr => aggregate("sum", [state], sumType(state.type));

/** As DuckDB's `avg` does, it divides a decimal's digits, so that the result is rounded once. */
function quotient(sum: Expr, count: Expr): Expr {
  const scale = scaleOf(sum.type);
  const unit = integer(10 ** scale);
  const scaled = (value: Expr): Expr =>
    scale > 0 && scale <= 12 ? cast(call("*", [value, unit], value.type), types.HUGEINT) : value;
  return call(
    "/",
    [sum, count].map((value) => cast(scaled(value), types.DOUBLE)),
    types.DOUBLE,
  );
}

function splitOf(whole: Aggregate, rules: Rules): Split | undefined {
  const { name, args, filter, distinct, type } = whole;
  const [value] = args;
  if (distinct && value && ["count", "sum", "avg", "min", "max"].includes(name) && isExact(value.type, rules)) {
    const keys = [filter ? ifElse(filter, value, nullOf(value.type)) : value];
    return args.length === 1
      ? { states: [], keys, finish: (args) => ({ ...whole, args, filter: undefined }) }
      : undefined;
  }
  const combiner = combinerOf(whole);
  if (combiner?.kind === "mean" && value) {
    const states = [
      { ...whole, name: "sum", type: sumType(value.type) },
      { ...countOf(value), filter },
    ];
    const finish = ([sum, count]: readonly Expr[]): Expr => quotient(summed(present(sum)), summed(present(count)));
    return { states, keys: [], finish };
  }
  const [, key] = args;
  if (combiner?.kind === "extreme" && value && key && whole.orderBy.length === 0) {
    const counted = and([filter ?? [], combiner.skipsNulls ? not(isNull(value)) : []].flat());
    const best = { ...aggregate(combiner.best, [key], key.type), filter: counted };
    return { states: [whole, best], keys: [], finish: (args) => ({ ...whole, args, filter: undefined }) };
  }
  if (combiner?.kind !== "simple") return undefined;
  const finish = ([state]: readonly Expr[]): Expr => {
    const column = present(state, "state");
    if (name === "count")
      return cast(call("coalesce", [sumOf(column), cast(integer(0), types.HUGEINT)], types.HUGEINT), type);
    return combiner.combine === "sum" ? cast(summed(column), type) : aggregate(combiner.combine, [column], type);
  };
  return { states: [whole], keys: [], finish };
}

const aggregatesIn = (expr: Expr): Aggregate[] =>
  expr.kind === "aggregate" ? [expr] : childrenOf(expr).flatMap(aggregatesIn);

function aggregatesOf(query: Select): Aggregate[] {
  const all = clausesOf(query).flatMap(aggregatesIn);
  return all.filter((each, at) => all.findIndex((other) => sameExpr(other, each)) === at);
}

/** Combining its partials gives the very same values, and they are no more than its rows. */
export const combinesExactly = (query: Select): boolean =>
  aggregatesOf(query).every((each) => combinerOf(each)?.kind === "simple" && !isFloat(each.type));

/** A slice has about this many neighbouring integers, or is one of this many, by hash. */
const [SLICE_WIDTH, SLICES] = [64, 4096];

function sliceBy(column: Column): Expr {
  const { type } = column;
  if (type.kind === "DATE") return ref(column);
  if (["SMALLINT", "INTEGER", "BIGINT", "UINTEGER"].includes(type.kind))
    return call("//", [cast(ref(column), types.BIGINT), integer(SLICE_WIDTH)], types.BIGINT);
  return call("%", [rowHash([ref(column)]), integer(SLICES)], types.BIGINT);
}

/** Ways to slice the rows, best first: by a column of the table that is aggregated, and one that is read anyway. */
export function slicesOf(query: Select, rules: Rules): Expr[] {
  const measured = new Set(aggregatesOf(query).flatMap(({ args }) => args.flatMap(columnsIn)));
  const read = new Set(clausesOf(query).flatMap(columnsIn));
  const grouped = query.group?.keys.flatMap(columnsIn) ?? [];
  const rankOf = (item: FromItem, column: Column): number =>
    (column.type.kind === "DATE" ? 6 : finenessOf(column)) +
    Number(item.columns[0] === column) +
    Number(read.has(column));
  const canSlice = (item: FromItem, column: Column): boolean =>
    isKey(ref(column), rules) &&
    isExact(column.type, rules) &&
    isRootedIn(item, column, rules) &&
    !grouped.includes(column);
  const isMeasured = ({ columns }: FromItem): number => Number(columns.some((column) => measured.has(column)));
  return presentItems(query.from)
    .toSorted((a, b) => isMeasured(b) - isMeasured(a))
    .flatMap((item) =>
      item.columns
        .filter((column) => canSlice(item, column))
        .sort((a, b) => rankOf(item, b) - rankOf(item, a))
        .slice(0, 1),
    )
    .map((column) => ({ ...sliceBy(column), span: query.span }));
}

/** The column of partials that holds the slice. Its name ranks it as a key. */
export const SLICE = "_ingot_slice_id";

export interface TwoLevels {
  readonly partials: Select;
  /** The query's own rows. */
  totals(partials: Query): Select;
}

/** Undefined where an aggregate cannot be had from those of parts of its rows. */
export function inTwoLevels(query: Select, slice: Expr, rules: Rules): TwoLevels | undefined {
  const { from, where, group, span } = query;
  const wholes = aggregatesOf(query);
  const splits = wholes.flatMap((whole) => splitOf(whole, rules) ?? []);
  if (!group || splits.length < wholes.length || freeColumns(query).size > 0) return undefined;
  const keys = [...group.keys, ...splits.flatMap((split) => split.keys)];
  const states = splits.flatMap((split) => split.states);
  const items = [...numbered("key", keys), ...numbered("state", states), { name: SLICE, expr: slice }];
  return {
    partials: { kind: "select", items, from, where, group: { keys: [...keys, slice] }, span },
    totals(partials) {
      const stored = derived(partials, "partials");
      const columnFor = (expr: Expr): Expr =>
        ref(present(stored.columns[items.findIndex((item) => item.expr === expr)]));
      const keyFor = (expr: Expr): Expr | undefined => {
        const key = group.keys.find((each) => sameExpr(each, expr));
        return key && columnFor(key);
      };
      const inSubquery = (inner: Query): Query =>
        rewriteQuery(inner, { expr: (expr) => (expr.kind === "column" && keyFor(expr)) || expr });
      const replaced = (expr: Expr): Expr => {
        const split =
          expr.kind === "aggregate" ? splits[wholes.findIndex((whole) => sameExpr(whole, expr))] : undefined;
        return (
          split?.finish([...split.states, ...split.keys].map(columnFor)) ??
          keyFor(expr) ??
          mapChildren(expr, replaced, inSubquery)
        );
      };
      return { ...mapClauses({ ...query, where: undefined }, replaced), from: stored };
    },
  };
}
