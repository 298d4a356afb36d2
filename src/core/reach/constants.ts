/** The values that an expression can take whatever the row: constant intervals, and ranges of numbers. */
import { addIntervals, DAY_MICROS, type Interval, parseInterval, scaleInterval, unitInterval } from "../interval.js";
import type { Column, CompareOp, Expr, Query } from "../ir/nodes.js";
import { isInteger, isNumeric, isTemporal } from "../types.js";

export const isConstant = (expr: Expr): boolean =>
  expr.kind === "literal" || (expr.kind === "cast" && isConstant(expr.operand));

/** A variable is text, so a length is often written as `var || ' days'`. */
export function textConstant(expr: Expr | undefined): string | undefined {
  if (expr?.type.kind !== "VARCHAR") return undefined;
  if (expr.kind === "literal") return expr.value ?? undefined;
  const spelled = (part: Expr): string | undefined =>
    isInteger(part.type) ? numberConstant(part)?.toString() : textConstant(part);
  if (expr.kind === "cast") return spelled(expr.operand);
  if (expr.kind !== "call" || (expr.name !== "||" && expr.name !== "concat")) return undefined;
  const parts = expr.args.map(spelled);
  return parts.includes(undefined) ? undefined : parts.join("");
}

const fieldSynonyms = new Map([
  ["dayofmonth", "day"],
  ["dayofweek", "dow"],
  ["weekday", "dow"],
  ["dayofyear", "doy"],
  ["weekofyear", "week"],
]);

/** Reads `hour(t)` and `EXTRACT(hour FROM t)`. Any other function of one time passes for a field of its name. */
export function fieldOf(expr: Expr): { readonly field: string; readonly time: Expr } | undefined {
  if (expr.kind !== "call" || !isNumeric(expr.type)) return undefined;
  const isNamed = expr.name === "date_part" || expr.name === "datepart";
  const name = isNamed ? textConstant(expr.args[0])?.toLowerCase() : expr.name;
  const [time, other] = expr.args.slice(isNamed ? 1 : 0);
  return name && time && !other && isTemporal(time.type) ? { field: fieldSynonyms.get(name) ?? name, time } : undefined;
}

/** Both ends are included. It says nothing of NULL. */
export interface Range {
  readonly low: number;
  readonly high: number;
}

export const anyNumber: Range = { low: -Infinity, high: Infinity };
/** Of a column, or of the value of a scalar subquery. */
export type ColumnRanges = (source: Column | Query) => Range;
const noRanges: ColumnRanges = () => anyNumber;

const spanning = (values: readonly number[]): Range =>
  values.some(Number.isNaN) ? anyNumber : { low: Math.min(...values), high: Math.max(...values) };

/** No value at all gives a range that is empty, with `low` above `high`. */
export const hullOfRanges = (ranges: readonly Range[]): Range => ({
  low: ranges.reduce((low, range) => Math.min(low, range.low), Infinity),
  high: ranges.reduce((high, range) => Math.max(high, range.high), -Infinity),
});

const whole = ({ low, high }: Range): Range => ({ low: Math.floor(low), high: Math.ceil(high) });

const fieldRanges = new Map<string | undefined, Range>([
  ["second", { low: 0, high: 59 }],
  ["minute", { low: 0, high: 59 }],
  ["hour", { low: 0, high: 23 }],
  ["dow", { low: 0, high: 6 }],
  ["isodow", { low: 1, high: 7 }],
  ["day", { low: 1, high: 31 }],
  ["doy", { low: 1, high: 366 }],
  ["month", { low: 1, high: 12 }],
]);

/** Its value is one of several that are written elsewhere. */
const isChoice = ({ kind }: Expr): boolean => kind === "column" || kind === "case" || kind === "scalar";

/** An interval without months counts in microseconds. */
export function rangeOf(expr: Expr, columns: ColumnRanges = noRanges): Range {
  const of = (operand: Expr): Range => rangeOf(operand, columns);
  if (expr.type.kind === "INTERVAL" && !isChoice(expr)) {
    const { unit, count } = multipleOf(expr, columns) ?? {};
    return count && unit?.months === 0 ? spanning([count.low * unit.micros, count.high * unit.micros]) : anyNumber;
  }
  if (!isNumeric(expr.type) && expr.type.kind !== "INTERVAL") return anyNumber;
  switch (expr.kind) {
    case "literal":
      return expr.value === null ? anyNumber : spanning([Number(expr.value)]);
    case "column":
      return columns(expr.column);
    case "scalar":
      return columns(expr.query);
    case "cast": {
      const written = textConstant(expr.operand) ?? "";
      const range = /^-?\d+(\.\d+)?$/.test(written) ? spanning([Number(written)]) : of(expr.operand);
      const keepsValue = expr.type.kind === "DOUBLE" || (expr.mode === "implicit" && expr.type.kind !== "FLOAT");
      return keepsValue ? range : whole(range);
    }
    case "case":
      return hullOfRanges([...expr.branches.map((branch) => branch.result), expr.otherwise].map(of));
    case "call":
      return fieldRanges.get(fieldOf(expr)?.field) ?? rangeOfCall(expr.name, expr.args, expr.args.map(of));
    default:
      return anyNumber;
  }
}

function rangeOfCall(name: string, args: readonly Expr[], ranges: readonly Range[]): Range {
  const [a = anyNumber, b] = ranges;
  // LEAST and GREATEST skip NULL, so only a constant is sure to take part.
  const constants = args.flatMap((arg) => numberConstant(arg) ?? []);
  switch (name) {
    case "+":
      return b ? spanning([a.low + b.low, a.high + b.high]) : a;
    case "-":
      return b ? spanning([a.low - b.high, a.high - b.low]) : spanning([-a.high, -a.low]);
    case "*":
      return b ? spanning([a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high]) : anyNumber;
    case "/":
    case "//": {
      const quotient =
        b && b.low > 0 ? spanning([a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high]) : anyNumber;
      const truncates = name === "//" && args.every((arg) => isInteger(arg.type));
      return truncates ? { low: Math.trunc(quotient.low), high: Math.trunc(quotient.high) } : quotient;
    }
    case "%": {
      const most = b ? Math.max(Math.abs(b.low), Math.abs(b.high)) : Infinity;
      const limit = args.every((arg) => isInteger(arg.type)) ? most - 1 : most;
      return { low: a.low >= 0 ? 0 : -limit, high: limit };
    }
    case "floor":
      // A DECIMAL may reach the whole number that a double just misses.
      return { low: Math.floor(a.low), high: Math.floor(a.high + 1e-6) };
    case "trunc":
    case "ceil":
    case "round":
      return b ? anyNumber : whole(a);
    case "coalesce":
      return hullOfRanges(ranges);
    case "least":
      return { low: hullOfRanges(ranges).low, high: Math.min(hullOfRanges(ranges).high, ...constants) };
    case "greatest":
      return { low: Math.max(hullOfRanges(ranges).low, ...constants), high: hullOfRanges(ranges).high };
    default:
      return anyNumber;
  }
}

const isArithmetic = (expr: Expr): boolean =>
  expr.kind === "literal" ||
  (expr.kind === "cast" && expr.mode !== "try" && isArithmetic(expr.operand)) ||
  (expr.kind === "call" && ["+", "-", "*", "/", "trunc"].includes(expr.name) && expr.args.every(isArithmetic));

/** Its value, when it has one and is never NULL. */
export function numberConstant(expr: Expr | undefined): number | undefined {
  if (!expr || !isNumeric(expr.type) || !isArithmetic(expr)) return undefined;
  const { low, high } = rangeOf(expr);
  return low === high ? low : undefined;
}

const columnUnder = (expr: Expr): Column | undefined =>
  expr.kind === "column"
    ? expr.column
    : expr.kind === "cast" && expr.mode === "implicit"
      ? columnUnder(expr.operand)
      : undefined;

/** The argument of `abs`, or nothing. */
export function magnitudeOf(expr: Expr): readonly Expr[] {
  if (expr.kind === "cast" && expr.mode === "implicit") return magnitudeOf(expr.operand);
  return expr.kind === "call" && (expr.name === "abs" || expr.name === "@") ? expr.args : [];
}

/** The range that a true condition leaves to a column. */
export function rangeUnder(condition: Expr, column: Column): Range {
  const limit = (left: Expr, op: CompareOp, right: Expr): Range => {
    const [magnitude] = magnitudeOf(left);
    if (magnitude && op.startsWith("<")) {
      const { high } = limit(magnitude, op, right);
      return { low: -high, high };
    }
    const isLeft = columnUnder(left) === column;
    const value = isLeft || columnUnder(right) === column ? numberConstant(isLeft ? right : left) : undefined;
    if (value === undefined || !["=", "<", "<=", ">", ">="].includes(op)) return anyNumber;
    if (op === "=") return { low: value, high: value };
    const step = op.length === 1 && isInteger(column.type) && Number.isInteger(value) ? 1 : 0;
    return op.startsWith("<") === isLeft ? { ...anyNumber, high: value - step } : { ...anyNumber, low: value + step };
  };
  switch (condition.kind) {
    case "compare":
      return limit(condition.left, condition.op, condition.right);
    case "between":
      return meetOfRanges([
        limit(condition.operand, ">=", condition.low),
        limit(condition.operand, "<=", condition.high),
      ]);
    case "in":
      return hullOfRanges(condition.values.map((value) => limit(condition.operand, "=", value)));
    case "is-null":
      return columnUnder(condition.operand) === column ? hullOfRanges([]) : anyNumber;
    case "and":
      return meetOfRanges(condition.operands.map((operand) => rangeUnder(operand, column)));
    case "or":
      return hullOfRanges(condition.operands.map((operand) => rangeUnder(operand, column)));
    default:
      return anyNumber;
  }
}

export const meetOfRanges = (ranges: readonly Range[]): Range => ({
  low: Math.max(...ranges.map((range) => range.low)),
  high: Math.min(...ranges.map((range) => range.high)),
});

/** An interval is some number of `unit`s. */
export interface Multiple {
  readonly unit: Interval;
  readonly count: Range;
  /** The count is a whole number. */
  readonly whole: boolean;
}

const once = (unit: Interval | undefined): Multiple | undefined =>
  unit && { unit, count: { low: 1, high: 1 }, whole: true };

/** What an interval, or a whole number of days, can be. */
export function multipleOf(expr: Expr, columns: ColumnRanges = noRanges): Multiple | undefined {
  const times = (base: Multiple | undefined, factor: Expr): Multiple | undefined => {
    const unit = fixedValue(base);
    const count = rangeOf(factor, columns);
    const isWhole = isInteger(factor.type) || (count.low === count.high && Number.isInteger(count.low));
    // A fraction of a month spills over into days.
    return unit && (isWhole || unit.months === 0) ? { unit, count, whole: isWhole } : undefined;
  };
  if (isInteger(expr.type)) return times(once({ months: 0, micros: DAY_MICROS }), expr);
  const written = textConstant(expr);
  if (written !== undefined) return once(parseInterval(written));
  if (expr.type.kind !== "INTERVAL") return undefined;
  if (expr.kind === "cast") return multipleOf(expr.operand, columns);
  if (isChoice(expr)) return { unit: { months: 0, micros: 1 }, count: rangeOf(expr, columns), whole: true };
  const [a, b] = expr.kind === "call" ? expr.args : [];
  if (expr.kind !== "call" || !a) return undefined;
  if (expr.name.startsWith("to_")) return times(once(unitInterval(expr.name.slice(3))), a);
  if (expr.name === "*" && b) return isNumeric(a.type) ? times(multipleOf(b), a) : times(multipleOf(a), b);
  if (expr.name !== "+" && expr.name !== "-") return undefined;
  const [left, right] = b
    ? [intervalConstant(a), intervalConstant(b)]
    : [{ months: 0, micros: 0 }, intervalConstant(a)];
  return left && right && once(addIntervals(left, scaleInterval(right, expr.name === "+" ? 1 : -1)));
}

function fixedValue(multiple: Multiple | undefined): Interval | undefined {
  if (!multiple || multiple.count.low !== multiple.count.high) return undefined;
  const interval = scaleInterval(multiple.unit, multiple.count.low);
  return Number.isSafeInteger(interval.micros) ? interval : undefined;
}

/** The value of a constant interval; a whole number counts as days. */
export const intervalConstant = (expr: Expr | undefined): Interval | undefined => expr && fixedValue(multipleOf(expr));
