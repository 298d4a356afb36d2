/** Which expressions can be keys, and which of them the clauses of a SELECT keep apart. */
import { isGlobal } from "../algebra/operators.js";
import { call } from "../ir/build.js";
import type { Column, Expr, FromItem, Query, Select } from "../ir/nodes.js";
import { ROW_HASH } from "../ir/row-hash.js";
import { childrenOf, clausesOf, columnsAmong, itemsOf, makesRows, subexpressions } from "../ir/walk.js";
import type { Clause } from "../reach/clause.js";
import { sameExpr } from "../resolve/grouping.js";
import {
  collationsOf,
  isCollated,
  isFloat,
  isNested,
  isTemporal,
  leafTypes,
  type SqlType,
  sameType,
} from "../types.js";

export interface Rules {
  /** Some text in the query has a collation. Only a stored column's is known, so no other text is a key. */
  readonly collates: boolean;
}

const isText = ({ kind }: SqlType): boolean => kind === "VARCHAR" || kind === "JSON";

/** Values that are equal are the same. Not so 0.0 and -0.0, a month and 30 days, or `ann` and `Ann` under NOCASE. */
export const isExact = (type: SqlType, { collates }: Rules): boolean =>
  type.kind !== "MAP" &&
  leafTypes(type).every(
    (leaf) => !isFloat(leaf) && !["INTERVAL", "OTHER"].includes(leaf.kind) && !(collates && isText(leaf)),
  );

const isComparable = (type: SqlType, { collates }: Rules): boolean =>
  !isNested(type) && type.kind !== "NULL" && !(collates && isText(type) && !isCollated(type));

export const comparesAlike = (a: SqlType, b: SqlType): boolean =>
  sameType(a, b) && collationsOf(a).join() === collationsOf(b).join();

export const withoutIdleCast = (expr: Expr): Expr =>
  expr.kind === "cast" && sameType(expr.type, expr.operand.type) ? withoutIdleCast(expr.operand) : expr;

export const columnsIn = (expr: Expr): Column[] => columnsAmong(subexpressions(expr));

function isScalar(part: Expr): boolean {
  if (part.kind === "call") return !part.volatile && !makesRows(part) && part.name !== "grouping";
  return part.kind !== "aggregate" && part.kind !== "window" && part.kind !== "lambda" && !("query" in part);
}

/** One row gives it, and rows that are equal in its columns are equal in it. */
export function isKey(expr: Expr, rules: Rules): boolean {
  if (!isComparable(expr.type, rules)) return false;
  if (expr.kind === "column") return true;
  const [, ...parts] = subexpressions(expr);
  if (!isScalar(expr) || !parts.every(isScalar) || (rules.collates && isText(expr.type))) return false;
  return parts.every((part) => isExact(part.type, rules) || columnsIn(part).length === 0);
}

/** The operands of nested COALESCEs. Anything else is its own. */
export const coalesced = (expr: Expr): readonly Expr[] =>
  expr.kind === "call" && expr.name === "coalesce" ? expr.args.flatMap(coalesced) : [expr];

export function sameKey(a: Expr, b: Expr): boolean {
  if (a.kind !== "call" || b.kind !== "call") return sameExpr(a, b);
  const [ours, theirs] = [coalesced(a), coalesced(b)];
  return ours.length === theirs.length && ours.every((each, at) => theirs[at] && sameExpr(each, theirs[at]));
}

const neverFail = new Set([
  "coalesce",
  "lower",
  "upper",
  "trim",
  "date_trunc",
  "year",
  "month",
  "day",
  "try",
  ROW_HASH,
]);

function mayFail(part: Expr): boolean {
  if (part.kind === "cast") {
    const [from, to] = [part.operand.type, part.type];
    const isWidening =
      (part.mode === "implicit" || to.kind === "BIGINT") && ["TINYINT", "SMALLINT", "INTEGER"].includes(from.kind);
    return part.mode !== "try" && to.kind !== "VARCHAR" && !isWidening && !(isTemporal(from) && to.kind === "DATE");
  }
  const isByConstant = part.kind === "call" && ["//", "%"].includes(part.name) && part.args[1]?.kind === "literal";
  return part.kind === "call" && !neverFail.has(part.name) && !isByConstant;
}

/** A key is computed on rows that a filter would have spared it, so it is NULL where it would fail. */
export const safely = (key: Expr): Expr =>
  subexpressions(key).some((part) => mayFail(part) && columnsIn(part).length > 0) ? call("try", [key], key.type) : key;

/** A clause that makes one row depend on others, but only on those that share its `keys`. */
export interface Barrier extends Clause {
  readonly keys: readonly Expr[];
  /** Those that some grouping set replaces with NULL. */
  readonly blanked?: readonly Expr[];
}

function groupBarrier({ group, span }: Select): Barrier[] {
  if (!group) return [];
  const isShared = (_: Expr, at: number): boolean => group.sets?.every((set) => set.includes(at)) ?? true;
  const says = isGlobal(group) ? "it aggregates all rows into one" : "it groups by other columns";
  const [keys, blanked] = [group.keys.filter(isShared), group.keys.filter((key, at) => !isShared(key, at))];
  return [{ keys, blanked, says, span: group.keys[0]?.span ?? span }];
}

/** In the order in which they act. */
export function barriersOf(select: Select): Barrier[] {
  const { distinct, limit, offset } = select;
  const windows = clausesOf(select)
    .flatMap(subexpressions)
    .filter((part) => part.kind === "window");
  const cut = limit ?? offset;
  return [
    ...groupBarrier(select),
    ...windows.map(({ partitionBy: keys, span }) => ({
      keys,
      span,
      says: keys.length > 0 ? "a window is partitioned by other columns" : "a window has no PARTITION BY",
    })),
    ...(distinct?.on[0]
      ? [{ keys: distinct.on, says: "DISTINCT ON has other columns", span: distinct.on[0].span }]
      : []),
    ...(cut ? [{ keys: [], says: "LIMIT or OFFSET chooses among all rows", span: cut.span }] : []),
  ];
}

/** Whether all the rows that the barrier brings together agree on it. */
export function crosses(expr: Expr, barrier: Barrier): boolean {
  if (barrier.blanked?.some((key) => sameKey(key, expr))) return false;
  if (barrier.keys.some((key) => sameKey(withoutIdleCast(key), expr))) return true;
  return expr.kind !== "column" && childrenOf(expr).every((child) => crosses(child, barrier));
}

/** What gives this output column from one row of FROM, if the query can be split by it. */
export function keyAt(select: Select, barriers: readonly Barrier[], position: number, rules: Rules): Expr | undefined {
  const item = select.items[position];
  const expr = item && withoutIdleCast(item.expr);
  return expr && isKey(expr, rules) && barriers.every((barrier) => crosses(expr, barrier)) ? expr : undefined;
}

/**
 * Whether the column's value comes from stored rows by keys alone. Any other, such as a sum of floats or a column of
 * the row that wins a tie, may come out differently when it is computed again, so rows cannot be found by it.
 */
export function isRooted(query: Query, position: number, rules: Rules): boolean {
  if (query.kind === "set")
    return query.branches.every((branch) => isRooted(branch, position, rules) && fitsSet(query, branch, position));
  if (query.kind !== "select") return false;
  const key = keyAt(query, barriersOf(query), position, rules);
  const items = itemsOf(query.from);
  const ownerOf = (column: Column): FromItem | undefined => items.find(({ columns }) => columns.includes(column));
  return key !== undefined && columnsIn(key).every((column) => isRootedIn(ownerOf(column), column, rules));
}

export const isRootedIn = (item: FromItem | undefined, column: Column, rules: Rules): boolean =>
  item?.kind === "derived" ? isRooted(item.query, item.columns.indexOf(column), rules) : item?.kind !== "cte";

/** A set operation may compare a column under the collation of another branch. */
export function fitsSet(set: Query & { readonly kind: "set" }, branch: Query, position: number): boolean {
  const typeOf = (query: Query): SqlType | undefined =>
    query.kind === "select" ? query.items[position]?.expr.type : query.columns[position]?.type;
  const own = typeOf(branch);
  return own !== undefined && [set, ...set.branches].every((other) => comparesAlike(own, typeOf(other) ?? own));
}
