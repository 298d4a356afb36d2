/** A key-grain query as three parts: the rows that are grouped, their aggregates, and what is done with those afterwards. */
import { ref } from "../ir/build.js";
import type { Aggregate, Column, Expr, FromItem, Query, Select } from "../ir/nodes.js";
import { childrenOf, clausesOf, mapChildren, mapClauses, queryOf, subexpressions } from "../ir/walk.js";
import { sameExpr } from "../resolve/grouping.js";

export interface KeyShape {
  readonly grouping: Select;
  readonly keys: readonly Expr[];
  /** Each once. */
  readonly aggregates: readonly Aggregate[];
  /** The selects around the grouping, outermost first. */
  readonly outer: readonly Select[];
}

const afterGrouping = (select: Select): Select => ({ ...select, where: undefined, group: undefined });

const aggregatesIn = (expr: Expr): Aggregate[] =>
  expr.kind === "aggregate" ? [expr] : childrenOf(expr).flatMap(aggregatesIn);

/** Undefined unless the query is a GROUP BY, or selects from nothing but one. */
export function keyShapeOf(query: Query, outer: readonly Select[] = []): KeyShape | undefined {
  if (query.kind !== "select") return undefined;
  const { from, group } = query;
  if (!group) {
    const inner = queryOf(from);
    return inner && keyShapeOf(inner, [...outer, query]);
  }
  if (group.sets || group.keys.length === 0) return undefined;
  const all = clausesOf(afterGrouping(query)).flatMap(aggregatesIn);
  const aggregates = all.filter((aggregate, at) => all.findIndex((other) => sameExpr(other, aggregate)) === at);
  return { grouping: query, keys: group.keys, aggregates, outer };
}

/** Every expression that is computed from the keys and aggregates, and none inside them. */
export function outerExpressions({ grouping, keys, outer }: KeyShape): Expr[] {
  const above = (expr: Expr): Expr[] =>
    expr.kind === "aggregate" || keys.some((key) => sameExpr(key, expr))
      ? []
      : [expr, ...childrenOf(expr).flatMap(above)];
  return [...clausesOf(afterGrouping(grouping)).flatMap(above), ...outer.flatMap(clausesOf).flatMap(subexpressions)];
}

/** The query's result, given rows that hold its keys and then its aggregates' values. */
export function finished(shape: KeyShape, values: FromItem): Query {
  const parts = [...shape.keys, ...shape.aggregates];
  const replace = (expr: Expr): Expr => {
    const column = values.columns[parts.findIndex((part) => sameExpr(part, expr))];
    return column ? ref(column, expr.span) : mapChildren(expr, replace);
  };
  const { having, ...rest } = mapClauses(afterGrouping(shape.grouping), replace);
  const grouped: Select = { ...rest, from: values, where: having };
  return shape.outer.reduceRight((inner, select): Select => {
    const { alias = "grouped", columns = [] } = select.from?.kind === "join" ? {} : (select.from ?? {});
    return { ...select, from: { kind: "derived", query: inner, alias, columns, span: select.span } };
  }, grouped);
}

/** The output position of each key, or -1 for one that the result leaves out. */
export function keyPositions({ grouping, keys, outer }: KeyShape): number[] {
  return outer.reduceRight(
    (positions, { items, from }) => {
      const columns: readonly Column[] = from && from.kind !== "join" ? from.columns : [];
      return positions.map((position) =>
        items.findIndex(({ expr }) => expr.kind === "column" && expr.column === columns[position]),
      );
    },
    keys.map((key) => grouping.items.findIndex(({ expr }) => sameExpr(expr, key))),
  );
}

/** Each result row shows its keys and depends on no other key's, so rows can be replaced key by key. */
export const isRowwise = (shape: KeyShape): boolean =>
  !keyPositions(shape).includes(-1) &&
  [shape.grouping, ...shape.outer].every(({ distinct, limit, offset }) => !distinct && !limit && !offset) &&
  !outerExpressions(shape).some(({ kind }) => kind === "window");
