/** A window's keys and frame, in the forms that Spark takes. */
import { decimal } from "../../../core/held-types.js";
import { DAY_MICROS } from "../../../core/interval.js";
import { literal } from "../../../core/ir/build.js";
import type { Expr, Frame, FrameEdge, Ordering, WindowCall } from "../../../core/ir/nodes.js";
import { isFloat, isInteger, isNumeric, isTemporal, type SqlType, scaleOf, types } from "../../../core/types.js";
import { convert } from "../casts/convert.js";
import { as, big, keyword, lift, textValue } from "../native.js";
import { constantNumber, refuse } from "../rule.js";
import { bitsOf } from "../types.js";
import { constantParts } from "../values/intervals.js";
import { equalityKey, sortKey } from "../values/keys.js";
import { asTimestamp, microsOf, microsOfTime } from "../values/times.js";

export type Over = Pick<WindowCall, "partitionBy" | "windowOrder" | "frame">;

const offsetsOf = ({ start, end }: Frame): Expr[] =>
  [start, end].flatMap((edge) => ("offset" in edge ? [edge.offset] : []));

function mapOffsets(frame: Frame, map: (offset: Expr) => Expr): Frame {
  const edge = (each: FrameEdge): FrameEdge => ("offset" in each ? { ...each, offset: map(each.offset) } : each);
  return { ...frame, start: edge(frame.start), end: edge(frame.end) };
}

const OFFSET = "a frame's offset";

/** Spark counts rows in 32 bits. */
const rowCount = (offset: Expr): Expr => {
  const count = constantNumber(offset, OFFSET);
  return count < 0 ? refuse("a negative frame offset") : lift(Math.min(Math.round(count), 2 ** 30));
};

function timeRange(key: Expr, frame: Frame): readonly [Expr, Frame] {
  const lengthOf = (offset: Expr): { months: number; micros: number } => {
    if (isInteger(offset.type)) return { months: 0, micros: constantNumber(offset, OFFSET) * DAY_MICROS };
    const { months, days, micros } =
      constantParts(convert(offset, types.INTERVAL)) ?? refuse(`${OFFSET} that is not a constant`);
    return { months, micros: days * DAY_MICROS + micros };
  };
  const lengths = offsetsOf(frame).map(lengthOf);
  if (lengths.every(({ months }) => months === 0)) {
    const micros =
      key.type.kind === "TIME" ? microsOfTime(key) : key.type.kind === "INTERVAL" ? sortKey(key) : microsOf(key);
    return [micros, mapOffsets(frame, (offset) => big(lengthOf(offset).micros))];
  }
  if (!isTemporal(key.type) || lengths.some(({ micros }) => micros !== 0))
    refuse("a frame that mixes months with shorter units");
  return [asTimestamp(key), mapOffsets(frame, (offset) => keyword(`INTERVAL '${lengthOf(offset).months}' MONTH`))];
}

/** Spark adds the offset in the key's own type. */
function numberRange(key: Expr, frame: Frame): readonly [Expr, Frame] {
  const given = [key, ...offsetsOf(frame)].map(({ type }) => type);
  const isSmall = (type: SqlType): boolean => isInteger(type) && bitsOf(type) < 64;
  const type = given.some(isFloat)
    ? types.DOUBLE
    : given.every(isSmall)
      ? types.BIGINT
      : decimal(38, Math.max(...given.map(scaleOf)));
  return [
    as(key, type),
    mapOffsets(frame, (offset) => literal(textValue(offset) ?? refuse(`${OFFSET} that is not a constant`), type)),
  ];
}

/** Numbers the peer groups, so that a frame of groups is a range of those numbers. */
const groupNumber = (call: WindowCall, over: Over): Expr => ({
  ...call,
  ...over,
  name: "dense_rank",
  type: types.INTEGER,
  args: [],
  orderBy: [],
  distinct: false,
  ignoreNulls: false,
  filter: undefined,
});

export function unframed({ partitionBy, windowOrder }: WindowCall): Over {
  const keys = windowOrder.map((ordering) => ({ ...ordering, expr: sortKey(ordering.expr) }));
  // Spark wants an order for every ranking and frame. Under a constant, all rows are peers.
  const constant: Ordering = { expr: lift(0), descending: false, nullsFirst: false };
  return {
    partitionBy: partitionBy.map(equalityKey),
    windowOrder: keys.length > 0 ? keys : [constant],
    frame: undefined,
  };
}

/** Without any EXCLUDE. */
export function framed(call: WindowCall): Over {
  const over = unframed(call);
  if (!call.frame) return call.windowOrder.length > 0 ? over : { ...over, windowOrder: [] };
  const frame: Frame = { ...call.frame, exclude: undefined };
  if (frame.unit === "rows") return { ...over, frame: mapOffsets(frame, rowCount) };
  const range: Frame = { ...frame, unit: "range" };
  const [ordering] = call.windowOrder;
  if (offsetsOf(frame).length === 0) return { ...over, frame: range };
  if (frame.unit === "groups" || !ordering) {
    return {
      ...over,
      windowOrder: [{ expr: groupNumber(call, over), descending: false, nullsFirst: false }],
      frame: mapOffsets(range, rowCount),
    };
  }
  const [expr, converted] = (isNumeric(ordering.expr.type) ? numberRange : timeRange)(ordering.expr, frame);
  return { ...over, windowOrder: [{ ...ordering, expr }], frame: converted };
}

/** Where an edge lies from the current row. NaN when that is a number of months. */
export function edgePosition(edge: FrameEdge, unbounded: number): number {
  if (!("offset" in edge)) return edge.kind === "current" ? 0 : unbounded;
  return Number(textValue(edge.offset)) * (edge.kind === "preceding" ? -1 : 1);
}

export function rowsBetween(start: number, end: number): Frame {
  const edge = (position: number): FrameEdge =>
    Number.isFinite(position)
      ? { kind: position < 0 ? "preceding" : "following", offset: lift(Math.abs(position)) }
      : { kind: "unbounded" };
  return { unit: "rows", start: edge(start), end: edge(end) };
}
