/** IEEE arithmetic as C does it. Spark fails on a zero divisor, and rounds through a number's decimal text. */
import type { Expr } from "../../../core/ir/nodes.js";
import {
  type Arg,
  choose,
  dbl,
  is,
  lift,
  minus,
  negate,
  over,
  real,
  share,
  textValue,
  times,
  when,
} from "../native.js";

export const infinity = real(Infinity);
export const notANumber = real(NaN);

/** Spark sorts NaN above infinity. */
export const isFiniteFloat = (value: Expr): Expr => is(dbl("abs", value), "<", infinity);

export function divide(dividend: Expr, divisor: Arg): Expr {
  if (Number(textValue(lift(divisor)) ?? 0) !== 0) return over(dividend, divisor);
  // The power keeps the sign of a zero.
  return share([dividend, lift(divisor)], (a, b) => when(is(b, "=", 0), times(a, dbl("pow", b, -1)), over(a, b)));
}

export const roundHalfAway = (value: Expr): Expr =>
  share([value], (x) => times(dbl("signum", x), dbl("round", dbl("abs", x))));

/** Spark's own floor gives a BIGINT. */
export const floorFloat = (value: Expr): Expr =>
  share([value], (x) => minus(dbl("rint", x), when(is(dbl("rint", x), ">", x), 1, 0)));

export const ceilFloat = (value: Expr): Expr => negate(floorFloat(negate(value)));

export const truncateFloat = (value: Expr): Expr =>
  share([value], (x) => times(dbl("signum", x), floorFloat(dbl("abs", x))));

/** Spark's logarithms are NULL outside their domain. */
export const logarithm = (name: string, value: Expr): Expr =>
  share([value], (x) =>
    choose([
      [is(x, ">", 0), dbl(name, x)],
      [is(x, "=", 0), real(-Infinity)],
      [is(x, "<", 0), notANumber],
    ]),
  );
