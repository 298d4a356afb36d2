/** Spark's `explode` stands alone in a select list, and two of them would cross where two `unnest` calls zip. */

import { present } from "../../../core/diagnostic.js";
import { listOf, structOf } from "../../../core/held-types.js";
import { call, cast, text } from "../../../core/ir/build.js";
import type { Call, Expr, Select } from "../../../core/ir/nodes.js";
import { childrenOf, mapClauses } from "../../../core/ir/walk.js";
import { boundBy, holds, isCall, isUnnest, lateClauses, signature } from "./inspect.js";
import { computeFirst, Layer } from "./layer.js";
import { replacer } from "./replace.js";

export const isExplode = (expr: Expr): boolean => isCall(expr, "spark:explode");

const outermost = (expr: Expr): Call[] =>
  expr.kind === "call" && isUnnest(expr) ? [expr] : childrenOf(expr).flatMap(outermost);
const listIn = (unnest: Call): Expr => cast(present(unnest.args[0]), listOf(unnest.type));

/** The element that each call gives. Shorter lists are padded with NULL. */
function elements(calls: readonly Call[], layer: Layer): Expr[] {
  const [first] = calls;
  if (first && calls.length === 1)
    return [layer.expose(call("spark:explode", [listIn(first)], first.type), "_element")];
  // Spark names the fields by position.
  const tuple = structOf(calls.map(({ type }, index) => ({ name: String(index), type })));
  const lists = calls
    .map(listIn)
    .map((list) => call("spark:coalesce", [list, call("spark:array", [], list.type)], list.type));
  const zipped = layer.expose(
    call("spark:explode", [call("spark:arrays_zip", lists, listOf(tuple))], tuple),
    "_elements",
  );
  return calls.map(({ type }, index) => call("struct_extract", [zipped, text(String(index))], type));
}

export function lowerUnnest(select: Select): Select {
  const calls = new Map(
    lateClauses(select)
      .flatMap(outermost)
      .map((each) => [signature(each), each]),
  );
  if (calls.size === 0) return select;
  const lists = [...calls.values()].flatMap(({ args }) => args);
  if (holds(lists, isUnnest)) {
    const { from, ...outer } = computeFirst(select, "_lists", (expr) =>
      lists.some((list) => signature(list) === signature(expr)),
    );
    const inner =
      from?.kind === "derived" && from.query.kind === "select" ? { ...from, query: lowerUnnest(from.query) } : from;
    return lowerUnnest({ ...outer, from: inner });
  }
  const { from, where, span } = select;
  const layer = new Layer("_unnested");
  const found = elements([...calls.values()], layer);
  const local = boundBy(from);
  const raise = replacer({
    expr(expr, inSubquery) {
      if (expr.kind === "column") return local.has(expr.column) ? layer.expose(expr) : expr;
      return isUnnest(expr) && !inSubquery ? found[[...calls.keys()].indexOf(signature(expr))] : undefined;
    },
  }).expr;
  const outer = mapClauses({ ...select, where: undefined }, raise);
  return { ...outer, from: layer.over({ from, where, span }) };
}
