/** What is known of the rows that a change can touch, and how conditions add to that. */
import { cast, ref } from "../ir/build.js";
import type { Expr, FromItem } from "../ir/nodes.js";
import { childrenOf, mapChildren } from "../ir/walk.js";
import { isInteger, isTimestamp } from "../types.js";
import type { Comparison, Op } from "./joins.js";
import { comparisonsIn, isEquality, isOfKeys, liesWithin, SAME } from "./joins.js";
import { columnsIn, isKey, isRootedIn, type Rules, sameKey } from "./keys.js";

/** Computed from a changed row of the input, and from the rows that it joins in `lookups`. */
export interface Value {
  readonly expr: Expr;
  /** Each after those that it needs. */
  readonly lookups: readonly Lookup[];
}

/** A table of the query, as it is now, that leads from a changed row to a key which that row lacks. */
export interface Lookup {
  readonly item: FromItem;
  /** `left` is of the item's row, and `right` of the changed row and earlier lookups. */
  readonly on: readonly Comparison[];
}

/** In each row that the change adds or removes, `expr op value` holds for one changed row, the same for all bindings. */
export interface Binding {
  readonly expr: Expr;
  readonly op: Exclude<Op, "=">;
  readonly value: Value;
}

export const lookupsOf = (values: readonly Value[]): Lookup[] => [...new Set(values.flatMap(({ lookups }) => lookups))];

/** What a key equals in those rows, if that is known. */
export function knownValue(key: Expr, bindings: readonly Binding[]): Value | undefined {
  const used: Value[] = [];
  function replaced(expr: Expr): Expr | undefined {
    const value = bindings.find((binding) => binding.op === SAME && sameKey(binding.expr, expr))?.value;
    if (value) used.push(value);
    if (value || expr.kind === "column") return value?.expr;
    const children = childrenOf(expr).map(replaced);
    return children.includes(undefined) ? undefined : mapChildren(expr, (child) => children.shift() ?? child);
  }
  const expr = replaced(key);
  return expr && used.length > 0 ? { expr, lookups: lookupsOf(used) } : undefined;
}

/** No two values become one, so the operand can be had back. */
const isWidening = ({ type: from }: Expr, { type: to }: Expr): boolean =>
  (isInteger(from) && (isInteger(to) || (to.kind === "DECIMAL" && to.scale === 0))) ||
  (from.kind === "DATE" && isTimestamp(to));

export function bound(expr: Expr, op: Op, value: Value): Binding[] {
  const own: Binding = { expr, op: op === "=" ? SAME : op, value };
  if (expr.kind !== "cast" || expr.mode === "try" || !isEquality(op) || !isWidening(expr.operand, expr)) return [own];
  return [own, ...bound(expr.operand, op, { ...value, expr: cast(value.expr, expr.operand.type, "try") })];
}

function acrossEqualities(bindings: readonly Binding[], equalities: readonly Comparison[]): readonly Binding[] {
  for (const { left, right } of equalities) {
    const value = knownValue(right, bindings);
    if (value && !knownValue(left, bindings))
      return acrossEqualities([...bindings, ...bound(left, "=", value)], equalities);
  }
  return bindings;
}

/** The item's columns, by a join from what is known. Empty if no equality leads there. */
function lookUp(item: FromItem, bindings: readonly Binding[], all: readonly Comparison[], rules: Rules): Binding[] {
  const compared = all.flatMap((comparison) => {
    const value = liesWithin(comparison.right, item) ? undefined : knownValue(comparison.right, bindings);
    return value ? { ...comparison, value } : [];
  });
  // A subquery may have bound a column of the item, with no comparison here.
  const given = bindings.flatMap(({ expr: left, op, value }) =>
    compared.some((each) => sameKey(each.left, left)) || value.lookups.some((each) => each.item === item)
      ? []
      : { left, op, value },
  );
  const leading = [...compared, ...given].filter(
    ({ left }) => liesWithin(left, item) && columnsIn(left).every((column) => isRootedIn(item, column, rules)),
  );
  if (!leading.some(({ op }) => isEquality(op))) return [];
  const on = leading.map(({ left, op, value }) => ({ left, op, right: value.expr }));
  const lookups = [...lookupsOf(leading.map(({ value }) => value)), { item, on }];
  return item.columns
    .filter((column) => isKey(ref(column), rules) && isRootedIn(item, column, rules))
    .map((column) => ({ expr: ref(column), op: SAME, value: { expr: ref(column), lookups } }));
}

/** All that follows in rows that meet the conditions, and hold a real row of each of the `items`. */
export function following(
  known: readonly Binding[],
  conditions: readonly Expr[],
  items: readonly FromItem[],
  rules: Rules,
): readonly Binding[] {
  const comparisons = comparisonsIn(conditions).filter((each) => isOfKeys(each, rules));
  const equalities = comparisons.filter(({ op }) => isEquality(op));
  const bounds = (bindings: readonly Binding[]): Binding[] =>
    comparisons.flatMap(({ left, op, right }) => {
      const value = isEquality(op) ? undefined : knownValue(right, bindings);
      return value ? bound(left, op, value) : [];
    });

  let bindings = acrossEqualities(known, equalities);
  const ranges = bounds(bindings);
  // Nearer tables first, so that each column is reached by few lookups.
  for (let left = items; ; ) {
    const found = left.map((item) => lookUp(item, bindings, comparisons, rules));
    if (found.flat().length === 0) return [...bindings, ...ranges];
    bindings = acrossEqualities([...bindings, ...found.flat()], equalities);
    left = left.filter((_, at) => found[at]?.length === 0);
  }
}
