/** SQL promises no order of rows, but DuckDB keeps that of an ORDER BY, and queries rely on it. An increment would not. */

import type { Span } from "../diagnostic.js";
import type { Aggregate, Ordering, Query, WindowCall } from "../ir/nodes.js";
import { nodesOf, queryOf } from "../ir/walk.js";

/** Their values depend on the order in which rows arrive, unless the call states one. */
const takeRowsInOrder = new Set(
  "first last arbitrary any_value list array_agg string_agg group_concat listagg json_group_array json_group_object".split(
    " ",
  ),
);

const followsArrival = (call: Aggregate | WindowCall): boolean =>
  call.orderBy.length === 0 &&
  (call.kind === "aggregate"
    ? takeRowsInOrder.has(call.name)
    : call.windowOrder.length === 0 && !["count", "sum", "min", "max", "avg"].includes(call.name));

/** The order that its rows come in: its own, or that of the one subquery whose rows it passes on. DISTINCT ON sorts only to choose. */
export function sortOf(query: Query | undefined): Ordering | undefined {
  if (query?.kind !== "select" || query.distinct?.on.length) return undefined;
  return query.orderBy?.[0] ?? (query.group || query.distinct ? undefined : sortOf(queryOf(query.from)));
}

/** Where it takes rows in the order in which they arrive. */
export function relianceOnOrder(query: Query): Span | undefined {
  const { exprs, queries } = nodesOf(query);
  const call = exprs.find((expr) => (expr.kind === "aggregate" || expr.kind === "window") && followsArrival(expr));
  const choice = queries.find(
    (each) =>
      each.kind === "select" && !each.orderBy?.length && (each.distinct?.on.length || each.limit || each.offset),
  );
  return (call ?? choice)?.span;
}
