/** Numbers and intervals that are sums of times: differences, `date_diff` and epochs. */
import { DAY_MICROS, SECOND_MICROS, unitInterval } from "../interval.js";
import { ref } from "../ir/build.js";
import { decoded } from "../ir/clock.js";
import type { Call, ColumnRef, Expr } from "../ir/nodes.js";
import { sameExpr } from "../resolve/grouping.js";
import { type Encoding, epochUnit } from "../time.js";
import { isInteger, isNumeric, isTemporal } from "../types.js";
import { fieldOf, intervalConstant, numberConstant, textConstant } from "./constants.js";
import { type Distance, grainOfLength, type Step, stepsApart } from "./distance.js";

export interface Addend {
  readonly time: Expr;
  /** The time counts as the number of the `unit` that holds it. */
  readonly unit: Step;
  readonly factor: number;
}

/** The value is the sum of the addends and `constant`, give or take `error`. It is NULL exactly when an addend is. */
export interface Linear {
  readonly addends: readonly Addend[];
  readonly constant: number;
  readonly error: number;
}

/** A column that is known to hold times as integers. Only the solver's own copy of a query has these. */
export type EncodedRef = ColumnRef & { readonly encoding?: Encoding };

export const encodingOfColumn = (expr: Expr | EncodedRef): Encoding | undefined =>
  "encoding" in expr ? expr.encoding : undefined;

export const constant = (value: number): Linear => ({ addends: [], constant: value, error: 0 });

const count = (time: Expr, unit: Step, factor: number): Linear | undefined =>
  isTemporal(time.type) && time.type.kind !== "TIMESTAMP_NS"
    ? { addends: [{ time, unit, factor }], constant: 0, error: 0 }
    : undefined;

export const scale = (linear: Linear | undefined, by: number | undefined): Linear | undefined =>
  linear && by && Number.isFinite(by)
    ? {
        addends: linear.addends.map((addend) => ({ ...addend, factor: addend.factor * by })),
        constant: linear.constant * by,
        error: linear.error * Math.abs(by),
      }
    : undefined;

const add = (a: Linear | undefined, b: Linear | undefined): Linear | undefined =>
  a && b && { addends: [...a.addends, ...b.addends], constant: a.constant + b.constant, error: a.error + b.error };

export const subtract = (a: Linear | undefined, b: Linear | undefined): Linear | undefined => add(a, scale(b, -1));

const blur = (linear: Linear | undefined, error: number): Linear | undefined =>
  linear && { ...linear, error: linear.error + error };

const difference = (end: Expr, start: Expr, unit: Step, factor: number): Linear | undefined =>
  subtract(count(end, unit, factor), count(start, unit, factor));

/** `date_diff` counts the boundaries crossed, and `date_sub` the whole units passed. */
function dateDifference({ name, args: [part, start, end] }: Call): Linear | undefined {
  const length = unitInterval(textConstant(part) ?? "");
  if (!length || !start || !end) return undefined;
  const grain = grainOfLength(length);
  const crosses = name.endsWith("diff");
  // Weeks are whole runs of seven days, whichever weekday they start on.
  if (crosses && grain === "week") return blur(difference(end, start, "day", 1 / 7), 6 / 7);
  if (crosses) return difference(end, start, grain ?? length.micros, 1);
  if (length.months > 0) return blur(difference(end, start, "month", 1 / length.months), 1);
  return wholeUnits(difference(end, start, 1, 1), length.micros);
}

/** Rounded towards zero. */
const wholeUnits = (micros: Linear | undefined, length: number): Linear | undefined =>
  scale(blur(micros, length - 1), 1 / length);

/** `floor(epoch(t) / 300)` numbers steps of five minutes exactly. */
function flooredEpoch(quotient: Expr): Linear | undefined {
  const [dividend, divisor] = quotient.kind === "call" && quotient.name === "/" ? quotient.args : [];
  const [seconds, length = 0] = [dividend && fieldOf(dividend), numberConstant(divisor)];
  const isExact = seconds?.field === "epoch" && Number.isInteger(length) && length > 0;
  return isExact ? count(seconds.time, length * SECOND_MICROS, 1) : undefined;
}

/** `n - n % 3600`. */
function roundedBy(value: Expr, { args: [dividend, divisor] }: Call): Linear | undefined {
  const step = numberConstant(divisor);
  return step && dividend && sameExpr(value, dividend) ? blur(linearOf(value), Math.abs(step)) : undefined;
}

function datePart(field: string | undefined, value: Expr): Linear | undefined {
  if (field === "epoch") return epoch(value, SECOND_MICROS);
  const isDifference = value.kind === "call" && value.name === "-" && value.args.every(({ type }) => isTemporal(type));
  return field === "day" && isDifference ? wholeUnits(linearOf(value), DAY_MICROS) : undefined;
}

function epoch(time: Expr, micros: number): Linear | undefined {
  const value = time.type.kind === "INTERVAL" ? linearOf(time) : count(time, 1, 1);
  // A month of an interval has another length here than in a comparison.
  if (intervalConstant(time)?.months || (value?.addends.length && value.constant !== 0)) return undefined;
  // Milliseconds are rounded; seconds are a double, good to a quarter of a microsecond.
  const error = time.type.kind === "DATE" || micros === 1 ? 0 : micros === 1000 ? 1000 : 0.24;
  return scale(blur(value, error), 1 / micros);
}

function linearOfCall(call: Call): Linear | undefined {
  const [a, b] = call.args;
  if (!a || call.argNames) return undefined;
  // Arithmetic on intervals rounds to microseconds.
  const rounding = call.type.kind === "INTERVAL" ? 1 : 0;
  switch (call.name) {
    case "+":
      return b && add(linearOf(a), linearOf(b));
    case "-":
      if (!b) return scale(linearOf(a), -1);
      if (b.kind === "call" && b.name === "%" && isNumeric(a.type)) return roundedBy(a, b);
      if (!isTemporal(a.type)) return subtract(linearOf(a), linearOf(b));
      return difference(a, b, call.type.kind === "INTERVAL" ? 1 : "day", 1);
    case "*":
      return b && blur(scale(linearOf(a), numberConstant(b)) ?? scale(linearOf(b), numberConstant(a)), rounding);
    case "/":
      return blur(scale(linearOf(a), 1 / (numberConstant(b) ?? 0)), rounding);
    case "//":
      return blur(scale(linearOf(a), 1 / (numberConstant(b) ?? 0)), 1);
    case "floor":
      return flooredEpoch(a) ?? blur(linearOf(a), 1);
    case "ceil":
    case "trunc":
    case "round":
      return b ? undefined : blur(linearOf(a), 1);
    case "date_diff":
    case "datediff":
    case "date_sub":
    case "datesub":
      return dateDifference(call);
    case "epoch":
      return epoch(a, SECOND_MICROS);
    case "epoch_ms":
      return epoch(a, 1000);
    case "epoch_us":
      return epoch(a, 1);
    case "date_part":
    case "datepart":
      return b && datePart(textConstant(a)?.toLowerCase(), b);
    default:
      return undefined;
  }
}

/** An interval counts in microseconds, with a month as 30 days, which is how intervals compare. */
export function linearOf(expr: Expr): Linear | undefined {
  if (expr.type.kind === "INTERVAL") {
    const interval = intervalConstant(expr);
    if (interval) return constant(interval.months * 30 * DAY_MICROS + interval.micros);
  } else if (isNumeric(expr.type)) {
    const value = numberConstant(expr);
    if (value !== undefined) return constant(value);
  } else return undefined;
  const encoding = encodingOfColumn(expr);
  const unit = epochUnit(encoding);
  if (unit && expr.kind === "column")
    return count(decoded(ref(expr.column, expr.span), { encoding }), 1, 1 / (unit * 1000));
  if (expr.kind === "call") return linearOfCall(expr);
  if (expr.kind !== "cast" || expr.mode === "try" || expr.type.kind === "FLOAT") return undefined;
  const keepsValue = expr.type.kind === "DOUBLE" || expr.mode === "implicit" || isInteger(expr.operand.type);
  return blur(linearOf(expr.operand), keepsValue ? 0 : 0.5);
}

/** The whole number at or below `value`, or strictly below it, forgiving the rounding of doubles. */
export function wholeBelow(value: number, strictly: boolean): number {
  const nearest = Math.round(value);
  const isWhole = Math.abs(value - nearest) <= Math.abs(value) * 1e-15 + 1e-9;
  return isWhole ? nearest - (strictly ? 1 : 0) : Math.floor(value);
}

/** What `linear <= 0`, or `linear < 0`, says of two times. */
export function boundFrom(
  linear: Linear | undefined,
  strictly: boolean,
): { readonly x: Expr; readonly y: Expr; readonly up: Distance } | undefined {
  const x = linear?.addends.find((addend) => addend.factor > 0);
  const y = linear?.addends.find((addend) => addend.factor < 0);
  if (linear?.addends.length !== 2 || !x || !y || x.unit !== y.unit || x.factor !== -y.factor) return undefined;
  if (!Number.isFinite(linear.constant)) return undefined;
  const most = wholeBelow((linear.error - linear.constant) / x.factor, strictly && x.factor === 1);
  return { x: x.time, y: y.time, up: stepsApart(most, x.unit) };
}
