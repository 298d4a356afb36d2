/** SQL leaves the order of a distinct list open. Key grain settles it, so that no order of runs shows in the table. */
import { call } from "../ir/build.js";
import type { Aggregate, Expr, Query } from "../ir/nodes.js";
import { rewriteQuery, subexpressions } from "../ir/walk.js";

const lists = new Set(["list", "array_agg"]);
const collectors = new Set([...lists, "string_agg", "group_concat", "listagg"]);

function byItsValues(aggregate: Aggregate): Aggregate {
  const orderBy = aggregate.args.slice(0, 1).map((expr) => ({ expr, descending: false, nullsFirst: false }));
  return { ...aggregate, distinct: true, orderBy };
}

/** Inside `list_distinct`, a list's repeats and order do not matter. */
function asSet(expr: Expr): Expr {
  if (expr.kind === "aggregate" && lists.has(expr.name)) return byItsValues(expr);
  return expr.kind === "call" && expr.name === "flatten" ? { ...expr, args: expr.args.map(asSet) } : expr;
}

function settle(expr: Expr): Expr {
  if (expr.kind === "aggregate" && expr.distinct && collectors.has(expr.name) && expr.orderBy.length === 0) {
    return byItsValues(expr);
  }
  if (expr.kind !== "call" || (expr.name !== "list_distinct" && expr.name !== "array_distinct")) return expr;
  const gathers = subexpressions(expr).some(({ kind }) => kind === "aggregate");
  return gathers ? call("list_sort", [{ ...expr, args: expr.args.map(asSet) }], expr.type) : expr;
}

export const withSortedSets = (query: Query): Query => rewriteQuery(query, { expr: settle });
