/** The operators `+ - * / // %` on numbers. */
import { heldType } from "../../../core/held-types.js";
import type { Call, Expr } from "../../../core/ir/nodes.js";
import { isFloat, isInteger, isNumeric, type SqlType, types } from "../../../core/types.js";
import { convert } from "../casts/convert.js";
import { fitInteger } from "../casts/numbers.js";
import {
  as,
  given,
  is,
  minus,
  negate,
  over,
  quotient,
  remainder,
  share,
  spark,
  textValue,
  unknown,
  when,
} from "../native.js";
import { isUnsigned } from "../types.js";
import { divide, notANumber } from "../values/floats.js";

/** Spark adds and multiplies decimals exactly, so an operand of a decimal result keeps its own type. */
const operandOf = (value: Expr, type: SqlType): Expr =>
  type.kind === "DECIMAL" && isNumeric(value.type) ? value : convert(value, type);

/** Works in the type of the result, so that it overflows where DuckDB does. */
export function inResultType({ type }: Call, args: readonly Expr[], compute: (...operands: Expr[]) => Expr): Expr {
  const operands = args.map((arg) => operandOf(arg, type));
  const result = compute(...operands.map((operand) => as(operand, heldType(operand.type))));
  return isInteger(type) ? fitInteger(result, type, "strict") : result;
}

const widened = (value: Expr): Expr => as(value, types.DOUBLE);

export const floatDivision = (call: Call, a: Expr, b: Expr): Expr =>
  inResultType(call, [a, b], (x, y) => divide(widened(x), widened(y)));

export const wholeDivision = (call: Call, a: Expr, b: Expr): Expr =>
  inResultType(call, [a, b], (x, y) => {
    if (isFloat(call.type)) return over(x, y);
    if (x.type.kind !== "DECIMAL") return quotient(x, y);
    // Spark's `div` would wrap a quotient that does not fit a BIGINT.
    return share([x, y], (n, d) => spark("/", unknown, minus(n, remainder(n, d)), d));
  });

export const modulo = (call: Call, a: Expr, b: Expr): Expr =>
  inResultType(call, [a, b], (x, y) => {
    const divisor = Number(textValue(y) ?? Number.NaN);
    if (isFloat(call.type) && !divisor)
      return share([x, y], (n, d) => when(is(d, "=", 0), given([n], notANumber), remainder(n, d)));
    // The least integer overflows when it is divided by -1, on DuckDB also for the remainder. So does its negation.
    if (isInteger(x.type) && !isUnsigned(call.type) && (Number.isNaN(divisor) || divisor === -1))
      return share([x, y], (n, d) => remainder(when(is(d, "=", -1), negate(n), n), d));
    return remainder(x, y);
  });
