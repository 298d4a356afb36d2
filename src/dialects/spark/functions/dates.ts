import { DAY_MICROS, HOUR_MICROS, SECOND_MICROS } from "../../../core/interval.js";
import type { Expr } from "../../../core/ir/nodes.js";
import { isInteger, isTemporal, type SqlType, types } from "../../../core/types.js";
import { convert, roundedUnits, toDouble, toInt, toLong } from "../casts/convert.js";
import {
  all,
  any,
  as,
  big,
  choose,
  dbl,
  floorQuotient,
  given,
  int,
  is,
  least,
  lift,
  long,
  minus,
  nativeArgs,
  none,
  plus,
  quotient,
  raise,
  remainder,
  share,
  spark,
  str,
  struct,
  times,
  when,
} from "../native.js";
import { type Area, type Rule, refuse, refuseTypes } from "../rule.js";
import { roundHalfAway } from "../values/floats.js";
import {
  addMicros,
  addUnits,
  constantParts,
  lengthInMicros,
  MINUTE_MICROS,
  MONTH_DAYS,
  makeInterval,
  mapParts,
  type Parts,
  shift,
  storedParts,
  withParts,
} from "../values/intervals.js";
import {
  asDate,
  asTimestamp,
  clockMicros,
  fromLocalTime,
  fromMicros,
  microsOf,
  microsOfDay,
  microsOfTime,
  timeOfMicros,
  toLocalTime,
} from "../values/times.js";
import { dateParts, isoYear, moment, type Part, partNamed, readPart } from "./date-parts.js";
import { negated } from "./operators.js";
import { fieldNamed } from "./records.js";

const partFunctions = Object.entries(dateParts).map(([names, part]): [string, Rule] => [
  names
    .split(" ")
    .filter((name, i) => i === 0 || ["weekofyear", "dayofmonth", "weekday"].includes(name))
    .join(" "),
  (_, value) => readPart(part, value),
]);

const datePart: Rule = ({ type }, name, value) => {
  const names = nativeArgs(name, "array");
  if (!names || type.kind !== "STRUCT") return readPart(partNamed(name), value);
  return share([value], (time) =>
    given(
      [time],
      struct(type.fields.map((each, i) => [each.name, as(readPart(partNamed(names[i] ?? name), time), each.type)])),
    ),
  );
};

const truncate: Rule = (call, name, value) => {
  const { truncate: ofMoment, months, micros = 0 } = partNamed(name);
  if (!ofMoment) return refuseTypes(call);
  if (value.type.kind !== "INTERVAL") return ofMoment(moment(value));
  const multiple = (count: Expr, unit: number): Expr => times(quotient(count, unit), unit);
  return share([value], (interval) => {
    const parts = storedParts(interval);
    if (months) return makeInterval({ months: multiple(parts.months, months) });
    if (micros >= DAY_MICROS)
      return makeInterval({ months: parts.months, days: multiple(parts.days, micros / DAY_MICROS) });
    return makeInterval({ ...parts, micros: multiple(parts.micros, micros || 1) });
  });
};

/** Microseconds since 1970, since midnight, or in all. */
function countOf(value: Expr): Expr {
  if (value.type.kind === "INTERVAL") return withParts(value, lengthInMicros);
  return value.type.kind === "TIME" ? microsOfTime(value) : microsOf(moment(value));
}

const monthNumber = (value: Expr): Expr =>
  share([value], (time) => plus(times(int("year", time), 12), minus(int("month", time), 1)));

/** Two times, where a string literal takes the type of the other. */
function pair(a: Expr, b: Expr): readonly [Expr, Expr] {
  const typed = (value: Expr, other: Expr): Expr =>
    value.type.kind === "VARCHAR" && other.type.kind !== "VARCHAR" ? convert(value, other.type) : value;
  return [typed(a, b), typed(b, a)];
}

/** Counts the boundaries that lie between two times. Weeks are whole sevens of days. */
const boundaries: Rule = (call, name, from, to) => {
  const { months, micros, ofMoment } = partNamed(name);
  const [start, end] = pair(from, to);
  const apart = (count: (time: Expr) => Expr): Expr => minus(count(end), count(start));
  if (months) return apart((time) => floorQuotient(monthNumber(moment(time)), months));
  if (!micros) return ofMoment === isoYear ? apart((time) => isoYear(moment(time))) : refuseTypes(call);
  if (micros >= DAY_MICROS)
    return quotient(int("datediff", asDate(moment(end)), asDate(moment(start))), micros / DAY_MICROS);
  return apart((time) => floorQuotient(countOf(time), micros));
};

/** A month has passed when the later time is on the last day of a shorter one. */
function wholeMonths(from: Expr, to: Expr): Expr {
  return share([asTimestamp(moment(from)), asTimestamp(moment(to))], (a, b) => {
    const [start, end] = [when(is(a, "<", b), a, b), when(is(a, "<", b), b, a)];
    const count = share([minus(monthNumber(end), monthNumber(start))], (n) =>
      minus(n, when(is(addUnits("MONTH", n, start), ">", end), 1, 0)),
    );
    return given([a, b], times(count, when(is(a, "<", b), 1, -1)));
  });
}

/** With a time zone, DuckDB counts hours and longer units between whole milliseconds, and months from the first time. */
function wholeZonedUnits({ months, micros }: Part, from: Expr, to: Expr): Expr {
  const inMillis = [floorQuotient(countOf(from), 1000), quotient(countOf(to), 1000)] as const;
  if (micros) return quotient(minus(inMillis[1], inMillis[0]), micros / 1000);
  if (!months) return refuse("a count of ISO years between times with a zone", "Cast both to TIMESTAMP.");
  const whole = share(
    inMillis.map((count) => fromMicros(times(count, 1000))),
    (start, end) =>
      share([minus(monthNumber(end), monthNumber(start))], (n) => {
        const passes = (op: "<" | ">"): Expr => all(is(n, op, 0), is(addUnits("MONTH", n, start), op, end));
        return minus(
          n,
          choose(
            [
              [passes(">"), 1],
              [passes("<"), -1],
            ],
            0,
          ),
        );
      }),
  );
  return quotient(whole, months);
}

const wholeUnits: Rule = (call, name, from, to) => {
  const part = partNamed(name);
  const { months, micros, ofMoment } = part;
  const [start, end] = pair(from, to);
  const isZoned = [start, end].some(({ type }) => type.kind === "TIMESTAMPTZ");
  if (isZoned && (micros ?? HOUR_MICROS) >= HOUR_MICROS) return wholeZonedUnits(part, start, end);
  if (months || ofMoment === isoYear) return quotient(wholeMonths(start, end), months ?? 12);
  return micros ? quotient(minus(countOf(end), countOf(start)), micros) : refuseTypes(call);
};

/** Subtracts field by field, borrowing the days of the earlier time's month. */
function age(later: Expr, earlier: Expr): Expr {
  return share([asTimestamp(moment(later)), asTimestamp(moment(earlier))], (a, b) =>
    share([when(is(a, "<", b), b, a), when(is(a, "<", b), a, b)], (end, start) => {
      const clock = minus(microsOfDay(end), microsOfDay(start));
      const borrowed = (count: Expr): Expr => when(is(count, "<", 0), 1, 0);
      return share([minus(minus(int("day", end), int("day", start)), borrowed(clock))], (days) => {
        const parts: Parts = {
          months: minus(minus(monthNumber(end), monthNumber(start)), borrowed(days)),
          days: plus(days, times(borrowed(days), int("day", spark("last_day", types.DATE, start)))),
          micros: long("pmod", clock, DAY_MICROS),
        };
        return makeInterval(mapParts(parts, (part) => times(part, when(is(a, "<", b), -1, 1))));
      });
    }),
  );
}

const MONDAY_2000 = Date.UTC(2000, 0, 3) * 1000;
const JANUARY_2000 = 2000 * 12;

/** The third argument is an offset, an origin or a time zone. A bucket of months starts on the first of a month. */
const bucket: Rule = (call, width, value, third?: Expr) => {
  const { months, days, micros } =
    constantParts(convert(width, types.INTERVAL)) ?? refuse("a bucket width that is not a constant");
  const length = days * DAY_MICROS + micros;
  if (!isTemporal(call.type) || months < 0 || length < 0 || months > 0 === length > 0) return refuseTypes(call);
  if (third?.type.kind === "VARCHAR") {
    if (call.type.kind !== "TIMESTAMPTZ") return refuseTypes(call);
    const instant = convert(value, call.type);
    // Days and months are those of the zone's calendar. Shorter buckets run evenly from a midnight there.
    if (micros === 0) return fromLocalTime(bucket(call, width, toLocalTime(instant, third)), third);
    return bucket(call, width, instant, fromLocalTime(fromMicros(big(MONDAY_2000)), third));
  }
  const offset = third?.type.kind === "INTERVAL" ? third : undefined;
  const origin = offset ? undefined : third;
  const shifted = call.type.kind === "TIMESTAMPTZ" ? call.type : types.TIMESTAMP;
  const moved = (time: Expr, by: Expr | undefined): Expr =>
    by ? withParts(by, (parts) => shift(as(time, shifted), parts)) : time;
  const time = moved(asTimestamp(moment(value)), offset && negated(offset));
  const floored = (count: Expr, start: Expr, size: number): Expr =>
    share([count], (n) => minus(n, long("pmod", minus(n, start), big(size))));
  if (months === 0)
    return moved(
      asTimestamp(fromMicros(floored(microsOf(time), origin ? microsOf(origin) : big(MONDAY_2000), length))),
      offset,
    );
  const month = floored(monthNumber(time), origin ? monthNumber(origin) : lift(JANUARY_2000), months);
  return moved(addUnits("MONTH", minus(month, JANUARY_2000), asTimestamp(lift("2000-01-01"))), offset);
};

const inMicros = (count: Expr, unit: number): Expr => as(roundHalfAway(times(toDouble(count), unit)), types.BIGINT);

/** The fraction is rounded by itself. */
const secondsInMicros = (seconds: Expr): Expr =>
  share([toDouble(seconds)], (count) =>
    plus(times(as(count, types.BIGINT), SECOND_MICROS), inMicros(remainder(count, 1), SECOND_MICROS)),
  );

function clock(hours: Expr, minutes: Expr, seconds: Expr): Expr {
  return share([toLong(hours), toLong(minutes), secondsInMicros(seconds)], (h, m, micros) => {
    const total = clockMicros(h, m, micros);
    const isBad = any(
      is(least(h, m, micros), "<", 0),
      is(m, ">", 59),
      is(micros, ">=", 61 * SECOND_MICROS),
      is(total, ">", DAY_MICROS),
    );
    return when(isBad, raise("Time out of range"), total);
  });
}

const makeDate = (parts: readonly Expr[]): Expr => spark("make_date", types.DATE, ...parts.slice(0, 3).map(toInt));

const makeTimestamp: Rule = ({ args, type }) => {
  const [first = none, month = none, day = none, hours, minutes, seconds, zone] = args;
  if (!hours || !minutes || !seconds) return fromMicros(toLong(first));
  if (type.kind !== "TIMESTAMPTZ") return addMicros(asTimestamp(makeDate(args)), clock(hours, minutes, seconds));
  // With a time zone, a part that is out of range spills over into the next.
  const local = shift(asTimestamp(makeDate([first, lift(1), lift(1)])), {
    months: minus(toInt(month), 1),
    days: minus(toInt(day), 1),
    micros: clockMicros(toLong(hours), toLong(minutes), secondsInMicros(seconds)),
  });
  return zone ? fromLocalTime(local, zone) : local;
};

const intervalOf =
  (part: keyof Parts, unit: number): Rule =>
  (_, count) =>
    makeInterval({
      [part]: isInteger(count.type) || part !== "micros" ? times(toLong(count), unit) : inMicros(count, unit),
    });

const now =
  (name: string, type: SqlType): Rule =>
  () =>
    spark(name, type);

const lastDay = (time: Expr): Expr => spark("last_day", types.DATE, moment(time));

export const dates: Area = {
  title: "Dates, times and intervals",
  rules: {
    ...Object.fromEntries(partFunctions),
    "date_part datepart": datePart,
    "date_trunc datetrunc": truncate,
    "date_diff datediff": boundaries,
    "date_sub datesub": wholeUnits,
    age: (_, a, b?: Expr) => (b ? age(a, b) : age(spark("current_date", types.DATE), a)),
    ago: ({ type }, interval) =>
      withParts(negated(convert(interval, types.INTERVAL)), (parts) => shift(spark("current_timestamp", type), parts)),
    normalized_interval: (_, interval) =>
      share([countOf(convert(interval, types.INTERVAL))], (micros) =>
        makeInterval({
          months: floorQuotient(micros, MONTH_DAYS * DAY_MICROS),
          days: long("pmod", floorQuotient(micros, DAY_MICROS), MONTH_DAYS),
          micros: long("pmod", micros, DAY_MICROS),
        }),
      ),
    time_bucket: bucket,
    dayname: (_, time) => str("date_format", moment(time), "EEEE"),
    monthname: (_, time) => str("date_format", moment(time), "MMMM"),
    last_day: (_, time) => lastDay(time),
    days_in_month: (_, time) => int("day", lastDay(time)),
    nanosecond: (_, value) => times(readPart(partNamed(lift("microsecond")), value), 1000),
    epoch_us: (_, value) => countOf(value),
    epoch_ns: (_, value) => times(countOf(value), 1000),
    "epoch_ms make_timestamp_ms": ({ type }, value) => {
      if (type.kind !== "BIGINT") return fromMicros(times(toLong(value), 1000));
      return isTemporal(value.type) ? roundedUnits(countOf(value), 1000) : quotient(countOf(value), 1000);
    },
    to_timestamp: (_, seconds) => fromMicros(as(dbl("rint", times(toDouble(seconds), SECOND_MICROS)), types.BIGINT)),
    make_date: (call) => {
      const [only, month] = call.args;
      if (month || !only) return makeDate(call.args);
      if (isInteger(only.type)) return spark("date_from_unix_date", types.DATE, toInt(only));
      return share([only], (parts) => makeDate(["year", "month", "day"].map((name) => fieldNamed(parts, lift(name)))));
    },
    make_time: (_, hours, minutes, seconds) => timeOfMicros(clock(hours, minutes, seconds)),
    "make_timestamp make_timestamptz": makeTimestamp,
    timezone: (call, zone, time?: Expr) => {
      if (!time) return readPart(partNamed(lift("timezone")), zone);
      if (zone.type.kind !== "VARCHAR" || !isTemporal(call.type)) return refuseTypes(call);
      return call.type.kind === "TIMESTAMPTZ"
        ? fromLocalTime(moment(time), zone)
        : toLocalTime(convert(time, types.TIMESTAMPTZ), zone);
    },
    to_millennia: intervalOf("months", 12_000),
    to_centuries: intervalOf("months", 1200),
    to_decades: intervalOf("months", 120),
    to_years: intervalOf("months", 12),
    to_quarters: intervalOf("months", 3),
    to_months: intervalOf("months", 1),
    to_weeks: intervalOf("days", 7),
    to_days: intervalOf("days", 1),
    to_hours: intervalOf("micros", HOUR_MICROS),
    to_minutes: intervalOf("micros", MINUTE_MICROS),
    to_seconds: intervalOf("micros", SECOND_MICROS),
    to_milliseconds: intervalOf("micros", 1000),
    to_microseconds: intervalOf("micros", 1),
    "now current_timestamp get_current_timestamp transaction_timestamp current_localtimestamp localtimestamp": now(
      "current_timestamp",
      types.TIMESTAMPTZ,
    ),
    "today current_date": now("current_date", types.DATE),
  },
  limits: [
    "The name of a part and the width of a bucket must be constants.",
    "`time_bucket` takes no TIME.",
    "`date_sub` counts no ISO years between times with a zone.",
  ],
};
