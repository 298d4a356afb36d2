/** Medians, quantiles and the other aggregates that need a group's values in order. */
import { decimal, listOf } from "../../../core/held-types.js";
import { literal, not } from "../../../core/ir/build.js";
import type { Expr } from "../../../core/ir/nodes.js";
import { isFloat, isNumeric, isTemporal, type SqlType, types } from "../../../core/types.js";
import { convert, toDouble } from "../casts/convert.js";
import { fromUnits } from "../casts/numbers.js";
import {
  alike,
  array,
  as,
  at,
  coalesce,
  dbl,
  field,
  filter,
  greatest,
  indexes,
  is,
  long,
  minus,
  nativeArgs,
  over,
  plus,
  real,
  reduce,
  share,
  size,
  spark,
  times,
  transform,
  tuple,
  unknown,
  when,
} from "../native.js";
import { constantText, itemsOrSelf, refuseTypes } from "../rule.js";
import { addMicros, inDays } from "../values/intervals.js";
import { isSame, sorted, sortKey } from "../values/keys.js";
import { microsOf, microsOfTime, timeOfMicros } from "../values/times.js";
import { aroundQuantile, type FoldRule, type Rows } from "./rows.js";
import { countOf } from "./statistics.js";

export const valuesOf = (rows: Rows, value: Expr): Expr => rows.fold("collect_list", listOf(value.type), value);

function between(low: Expr, high: Expr, part: Expr): Expr {
  const { type } = low;
  const way = (count: (value: Expr) => Expr): Expr =>
    as(dbl("round", times(minus(count(high), count(low)), part)), types.BIGINT);
  if (isTemporal(type)) return addMicros(low, way(microsOf));
  if (type.kind === "TIME") return timeOfMicros(plus(microsOfTime(low), way(microsOfTime)));
  if (type.kind === "INTERVAL") return when(is(part, "=", 0), low, inDays(plus(sortKey(low), way(sortKey))));
  if (type.kind !== "DECIMAL") return plus(times(low, minus(1, part)), times(high, part));
  // DuckDB weighs a decimal's digits as doubles, and drops the fraction.
  const units = (value: Expr): Expr =>
    as(times(value, literal(String(10n ** BigInt(type.scale)), decimal(38, 0))), types.DOUBLE);
  const weighed = plus(times(units(low), minus(1, part)), times(units(high), part));
  return when(is(part, "=", 0), low, as(fromUnits(as(as(weighed, types.BIGINT), decimal(19, 0)), type.scale), type));
}

/** A negative fraction counts from the top. */
function continuous(rows: Rows, value: Expr, type: SqlType, written: string): Expr {
  const fraction = real(Number(written) < 0 || written === "-0" ? 1 + Number(written) : Number(written));
  if (isFloat(type)) return as(rows.fold("percentile", types.DOUBLE, toDouble(value), fraction), type);
  return aroundQuantile(sorted(valuesOf(rows, convert(value, type))), fraction, between);
}

function discrete(rows: Rows, value: Expr, _: SqlType, written: string): Expr {
  const ascending = sorted(valuesOf(rows, value));
  const fraction = written.replace("-", "");
  return share([fraction === written ? ascending : alike("reverse", ascending)], (list) => {
    const position = long("ceil", times(size(list), literal(fraction, decimal(20, 18))));
    return at(list, as(greatest(minus(as({ ...position, type: unknown }, types.BIGINT), 1), 0), types.INTEGER));
  });
}

const quantiles =
  (one: typeof continuous): FoldRule =>
  (rows, value, fractions) => {
    const isList = nativeArgs(fractions, "array") !== undefined;
    const type = isList && rows.type.kind === "LIST" ? rows.type.element : rows.type;
    const results = itemsOrSelf(fractions).map((each) => one(rows, value, type, fractionText(each)));
    return when(is(countOf(rows, value), ">", 0), isList ? array(...results) : coalesce(...results));
  };

export const fractionText = (expr: Expr): string =>
  expr.kind === "cast" ? fractionText(expr.operand) : constantText(expr, "a quantile");

const interpolates = ({ type }: Expr): boolean =>
  isNumeric(type) || isTemporal(type) || type.kind === "TIME" || type.kind === "INTERVAL";

/** Each value once, in order, with how often it occurs. */
function tallies(rows: Rows, value: Expr): Expr {
  return share([sorted(valuesOf(rows, value))], (list) => {
    const starts = filter(indexes(size(list)), (i) => not(isSame(at(list, i), at(list, minus(i, 1)))));
    return share([starts], (shared) =>
      transform(shared, (start, n) =>
        tuple([at(list, start), minus(coalesce(at(shared, plus(n, 1)), size(list)), start)]),
      ),
    );
  });
}

export const ordered: Readonly<Record<string, FoldRule>> = {
  median: (rows, value) => (interpolates(value) ? continuous : discrete)(rows, value, rows.type, "0.5"),
  quantile_cont: quantiles(continuous),
  "quantile_disc quantile": quantiles(discrete),
  mad: (rows, value) => {
    if (!isNumeric(rows.type)) return refuseTypes(rows);
    const middle = (list: Expr): Expr => as(aroundQuantile(sorted(list), real(0.5), between), rows.type);
    return share([valuesOf(rows, convert(value, rows.type))], (list) =>
      share([tuple([middle(list)])], (centre) =>
        middle(transform(list, (x) => as(spark("abs", unknown, minus(x, field(centre, 0))), rows.type))),
      ),
    );
  },
  histogram: (rows, value) =>
    when(is(countOf(rows, value), ">", 0), spark("map_from_entries", unknown, tallies(rows, value))),
  entropy: (rows, value) =>
    reduce(tallies(rows, value), real(0), (sum, tally) => {
      const share = over(field(tally, 1), countOf(rows, value));
      return minus(sum, times(share, dbl("log2", share)));
    }),
};
