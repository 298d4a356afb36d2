/**
 * Spark compiles a select list into one Java method, and the JVM compiles no method of over 8000 bytes. A few casts from
 * text reach that, and the query then takes twice as long. But an expression that occurs twice is worked out once, in a
 * method of its own. So in a long list, each large item is written as the greatest of itself and itself.
 */
import { heldType } from "../../core/held-types.js";
import type { Expr, Query } from "../../core/ir/nodes.js";
import { subexpressions } from "../../core/ir/walk.js";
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

/** For a lowered query. */
export function outlineItems(query: Query): Query {
  if (query.kind !== "select" || !isRowwise(query)) return query;
  const parts = query.items.flatMap(({ expr }) => (expr.kind === "column" ? [] : subexpressions(expr)));
  // Spark makes no such method for a list with a lambda.
  if (parts.length < LONG_LIST || parts.some(({ kind }) => kind === "lambda")) return query;
  const outlined = (expr: Expr): Expr => (gainsByIt(expr) ? alike("greatest", expr, expr) : expr);
  return { ...query, items: query.items.map((item) => ({ ...item, expr: outlined(item.expr) })) };
}
