/**
 * Spark compiles a select list into one Java method, and the JVM compiles no method of over 8000 bytes. A few casts from
 * text reach that, and the query then takes twice as long. But an expression that occurs twice is worked out once, in a
 * method of its own. So in a long list, each large item is written as the greatest of itself and itself.
 */
import { lineageOf } from "../../core/algebra/lineage.js";
import { heldType } from "../../core/held-types.js";
import type { Expr, Item, Query, Select } from "../../core/ir/nodes.js";
import { nodesOf, rewriteQuery, subexpressions } from "../../core/ir/walk.js";
import { isNested } from "../../core/types.js";
import { alike } from "./native.js";
import { isRandom, isRowwise, isSubquery } from "./rewrites/inspect.js";
import { isExplode } from "./rewrites/unnest.js";
import { sparkHolds } from "./types.js";

/** In nodes, each of which takes about 30 bytes. The operators above the list need room in the method too. */
const LONG_LIST = 200;
const LARGE_ITEM = 20;

function gainsByIt(expr: Expr): boolean {
  const parts = subexpressions(expr);
  const isPlain = !parts.some((part) => isRandom(part) || isSubquery(part) || isExplode(part));
  return isPlain && parts.length >= LARGE_ITEM && sparkHolds(expr.type) && !isNested(heldType(expr.type));
}

function hasLongList(query: Query): query is Select {
  if (query.kind !== "select" || !isRowwise(query)) return false;
  const parts = query.items.flatMap(({ expr }) => (expr.kind === "column" ? [] : subexpressions(expr)));
  // Spark makes no such method for a list with a lambda.
  return parts.length >= LONG_LIST && parts.every(({ kind }) => kind !== "lambda");
}

/** The conditions of a query, and all that they are computed from. */
function testedIn(query: Query): Set<Expr> {
  const { nodes, originsOf } = lineageOf(query);
  const conditions = [
    ...nodes.queries.flatMap((each) => (each.kind === "select" ? [each.where, each.having] : [])),
    ...nodes.froms.map((from) => (from.kind === "join" ? from.on : undefined)),
  ];
  return new Set(originsOf(conditions.filter((condition) => condition !== undefined)));
}

/**
 * Of a lowered query. An item that a condition reads stays as it is. Spark copies it into the filters beneath, where
 * what occurs twice may be worked out first, also for the rows that those exclude.
 */
export function outlined(query: Query): Query {
  if (!nodesOf(query).queries.some(hasLongList)) return query;
  const tested = testedIn(query);
  const written = (item: Item): Item =>
    gainsByIt(item.expr) && !tested.has(item.expr) ? { ...item, expr: alike("greatest", item.expr, item.expr) } : item;
  return rewriteQuery(query, {
    query: (each) => (hasLongList(each) ? { ...each, items: each.items.map(written) } : each),
  });
}
