/** Arithmetic operators, which DuckDB overloads for numbers, times, intervals and lists. */
import { DAY_MICROS } from "../../../core/interval.js";
import type { Call, Expr } from "../../../core/ir/nodes.js";
import { isInteger, isNumeric, isTemporal, isTimestamp, types } from "../../../core/types.js";
import { convert, toDouble, toInt, toLong } from "../casts/convert.js";
import {
  all,
  big,
  dbl,
  given,
  int,
  is,
  long,
  minus,
  negate,
  over,
  plus,
  quotient,
  remainder,
  share,
  spark,
  times,
  when,
} from "../native.js";
import { type Area, refuseTypes } from "../rule.js";
import { truncateFloat } from "../values/floats.js";
import {
  addMicros,
  inDays,
  MONTH_DAYS,
  makeInterval,
  mapParts,
  type Parts,
  shift,
  storedParts,
  withParts,
} from "../values/intervals.js";
import { asTimestamp, microsOf, microsOfTime, timeOfMicros } from "../values/times.js";
import { floatDivision, inResultType, modulo, wholeDivision } from "./arithmetic.js";

const isText = (value: Expr): boolean => value.type.kind === "VARCHAR";
const isInterval = (value: Expr): boolean => value.type.kind === "INTERVAL";
const toInterval = (value: Expr): Expr => convert(value, types.INTERVAL);

/** Like `withParts`, for a result that is an interval itself and should stay open to the next operator. */
const reshaped = (interval: Expr, map: (parts: Parts) => Parts): Expr =>
  withParts(interval, (parts) => makeInterval(map(parts)));

export const negated = (interval: Expr): Expr => reshaped(interval, (parts) => mapParts(parts, negate));

/** A time, or an interval, and an interval added to it. */
function moved(call: Call, start: Expr, interval: Expr): Expr {
  if (call.type.kind === "INTERVAL") {
    return withParts(toInterval(start), (a) =>
      reshaped(interval, (b) => mapParts(a, (part, name) => plus(part, b[name]))),
    );
  }
  if (call.type.kind !== "TIME") return withParts(interval, (parts) => shift(convert(start, call.type), parts));
  const micros = plus(microsOfTime(convert(start, types.TIME)), storedParts(interval).micros);
  return timeOfMicros(long("pmod", micros, DAY_MICROS));
}

function add(call: Call, a: Expr, b?: Expr): Expr {
  const { type } = call;
  if (!b) return convert(a, type);
  if (isNumeric(type)) return inResultType(call, [a, b], plus);
  if (type.kind === "LIST") return refuseTypes(call);
  const [first, second] = isTemporal(b.type) || (b.type.kind === "TIME" && !isTemporal(a.type)) ? [b, a] : [a, b];
  if (type.kind === "DATE")
    return spark(
      "date_add",
      type,
      ...(isInteger(first.type) ? [convert(second, type), toInt(first)] : [first, toInt(second)]),
    );
  if (second.type.kind === "TIME") return addMicros(asTimestamp(first), microsOfTime(second));
  return isInterval(first) && isText(second) && type.kind !== "INTERVAL"
    ? moved(call, second, first)
    : moved(call, first, toInterval(second));
}

/** DuckDB works in whole milliseconds, and rounds the earlier time down and the later one toward 1970. */
const zonedDifference = (a: Expr, b: Expr): Expr =>
  share([a, b], (x, y) => {
    const isNegative = is(x, "<", y);
    return share([when(isNegative, x, y), when(isNegative, y, x), when(isNegative, -1, 1)], (early, late, sign) => {
      const [below, rest] = [long("pmod", early, 1000), remainder(late, 1000)];
      // So a millisecond that is borrowed from the very first one of 1970 is not paid back.
      const borrowed = when(all(is(late, ">", 0), is(late, "<", below)), 1000, 0);
      const length = plus(minus(late, early), borrowed);
      const days = quotient(plus(length, when(is(rest, "<", 0), minus(below, rest), big(0))), DAY_MICROS);
      return makeInterval({ days: times(days, sign), micros: times(minus(length, times(days, DAY_MICROS)), sign) });
    });
  });

function subtract(call: Call, a: Expr, b?: Expr): Expr {
  const { type } = call;
  if (!b) return isNumeric(type) ? inResultType(call, [a], negate) : negated(toInterval(a));
  const moment = [a, b].find((value) => isTemporal(value.type))?.type;
  if (isNumeric(type)) {
    return moment ? int("datediff", convert(a, moment), convert(b, moment)) : inResultType(call, [a, b], minus);
  }
  if (type.kind === "DATE") return spark("date_sub", type, convert(a, type), toInt(b));
  if (type.kind !== "INTERVAL" || !moment) return moved(call, a, negated(toInterval(b)));
  const count = (value: Expr): Expr =>
    microsOf(isText(value) ? convert(value, isTimestamp(moment) ? moment : types.TIMESTAMP) : value);
  const isZoned = [a, b].some((value) => value.type.kind === "TIMESTAMPTZ");
  return isZoned ? zonedDifference(count(a), count(b)) : inDays(minus(count(a), count(b)));
}

/** What is left of a month goes to the days, and of a day to the clock, rounded to a millionth at each step. */
function scaled(interval: Expr, factor: Expr): Expr {
  const rounded = (value: Expr): Expr => over(dbl("rint", times(value, 1e6)), 1e6);
  const fraction = (value: Expr): Expr => remainder(value, 1);
  return share([interval, factor], (shared, by) => {
    const { months, days, micros } = mapParts(storedParts(shared), (part) => times(part, by));
    return share([rounded(times(fraction(months), MONTH_DAYS))], (spilledDays) =>
      share([rounded(times(plus(fraction(days), fraction(spilledDays)), 86_400))], (seconds) =>
        makeInterval({
          months,
          days: plus(plus(truncateFloat(days), truncateFloat(spilledDays)), truncateFloat(over(seconds, 86_400))),
          micros: dbl("rint", plus(micros, times(remainder(seconds, 86_400), 1e6))),
        }),
      ),
    );
  });
}

function multiply(call: Call, a: Expr, b: Expr): Expr {
  if (isNumeric(call.type)) return inResultType(call, [a, b], times);
  const [interval, factor] = isInterval(b) || isNumeric(a.type) ? [toInterval(b), a] : [toInterval(a), b];
  if (!isInteger(factor.type)) return scaled(interval, toDouble(factor));
  return share([toLong(factor)], (by) =>
    withParts(interval, (parts) => {
      const product = mapParts(parts, (part) =>
        part.kind === "literal" && part.value === "0" ? part : times(part, by),
      );
      return makeInterval(
        Object.values(product).every(({ kind }) => kind === "literal")
          ? { ...product, micros: given([by], product.micros) }
          : product,
      );
    }),
  );
}

const divided = (call: Call, a: Expr, b: Expr): Expr =>
  isNumeric(call.type) ? floatDivision(call, a, b) : scaled(toInterval(a), over(1, toDouble(b)));

export const operators: Area = {
  title: "Arithmetic",
  rules: {
    "+ add date_add": add,
    "- subtract": subtract,
    "* multiply": multiply,
    "/": divided,
    "// divide": wholeDivision,
    "% mod": modulo,
  },
  limits: [],
};
