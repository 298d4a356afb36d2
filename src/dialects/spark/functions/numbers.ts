import { decimal } from "../../../core/held-types.js";
import { literal } from "../../../core/ir/build.js";
import type { Call, Expr } from "../../../core/ir/nodes.js";
import { isFloat, isInteger, scaleOf, types } from "../../../core/types.js";
import { convert, toDouble, toInt, toLong } from "../casts/convert.js";
import { fitInteger } from "../casts/numbers.js";
import {
  alike,
  all,
  any,
  array,
  as,
  at,
  big,
  bool,
  choose,
  dbl,
  field,
  given,
  indexes,
  int,
  is,
  least,
  lift,
  long,
  minus,
  notNull,
  over,
  plus,
  quotient,
  raise,
  real,
  reduce,
  remainder,
  share,
  spark,
  textValue,
  times,
  tuple,
  unknown,
  when,
} from "../native.js";
import { type Area, constantNumber, type Rule, refuseTypes } from "../rule.js";
import { bitsOf, integerRange, isUnsigned } from "../types.js";
import {
  ceilFloat,
  divide,
  floorFloat,
  infinity,
  isFiniteFloat,
  logarithm,
  notANumber,
  roundHalfAway,
  truncateFloat,
} from "../values/floats.js";
import { inResultType } from "./arithmetic.js";

const ofDouble =
  (name: string): Rule =>
  (_, x) =>
    dbl(name, toDouble(x));

const asIs = (names: string): Record<string, Rule> =>
  Object.fromEntries(names.split(" ").map((name) => [name, ofDouble(name)]));

/** Spark divides two logarithms, which misses some whole results. */
const log2 = (value: Expr): Expr =>
  share([toDouble(value)], (x) =>
    share([logarithm("log2", toDouble(x))], (near) =>
      when(is(dbl("pow", 2, dbl("rint", near)), "=", x), dbl("rint", near), near),
    ),
  );

/** In C, 1 to any power and -1 to an infinite one are 1. In Java they are NaN. */
const power: Rule = (_, base, exponent) =>
  share([toDouble(base), toDouble(exponent)], (x, y) => {
    if (Number.isFinite(Number(textValue(y))) || Math.abs(Number(textValue(x) ?? 1)) !== 1) return dbl("pow", x, y);
    const isOne = any(all(is(x, "=", 1), notNull(y)), all(is(x, "=", -1), is(dbl("abs", y), "=", infinity)));
    return when(isOne, real(1), dbl("pow", x, y));
  });

interface Rounding {
  readonly float: (value: Expr) => Expr;
  readonly exact: (value: Expr, places: number) => Expr;
}

/** DuckDB scales a double, rounds it and scales it back. When that overflows, it keeps the number, or gives 0. */
function roundFloat(value: Expr, places: Expr, round: Rounding["float"]): Expr {
  return share([value, places], (x, n) => {
    const known = textValue(n);
    const factor = known === undefined ? dbl("pow", 10, int("abs", n)) : real(Number(`1e${Math.abs(Number(known))}`));
    const finiteOr = (result: Expr, otherwise: Expr): Expr =>
      share([result], (r) => when(is(dbl("abs", r), ">=", infinity), otherwise, r));
    const right = finiteOr(over(round(times(x, factor)), factor), x);
    const left = finiteOr(times(round(over(x, factor)), factor), when(isFiniteFloat(x), real(0), x));
    if (known === undefined) return when(is(n, "<", 0), left, right);
    return Number(known) === 0 ? round(x) : Number(known) < 0 ? left : right;
  });
}

const rounding =
  ({ float, exact }: Rounding): Rule =>
  (call, value, wanted?: Expr) => {
    const places = wanted ?? lift(0);
    if (isFloat(call.type)) return roundFloat(as(convert(value, call.type), types.DOUBLE), toInt(places), float);
    const count = constantNumber(toInt(places), "a number of decimal places");
    if (count >= scaleOf(value.type)) return convert(value, call.type);
    const result = exact(isInteger(value.type) ? as(value, decimal(38, 0)) : value, Math.max(count, -38));
    return isInteger(call.type) ? fitInteger(result, call.type, "strict") : result;
  };

const exactly =
  (name: string): Rounding["exact"] =>
  (value, places) =>
    spark(name, unknown, value, places);

const towardZero: Rounding["exact"] = (value, places) =>
  share([value], (x) => when(is(x, "<", 0), exactly("ceil")(x, places), exactly("floor")(x, places)));

const ofBits =
  (compute: (...operands: Expr[]) => Expr): Rule =>
  (call) =>
    isInteger(call.type) && (bitsOf(call.type) < 64 || call.type.kind === "BIGINT")
      ? inResultType(call, call.args, compute)
      : refuseTypes(call);

const bitwise = (operator: string): Rule => ofBits((a, b) => alike(operator, a, b));

/** Java takes the distance modulo the width. */
const shiftRight: Rule = (call) =>
  ofBits((value, distance) =>
    share([value, distance], (x, n) =>
      when(any(is(n, "<", 0), is(n, ">=", bitsOf(call.type))), times(x, 0), long("shiftright", toLong(x), toInt(n))),
    ),
  )(call);

const shiftLeft: Rule = (call) =>
  ofBits((value, distance) =>
    share([value, distance], (x, n) => {
      const isBad = any(is(x, "<", 0), is(n, "<", 0), all(is(x, ">", 0), is(n, ">", 62)));
      const product = times(toLong(x), long("shiftleft", big(1), toInt(least(n, 62))));
      return given([x, n], when(isBad, raise("Overflow in left shift"), product));
    }),
  )(call);

/** Euclid's algorithm needs at most 92 steps for 64 bits. */
function greatestDivisor(call: Call, a: Expr, b: Expr): Expr {
  if (call.type.kind !== "BIGINT") return refuseTypes(call);
  const step = (pair: Expr): Expr =>
    when(is(field(pair, 1), "=", 0), pair, tuple([field(pair, 1), remainder(field(pair, 0), field(pair, 1))]));
  return long("abs", field(reduce(indexes(lift(93)), tuple([toLong(a), toLong(b)]), step), 0));
}

const factorial = (n: number): bigint => (n === 0 ? 1n : BigInt(n) * factorial(n - 1));
/** 33! is the last that HUGEINT holds. */
const factorials = Array.from({ length: 34 }, (_, n) => factorial(n));

const signBit = (value: Expr): Expr => bool("startswith", as(value, types.VARCHAR), "-");

const floatTest =
  (test: (value: Expr) => Expr, ofTimes: boolean): Rule =>
  (_, x) =>
    x.type.kind === "DATE" || x.type.kind.startsWith("TIMESTAMP") ? given([x], lift(ofTimes)) : test(toDouble(x));

const floorOfRatio = (call: Call, a: Expr, b: Expr): Expr =>
  call.type.kind === "DOUBLE" ? floorFloat(divide(toDouble(a), toDouble(b))) : refuseTypes(call);

export const numbers: Area = {
  title: "Numbers",
  rules: {
    ...asIs("acos asin atan cbrt cos cosh exp sin sinh sqrt tan tanh degrees radians"),
    "abs @": (call, x) => inResultType(call, [x], (value) => alike("abs", value)),
    acosh: (_, value) =>
      share([toDouble(value)], (x) =>
        when(is(x, ">", 1e8), plus(dbl("ln", x), Math.LN2), when(is(x, "<", 1), notANumber, dbl("acosh", x))),
      ),
    asinh: (_, value) =>
      share([toDouble(value)], (x) =>
        choose(
          [
            [is(dbl("abs", x), "<", 1e-5), x],
            [is(dbl("abs", x), ">", 1e8), times(dbl("signum", x), plus(dbl("ln", dbl("abs", x)), Math.LN2))],
          ],
          times(dbl("signum", x), dbl("asinh", dbl("abs", x))),
        ),
      ),
    atanh: ofDouble("atanh"),
    // Spark takes -0.0 for 0.0 here.
    atan2: (_, rise, run) =>
      share([toDouble(rise), toDouble(run)], (y, x) => {
        const angle = dbl("atan2", dbl("abs", y), when(all(is(y, "=", 0), signBit(x)), real(-1), x));
        return times(angle, when(signBit(y), -1, 1));
      }),
    signbit: (_, x) => signBit(toDouble(x)),
    cot: (_, x) => divide(real(1), dbl("tan", toDouble(x))),
    pi: () => dbl("pi"),
    ln: (_, x) => logarithm("ln", toDouble(x)),
    log10: (_, x) => logarithm("log10", toDouble(x)),
    log2: (_, x) => log2(x),
    log: (_, a, b?: Expr) =>
      b ? divide(logarithm("log10", toDouble(b)), logarithm("log10", toDouble(a))) : logarithm("log10", toDouble(a)),
    "pow power ** ^": power,
    round: rounding({ float: roundHalfAway, exact: exactly("round") }),
    "round_even roundbankers": rounding({ float: (x) => dbl("rint", x), exact: exactly("bround") }),
    trunc: rounding({ float: truncateFloat, exact: towardZero }),
    floor: rounding({ float: floorFloat, exact: exactly("floor") }),
    "ceil ceiling": rounding({ float: ceilFloat, exact: exactly("ceil") }),
    even: (_, value) =>
      share([toDouble(value)], (x) => times(times(dbl("signum", x), ceilFloat(over(ceilFloat(dbl("abs", x)), 2))), 2)),
    sign: (_, value) => dbl("nanvl", dbl("signum", toDouble(value)), 0),
    isnan: floatTest((value) => share([value], (x) => given([x], bool("isnan", x))), false),
    isinf: floatTest((x) => is(dbl("abs", x), "=", infinity), false),
    isfinite: floatTest(isFiniteFloat, true),
    fdiv: floorOfRatio,
    fmod: (call, a, b) => share([toDouble(a), toDouble(b)], (x, y) => minus(x, times(y, floorOfRatio(call, x, y)))),
    "gcd greatest_common_divisor": greatestDivisor,
    "lcm least_common_multiple": (call, a, b) =>
      share([toLong(a), toLong(b)], (x, y) =>
        when(
          any(is(x, "=", 0), is(y, "=", 0)),
          times(x, y),
          long("abs", times(x, quotient(y, greatestDivisor(call, x, y)))),
        ),
      ),
    factorial: (call, value) =>
      share([toInt(value)], (n) =>
        when(
          any(is(n, "<", 0), is(n, ">=", factorials.length)),
          raise("The factorial is out of range"),
          at(array(...factorials.map((each) => literal(String(each), call.type))), n),
        ),
      ),
    "&": bitwise("&"),
    "|": bitwise("|"),
    xor: bitwise("^"),
    "~": (call) => ofBits((x) => minus(isUnsigned(call.type) ? big(integerRange(call.type)[1]) : -1, x))(call),
    "<<": shiftLeft,
    ">>": shiftRight,
    bit_count: (call, x) => {
      if (!isInteger(x.type) || bitsOf(x.type) > (isUnsigned(x.type) ? 32 : 64)) return refuseTypes(call);
      return int("bit_count", bitsOf(x.type) === 64 ? x : long("&", toLong(x), big(2 ** bitsOf(x.type) - 1)));
    },
  },
  limits: [
    "Rounding an integer or a decimal needs a constant number of places.",
    "Bit operations, `gcd` and `lcm` take integers of up to 64 bits.",
  ],
};
