/** Spark has no `op ANY`, and outside a WHERE its IN gives false where SQL gives NULL. Both become EXISTS. */

import { present } from "../../../core/diagnostic.js";
import { heldType } from "../../../core/held-types.js";
import {
  and,
  boolean,
  cast,
  compare,
  conjuncts,
  derived,
  ifElse,
  isNull,
  nullOf,
  or,
  outputsOf,
  selectAll,
} from "../../../core/ir/build.js";
import type { AnySubquery, Expr, From, Query, Select } from "../../../core/ir/nodes.js";
import { freeColumns, mapChildren, mapClauses } from "../../../core/ir/walk.js";
import { isNested, sameType, types } from "../../../core/types.js";
import { holds, isRowwise, isSubquery } from "./inspect.js";
import { isExplode } from "./unnest.js";

const exprsOf = (select: Select): Expr[] => select.items.map(({ expr }) => expr);

/** Whether the query has a row whose values meet the condition. */
export function existsWhere(query: Query, condition: (values: readonly Expr[]) => readonly Expr[]): Expr {
  const isOpen =
    query.kind === "select" &&
    isRowwise(query) &&
    !holds(exprsOf(query), (expr) => isExplode(expr) || isSubquery(expr));
  const { from, where, span, ...rows } = isOpen ? query : selectAll(derived(query, "_candidates"));
  const conditions = [...conjuncts(where), ...condition(rows.items.map(({ expr }) => expr))];
  const items = [{ name: "_found", expr: boolean(true) }];
  const found: Select = {
    kind: "select",
    items,
    from,
    where: conditions.length > 0 ? and(conditions) : undefined,
    span,
  };
  return { kind: "exists", query: found, type: types.BOOLEAN, span };
}

/** `(a, b) IN (SELECT x, y ...)` compares column by column. */
function operandsOf({ operand, query }: AnySubquery): readonly Expr[] {
  const row = operand.kind === "cast" ? operand.operand : operand;
  return outputsOf(query).length > 1 && row.kind === "call" ? row.args : [operand];
}

function matches(any: AnySubquery, values: readonly Expr[]): Expr {
  const pairs = operandsOf(any).map((operand, index) => {
    const value = present(values[index]);
    return compare(any.op, cast(operand, value.type, "implicit"), value);
  });
  return any.op === "<>" ? or(pairs) : and(pairs);
}

const isScalar = (any: AnySubquery): boolean => !isNested(heldType(any.operand.type));

const found = (any: AnySubquery): Expr => existsWhere(any.query, (values) => [matches(any, values)]);

/** Some comparison is NULL. Asking for the NULLs themselves spares Spark a comparison of every pair. */
function undecided(any: AnySubquery): Expr {
  if (!isScalar(any)) return existsWhere(any.query, (values) => [isNull(matches(any, values))]);
  return or([
    existsWhere(any.query, (values) => values.map(isNull)),
    and([isNull(any.operand), existsWhere(any.query, () => [])]),
  ]);
}

const threeValued = (any: AnySubquery): Expr =>
  any.op.startsWith("IS ")
    ? found(any)
    : ifElse(found(any), boolean(true), ifElse(undecided(any), nullOf(types.BOOLEAN), boolean(false)));

const isPlainIn = (any: AnySubquery): boolean =>
  any.op === "=" &&
  isScalar(any) &&
  sameType(any.operand.type, present(outputsOf(any.query)[0]).type) &&
  freeColumns(any.query).size === 0 &&
  !holds([any.operand], isSubquery);

export function lowerAny(select: Select): Select {
  const done = new Map<Expr, Expr>();
  const value = (expr: Expr): Expr => {
    const inner = done.get(expr) ?? mapChildren(expr, value);
    done.set(expr, inner.kind === "any" ? threeValued(inner) : inner);
    return present(done.get(expr));
  };
  // Here NULL and false have the same effect.
  const condition = (expr: Expr, keepsIn: boolean): Expr => {
    if (expr.kind === "and" || expr.kind === "or") return mapChildren(expr, (operand) => condition(operand, keepsIn));
    if (expr.kind !== "any") return value(expr);
    return keepsIn && isPlainIn(expr) ? expr : found({ ...expr, operand: value(expr.operand) });
  };
  const joins = (from: From): From =>
    from.kind === "join"
      ? { ...from, left: joins(from.left), right: joins(from.right), on: from.on && condition(from.on, false) }
      : from;
  const { from, where } = select;
  return {
    ...mapClauses({ ...select, where: undefined }, value),
    from: from && joins(from),
    where: where && condition(where, true),
  };
}
