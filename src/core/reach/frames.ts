/** Which rows a window function can see, in terms of the time that orders them. */
import { formatInterval, scaleInterval } from "../interval.js";
import type { Expr, Frame, FrameEdge, WindowCall } from "../ir/nodes.js";
import { isTemporal } from "../types.js";
import { intervalConstant, numberConstant, textConstant } from "./constants.js";
import { anyDistance, between, type Distance, either, shiftBy, stepsApart, sum, zeroDistance } from "./distance.js";
import { clauseAt, type Proof } from "./formula.js";
import { linearOf, wholeBelow } from "./linear.js";

/** The rows that a function sees lie in `band` around the current row, unless either's `time` is NULL. */
export interface Sight {
  readonly time: Expr;
  readonly band: Proof;
}

const unbounded: FrameEdge = { kind: "unbounded" };
const current: FrameEdge = { kind: "current" };
const upToCurrent: Frame = { unit: "range", start: unbounded, end: current };
const wholePartition: Frame = { unit: "range", start: unbounded, end: unbounded };

const ranks = new Set(["row_number", "rank", "dense_rank", "rank_dense"]);
const seeEverything = new Set(["percent_rank", "cume_dist", "ntile", "fill"]);
export const isNeighbour = ({ name }: WindowCall): boolean => name === "lag" || name === "lead";

/** Whether a frame on this function limits what it sees. */
export const honoursFrame = ({ name }: WindowCall): boolean => !ranks.has(name) && !seeEverything.has(name);

/** The frame that holds every row on which the result depends. */
function frameSeen(call: WindowCall): Frame {
  const { name, frame = upToCurrent, orderBy, windowOrder, args } = call;
  if (!honoursFrame(call)) return ranks.has(name) && orderBy.length === 0 ? upToCurrent : wholePartition;
  if (!isNeighbour(call)) return frame;
  if (orderBy.length > 0) return wholePartition;
  const isDefault = frame.start.kind === "unbounded" && frame.end.kind === "current";
  const { start, end } = frame.unit === "range" && windowOrder.length === 1 && !isDefault ? frame : wholePartition;
  // Neighbours are counted from the current row, even where the frame leaves that out.
  const isPlain = !args[1] || (numberConstant(args[1]) ?? -1) >= 0;
  return {
    unit: "range",
    start: start.kind === "following" || (isPlain && name === "lead") ? current : start,
    end: end.kind === "preceding" || (isPlain && name === "lag") ? current : end,
  };
}

export const seesCurrentRow = ({ frame = upToCurrent }: WindowCall): boolean =>
  !frame.exclude &&
  frame.start.kind !== "following" &&
  frame.end.kind !== "preceding" &&
  [frame.start, frame.end].every((edge) => !("offset" in edge) || (intervalConstant(edge.offset)?.micros ?? -1) >= 0);

interface Axis {
  readonly time: Expr;
  readonly descending: boolean;
  /** Bounds the time of a row that is `offset` further on (1) or back (-1), less the current row's. */
  move(offset: Expr, sign: number): Distance;
  /** How far apart the times of rows that sort as equal can be. */
  readonly blur: Distance;
}

const isFixedTime = (time: Expr): boolean =>
  time.kind === "cast" &&
  time.mode !== "try" &&
  (textConstant(time.operand) !== undefined || isFixedTime(time.operand));

function axisOf({ windowOrder: [order] }: WindowCall): Axis | undefined {
  if (!order) return undefined;
  const { expr, descending } = order;
  if (isTemporal(expr.type)) {
    const move: Axis["move"] = (offset, sign) => {
      const length = intervalConstant(offset);
      return length ? shiftBy(scaleInterval(length, sign)) : anyDistance;
    };
    return { time: expr, descending, move, blur: expr.type.kind === "TIMESTAMP_NS" ? between(0, 1).up : zeroDistance };
  }
  const linear = linearOf(expr);
  // A fixed origin, as in `day - DATE '1970-01-01'`, moves every row alike.
  const [addend, other] = linear?.addends.filter(({ time }) => !isFixedTime(time)) ?? [];
  if (!linear || !addend || other) return undefined;
  const apart = (value: number): Distance =>
    stepsApart(wholeBelow(value / Math.abs(addend.factor), false), addend.unit);
  const move: Axis["move"] = (offset, sign) => {
    const length = numberConstant(offset);
    return length === undefined ? anyDistance : apart(sign * length + 2 * linear.error);
  };
  return { time: addend.time, descending: descending !== addend.factor < 0, move, blur: apart(2 * linear.error) };
}

export function sightOf(call: WindowCall): Sight | undefined {
  const axis = axisOf(call);
  if (!axis) return undefined;
  const { unit, start, end } = frameSeen(call);
  const extent = (edge: FrameEdge, outward: FrameEdge["kind"]): Distance => {
    if (!("offset" in edge)) return edge.kind === "current" ? axis.blur : anyDistance;
    const isOutward = edge.kind === outward;
    if (unit !== "range") return !isOutward && (numberConstant(edge.offset) ?? -1) >= 0 ? axis.blur : anyDistance;
    const distance = axis.move(edge.offset, isOutward ? 1 : -1);
    return isTemporal(axis.time.type) && axis.time.type.kind === "TIMESTAMP_NS" ? sum(distance, axis.blur) : distance;
  };
  const ends = [start, end].map((edge, index) => {
    const distance = extent(edge, index === 0 ? "preceding" : "following");
    const length = unit === "range" && "offset" in edge && isTemporal(call.windowOrder[0]?.expr.type ?? call.type);
    const offset = length ? intervalConstant(edge.offset) : undefined;
    const says = offset
      ? `its frame ${index === 0 ? "starts" : "ends"} ${formatInterval(offset)} ${edge.kind}`
      : "its frame";
    // A named window has its frame in the WINDOW clause, further on.
    const isNamed =
      "offset" in edge && edge.offset.span.file === call.span.file && edge.offset.span.start > call.span.end;
    return {
      distance,
      clauses: edge.kind === "current" ? [] : [clauseAt(isNamed ? edge.offset.span : call.span, says)],
    };
  });
  const [back, ahead] = axis.descending ? ends.toReversed() : ends;
  if (!back || !ahead) return undefined;
  // A neighbour may be nearer than the frame's inner edge.
  const reachOf = (distance: Distance): Distance => (isNeighbour(call) ? either(distance, zeroDistance) : distance);
  return {
    time: axis.time,
    band: {
      up: reachOf(ahead.distance),
      upClauses: ahead.clauses,
      down: reachOf(back.distance),
      downClauses: back.clauses,
    },
  };
}
