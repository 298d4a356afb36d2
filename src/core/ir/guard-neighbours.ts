/** A RANGE frame on LAG or LEAD holds: a neighbour outside it is absent. No engine does that by itself. */
import { isFloat, isInteger, isTemporal, type SqlType, sameType, scaleOf, types } from "../types.js";
import { and, call, cast, compare, ifElse, isNull, nullOf } from "./build.js";
import type { Expr, FrameEdge, Ordering, WindowCall } from "./nodes.js";

/** The type in which `key ± offset` is exact. */
function shiftedType(key: SqlType, offset: SqlType): SqlType {
  if (isTemporal(key)) return key.kind === "DATE" && offset.kind === "INTERVAL" ? types.TIMESTAMP : key;
  if (isFloat(key) || isFloat(offset)) return types.DOUBLE;
  if (isInteger(key) && isInteger(offset)) return types.HUGEINT;
  if (key.kind !== "DECIMAL" && offset.kind !== "DECIMAL") return key;
  return { kind: "DECIMAL", precision: 38, scale: Math.max(scaleOf(key), scaleOf(offset)) };
}

function boundAt(edge: FrameEdge, { expr, descending }: Ordering): Expr {
  if (!("offset" in edge)) return expr;
  const { offset } = edge;
  const step = isTemporal(expr.type) && offset.type.kind === "VARCHAR" ? cast(offset, types.INTERVAL) : offset;
  const type = shiftedType(expr.type, step.type);
  const operator = (edge.kind === "preceding") === descending ? "+" : "-";
  return call(operator, [cast(expr, type), isTemporal(type) ? step : cast(step, type)], type);
}

/** Whether the neighbour's key is on the inner side of an edge. NULL keys are peers, at one end of the order. */
function inside(neighbour: Expr, order: Ordering, edge: FrameEdge, side: "start" | "end"): Expr {
  const bound = boundAt(edge, order);
  const isStart = side === "start";
  const placed = compare(isStart === order.descending ? "<=" : ">=", cast(neighbour, bound.type), bound);
  return call("coalesce", [placed, isNull(isStart === order.nullsFirst ? order.expr : neighbour)], types.BOOLEAN);
}

/** The edges that a neighbour can lie beyond. */
function edgesToGuard({ name, args, frame }: WindowCall): (readonly [FrameEdge, "start" | "end"])[] {
  if (frame?.unit !== "range" || (frame.start.kind === "unbounded" && frame.end.kind === "current")) return [];
  const distance = args[1];
  const plain = !distance || (distance.kind === "literal" && Number(distance.value) >= 0);
  const startIsBehind = plain && name === "lead" && frame.start.kind !== "following";
  const endIsAhead = plain && name === "lag" && frame.end.kind !== "preceding";
  return [
    ...(frame.start.kind === "unbounded" || startIsBehind ? [] : [[frame.start, "start"] as const]),
    ...(frame.end.kind === "unbounded" || endIsAhead ? [] : [[frame.end, "end"] as const]),
  ];
}

export function guardNeighbours(node: Expr): Expr {
  if (node.kind !== "window" || !node.frame || (node.name !== "lag" && node.name !== "lead")) return node;
  // With an ORDER BY among its arguments, DuckDB honours the frame.
  if (node.orderBy.length > 0) return node;
  const unframed: WindowCall = { ...node, frame: undefined };
  const [order, ...otherOrders] = node.windowOrder;
  const [value, distance, fallback] = node.args;
  const edges = edgesToGuard(node);
  if (!order || !value || otherOrders.length > 0 || edges.length === 0) return unframed;

  const key = node.ignoreNulls ? ifElse(isNull(value), nullOf(order.expr.type), order.expr) : order.expr;
  const neighbour: WindowCall = { ...unframed, args: distance ? [key, distance] : [key], type: key.type };
  const guard = and(edges.map(([edge, side]) => inside(neighbour, order, edge, side)));
  const absent = fallback && !sameType(fallback.type, types.NULL) ? cast(fallback, node.type) : nullOf(node.type);
  return ifElse(guard, unframed, absent);
}
