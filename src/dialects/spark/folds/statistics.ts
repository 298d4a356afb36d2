/** Statistics, by DuckDB's formulas and with its answers for too few rows. */
import type { Expr } from "../../../core/ir/nodes.js";
import { types } from "../../../core/types.js";
import { toDouble } from "../casts/convert.js";
import { all, dbl, given, is, minus, over, plus, real, share, times, when } from "../native.js";
import { divide } from "../values/floats.js";
import type { FoldRule, Primitive, Rows } from "./rows.js";

export const countOf = (rows: Rows, value: Expr): Expr => rows.fold("count", types.BIGINT, value);
export const floatSum = (rows: Rows, value: Expr): Expr => rows.fold("sum", types.DOUBLE, value);
export const floatMean = (rows: Rows, value: Expr): Expr => over(floatSum(rows, value), countOf(rows, value));

const moment = (rows: Rows, primitive: Primitive, x: Expr, y?: Expr): Expr => rows.fold(primitive, types.DOUBLE, x, y);
const spread = (rows: Rows, x: Expr): Expr => moment(rows, "var_pop", x);
const root = (value: Expr): Expr => dbl("sqrt", value);

const ofOne =
  (compute: (rows: Rows, x: Expr) => Expr): FoldRule =>
  (rows, x) =>
    compute(rows, toDouble(x));

/** Only the rows that have both values count. */
const ofPairs =
  (compute: (rows: Rows, y: Expr, x: Expr) => Expr): FoldRule =>
  (rows, y, x) =>
    compute(rows, given([x], toDouble(y)), given([y], toDouble(x)));

/** Gives `build` the count, and the second to fourth central moments. */
function withMoments(rows: Rows, x: Expr, build: (n: Expr, m2: Expr, m3: Expr, m4: Expr) => Expr): Expr {
  const n = countOf(rows, x);
  const powers = [1, 2, 3, 4].map((power) => over(floatSum(rows, dbl("pow", x, power)), n));
  return share([toDouble(n), ...powers], (count, s1, s2, s3, s4) => {
    const mean = (power: number): Expr => dbl("pow", s1, power);
    const m3 = plus(minus(s3, times(times(s2, s1), 3)), times(mean(3), 2));
    const m4 = minus(plus(minus(s4, times(times(s3, s1), 4)), times(times(s2, mean(2)), 6)), times(mean(4), 3));
    const varies = is(rows.fold("min", types.DOUBLE, x), "<", rows.fold("max", types.DOUBLE, x));
    return when(varies, build(count, minus(s2, mean(2)), m3, m4));
  });
}

const slope = (rows: Rows, y: Expr, x: Expr): Expr => divide(moment(rows, "covar_pop", y, x), spread(rows, x));
const correlation = (rows: Rows, y: Expr, x: Expr): Expr =>
  divide(moment(rows, "covar_pop", y, x), times(root(spread(rows, x)), root(spread(rows, y))));

export const statistics: Readonly<Record<string, FoldRule>> = {
  var_pop: ofOne(spread),
  "var_samp variance": ofOne((rows, x) => moment(rows, "var_samp", x)),
  stddev_pop: ofOne((rows, x) => root(spread(rows, x))),
  "stddev_samp stddev": ofOne((rows, x) => root(moment(rows, "var_samp", x))),
  sem: ofOne((rows, x) => root(over(spread(rows, x), countOf(rows, x)))),
  skewness: ofOne((rows, x) =>
    withMoments(rows, x, (n, m2, m3) =>
      when(
        all(is(n, ">", 2), is(m2, ">", 0)),
        over(times(over(root(times(n, minus(n, 1))), minus(n, 2)), m3), dbl("pow", m2, 1.5)),
      ),
    ),
  ),
  kurtosis: ofOne((rows, x) =>
    withMoments(rows, x, (n, m2, _, m4) => {
      const excess = minus(over(times(plus(n, 1), m4), times(m2, m2)), times(minus(n, 1), 3));
      return when(
        all(is(n, ">", 3), is(m2, ">", 0)),
        over(times(minus(n, 1), excess), times(minus(n, 2), minus(n, 3))),
      );
    }),
  ),
  kurtosis_pop: ofOne((rows, x) =>
    withMoments(rows, x, (_n, m2, _m3, m4) => when(is(m2, ">", 0), minus(over(m4, times(m2, m2)), 3))),
  ),
  covar_pop: ofPairs((rows, y, x) => moment(rows, "covar_pop", y, x)),
  covar_samp: ofPairs((rows, y, x) => moment(rows, "covar_samp", y, x)),
  corr: ofPairs(correlation),
  regr_count: ofPairs(countOf),
  regr_avgy: ofPairs(floatMean),
  regr_avgx: ofPairs((rows, _, x) => floatMean(rows, x)),
  regr_syy: ofPairs((rows, y) => times(spread(rows, y), countOf(rows, y))),
  regr_sxx: ofPairs((rows, _, x) => times(spread(rows, x), countOf(rows, x))),
  regr_sxy: ofPairs((rows, y, x) => times(moment(rows, "covar_pop", y, x), countOf(rows, x))),
  regr_slope: ofPairs(slope),
  regr_intercept: ofPairs((rows, y, x) =>
    when(is(spread(rows, x), "<>", 0), minus(floatMean(rows, y), times(slope(rows, y, x), floatMean(rows, x)))),
  ),
  regr_r2: ofPairs((rows, y, x) =>
    when(
      is(spread(rows, x), "<>", 0),
      when(is(spread(rows, y), "=", 0), real(1), dbl("pow", correlation(rows, y, x), 2)),
    ),
  ),
};
