/** The casts that the binder adds without being asked. */
import type { Span } from "../diagnostic.js";
import { cast, derived, outputsOf, selectAll } from "../ir/build.js";
import type { Expr, Item, Query, Select } from "../ir/nodes.js";
import { type SqlType, sameType, types } from "../types.js";
import type { Meeting } from "./oracle.js";
import type { Scope } from "./scope.js";

export const coerce = (expr: Expr, type: SqlType): Expr => cast(expr, type, "implicit");
export const asCondition = (expr: Expr): Expr => coerce(expr, types.BOOLEAN);

export async function commonType(
  operands: readonly Expr[],
  meeting: Meeting,
  span: Span,
  scope: Scope,
): Promise<SqlType> {
  const known = operands.filter(({ type }) => type.kind !== "NULL");
  const type = known[0]?.type ?? types.NULL;
  return known.every((each) => sameType(each.type, type))
    ? type
    : scope.resolver.oracle.commonType(operands, meeting, span);
}

/** The operands, each cast to the type that they have in common. */
export async function unify<const T extends readonly Expr[]>(
  operands: T,
  meeting: Meeting,
  span: Span,
  scope: Scope,
): Promise<{ [K in keyof T]: Expr }> {
  const type = await commonType(operands, meeting, span, scope);
  return operands.map((operand) => coerce(operand, type)) as { [K in keyof T]: Expr };
}

/** A SELECT whose items can be changed without changing which rows it gives. */
function openSelect(query: Query): Select {
  const isPlain = query.kind === "select" && !query.group && !query.distinct && !query.orderBy;
  return isPlain ? query : selectAll(derived(query, "t"));
}

export function withItems(query: Query, change: (items: readonly Item[]) => Item[]): Select {
  const select = openSelect(query);
  return { ...select, items: change(select.items) };
}

/** The query with its columns cast to these types, by position. */
export function retype(query: Query, wanted: readonly SqlType[]): Query {
  if (outputsOf(query).every(({ type }, at) => sameType(type, wanted[at] ?? type))) return query;
  return withItems(query, (items) =>
    items.map(({ name, expr }, at) => ({ name, expr: coerce(expr, wanted[at] ?? expr.type) })),
  );
}
