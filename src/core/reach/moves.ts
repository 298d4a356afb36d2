/** The functions that move a time by a known amount: casts, truncations and shifts. */
import { DAY_MICROS, formatInterval, type Interval, SECOND_MICROS, scaleInterval, unitInterval } from "../interval.js";
import type { Call, Cast, Expr } from "../ir/nodes.js";
import { type Grain, grains } from "../time.js";
import { canHoldTime, isTemporal } from "../types.js";
import { type ColumnRanges, fieldOf, intervalConstant, multipleOf, numberConstant, textConstant } from "./constants.js";
import {
  allGrains,
  anywhere,
  atMost,
  type Band,
  between,
  both,
  exactly,
  type Grains,
  grainOfLength,
  grainsByLength,
  hull,
  inSame,
  shiftedBy,
  stack,
  startsKeptBy,
  startsOf,
  tighten,
  zeroDistance,
} from "./distance.js";
import { linearOf, scale } from "./linear.js";
import { periodsOf } from "./periods.js";
import { zoneOffset } from "./readings.js";

/** The result lies in `band` around `operand`, and is NULL when that is. */
export interface Move {
  readonly operand: Expr;
  readonly band: Band;
  /** The grains at whose start the result always lies, and those at whose start it lies when the operand does. */
  readonly starts?: Grains;
  readonly keeps?: Grains;
  /** It can be NULL although the operand is not. */
  readonly partial?: boolean;
  /** Absent for a move too plain to show. */
  readonly says?: string;
}

export function truncation(operand: Expr, grain: Grain): Move {
  const band = { up: zeroDistance, down: atMost(0, grain) };
  const starts = startsOf(grain);
  const keeps = grains
    .map(startsOf)
    .reduce((kept, coarser) => ((coarser & starts) === starts ? kept | coarser : kept), 0);
  return { operand, band, starts, keeps, says: `rounds down to the ${grain}` };
}

/** Buckets count from a Monday at midnight, or from a January. */
function bucket(operand: Expr, width: Interval | undefined): Move | undefined {
  if (!width || width.months < 0 || width.micros < 0 || width.months > 0 === width.micros > 0) return undefined;
  const grain = grainOfLength(width);
  if (grain) return truncation(operand, grain);
  const says = `rounds down to ${formatInterval(width)}`;
  const starts = startsKeptBy(width) & (width.months > 0 ? startsOf("year") : startsOf("week"));
  const holders = grainsByLength.filter(([, length]) =>
    width.months > 0
      ? length?.months && length.months % width.months === 0
      : (length?.micros || DAY_MICROS) % width.micros === 0,
  );
  const back = width.months > 0 ? atMost(width.months - 1, "month") : atMost(width.micros - 1, "microsecond");
  const down = tighten(holders.reduce((distance, [holder]) => both(distance, atMost(0, holder)), back));
  return { operand, band: { up: zeroDistance, down }, starts, says };
}

function timeBucket({ args: [length, operand, origin], type }: Call): Move | undefined {
  const width = intervalConstant(length);
  if (!width || !operand || !isTemporal(operand.type)) return undefined;
  if (!origin && (type.kind !== "DATE" || width.micros % DAY_MICROS === 0)) return bucket(operand, width);
  if (width.months !== 0 || width.micros <= 0) return undefined;
  const offset = intervalConstant(origin);
  if (origin && !isTemporal(origin.type) && offset?.months !== 0) return undefined;
  const most = width.micros - 1 + (type.kind === "DATE" ? DAY_MICROS : 0);
  return { operand, band: between(-most, 0), partial: true, says: `rounds down to ${formatInterval(width)}` };
}

/** The start of a week, as the SQL has it. */
function isMonday(expr: Expr): boolean {
  if (expr.kind === "cast") return isTemporal(expr.type) && isMonday(expr.operand);
  return expr.kind === "call" && expr.name === "date_trunc" && textConstant(expr.args[0])?.toLowerCase() === "week";
}

function shift(operand: Expr, amount: Expr, sign: 1 | -1, ranges: ColumnRanges): Move | undefined {
  if (amount.type.kind === "TIME" && sign === 1) return { operand, band: between(0, DAY_MICROS), partial: true };
  const multiple = multipleOf(amount, ranges);
  if (!multiple) return undefined;
  const { unit, count, whole } = multiple;
  const [low, high] = [count.low, count.high].map((each) => scaleInterval(unit, sign * each));
  const partial = intervalConstant(amount) === undefined;
  if (!low || !high || !Number.isFinite(count.high - count.low) || (partial && unit.months * unit.micros !== 0)) {
    return { operand, band: anywhere, partial };
  }
  const exact = ({ months, micros }: Interval): Band =>
    Number.isInteger(micros) ? shiftedBy({ months, micros }) : between(Math.floor(micros), Math.ceil(micros));
  const keeps = count.low === count.high ? startsKeptBy(low) : whole ? startsKeptBy(unit) : 0;
  const says = `shifts by ${[...new Set([low, high].map(formatInterval))].join(" to ")}`;
  const isSunday = !partial && low.months === 0 && low.micros === -DAY_MICROS && isMonday(operand);
  const starts = isSunday ? startsOf("sunday-week") : 0;
  return { operand, band: hull(exact(low), exact(high)), starts, keeps, partial, says };
}

/** `make_date(year(t), month(t), 1)`. Under grouping sets it can be NULL although `t` is not. */
function madeDate(args: readonly Expr[]): Move | undefined {
  const order = ["year", "month", "day"];
  const fields = args.slice(0, args.findLastIndex((arg) => numberConstant(arg) !== 1) + 1);
  const [period] = periodsOf(fields);
  const isInOrder = args.length === 3 && fields.every((arg, at) => fieldOf(arg)?.field === order[at]);
  if (!period || !isInOrder || period.grain !== order[fields.length - 1]) return undefined;
  return { ...truncation(period.time, period.grain), partial: true };
}

/** A time that is made from the epoch of another, in units of `micros`. */
export function fromEpoch(number: Expr, micros: number): Move | undefined {
  const { addends: [addend, other] = [], constant = 0, error = 0 } = scale(linearOf(number), micros) ?? {};
  if (!addend || other || typeof addend.unit !== "number" || Math.abs(addend.factor / addend.unit - 1) > 1e-15)
    return undefined;
  const { time, unit } = addend;
  const isBucket = constant === 0 && error === 0 && DAY_MICROS % unit === 0;
  const band = between(Math.floor(constant - error) - unit + 1, Math.ceil(constant + error));
  const move = isBucket && unit > 1 ? bucket(time, { months: 0, micros: unit }) : undefined;
  return { operand: time, band, says: "counts from the epoch", ...move, partial: true };
}

/** Formats that spell a time, or name one of its periods in a way that no other format here does. */
const formats = new Map([
  ["%Y-%m-%d %H:%M:%S", "second"],
  ["%Y-%m-%dT%H:%M:%S", "second"],
  ["%Y-%m-%d %H:%M:00", "minute"],
  ["%Y-%m-%d %H:%M", "minute"],
  ["%Y-%m-%d %H:00:00", "hour"],
  ["%Y-%m-%d %H:00", "hour"],
  ["%Y-%m-%d", "day"],
  ["%Y-%m-01", "month"],
  ["%Y-%m", "month"],
]);

function callMove(call: Call, ranges: ColumnRanges): Move | undefined {
  const [a, b] = call.args;
  if (!a || call.argNames) return undefined;
  const format = formats.get(textConstant(b) ?? "");
  if (call.name === "strftime") return isTemporal(a.type) ? bucket(a, unitInterval(format ?? "")) : undefined;
  if (!isTemporal(call.type)) return undefined;
  switch (call.name) {
    case "+":
    case "add":
    case "date_add":
      return b && (isTemporal(a.type) ? shift(a, b, 1, ranges) : shift(b, a, 1, ranges));
    case "-":
    case "subtract":
      return b && shift(a, b, -1, ranges);
    case "date_trunc":
    case "datetrunc":
      return b && bucket(b, unitInterval(textConstant(a) ?? ""));
    case "time_bucket":
      return timeBucket(call);
    case "date":
      return truncation(a, "day");
    case "last_day":
      return { operand: a, band: { up: inSame("month").up, down: atMost(0, "day") }, says: "moves to the month's end" };
    case "make_date":
      return madeDate(call.args);
    case "to_timestamp":
      return fromEpoch(a, SECOND_MICROS);
    case "epoch_ms":
    case "make_timestamp_ms":
      return fromEpoch(a, 1000);
    case "make_timestamp":
      return b ? undefined : fromEpoch(a, 1);
    case "strptime":
    case "try_strptime":
      return format ? { operand: a, band: exactly, keeps: allGrains, partial: call.name !== "strptime" } : undefined;
    case "timezone":
      if (b && textConstant(a)?.toUpperCase() === "UTC") return { operand: b, band: exactly, keeps: allGrains };
      return b && { operand: b, band: zoneOffset, partial: true, says: "changes the time zone" };
    case "try":
      return { operand: a, band: exactly, keeps: allGrains, partial: true };
    default:
      return undefined;
  }
}

function castMove({ operand, type, mode }: Cast): Move | undefined {
  const [from, to] = [operand.type.kind, type.kind];
  if (!canHoldTime(operand.type) || !canHoldTime(type)) return undefined;
  const partial = mode === "try";
  if (to === "DATE" && from !== "DATE") return { ...truncation(operand, "day"), partial };
  // Text may carry an offset, which a cast to TIMESTAMP drops.
  if (from === "VARCHAR" && to === "TIMESTAMPTZ")
    return { operand, band: zoneOffset, partial, says: "reads a time zone" };
  const step =
    from === to || from === "DATE" ? 0 : to === "TIMESTAMP_S" ? SECOND_MICROS : to === "TIMESTAMP_MS" ? 1000 : 0;
  return { operand, band: between(-step, step), keeps: allGrains, partial };
}

/** A time in nanoseconds counts as the microsecond that holds it, but functions round it to the nearest. */
export const roundingOf = (expr: Expr): Band => (expr.type.kind === "TIMESTAMP_NS" ? between(0, 1) : exactly);

export function moveOf(expr: Expr, ranges: ColumnRanges): Move | undefined {
  const move = expr.kind === "cast" ? castMove(expr) : expr.kind === "call" ? callMove(expr, ranges) : undefined;
  return move && { ...move, band: stack(roundingOf(move.operand), move.band) };
}
