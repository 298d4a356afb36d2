/** The parts of a time: how each is read, truncated to and counted. */
import { DAY_MICROS, HOUR_MICROS, SECOND_MICROS } from "../../../core/interval.js";
import type { Expr } from "../../../core/ir/nodes.js";
import { isTemporal, types } from "../../../core/types.js";
import { convert } from "../casts/convert.js";
import {
  as,
  given,
  int,
  is,
  lift,
  minus,
  over,
  plus,
  quotient,
  remainder,
  share,
  spark,
  textValue,
  times,
  when,
} from "../native.js";
import { byName, refuse } from "../rule.js";
import { MINUTE_MICROS, MONTH_DAYS, type Parts, storedParts } from "../values/intervals.js";
import { microsOf, microsOfDay, microsOfTime } from "../values/times.js";

export interface Part {
  readonly ofMoment: (time: Expr) => Expr;
  /** Of the microseconds since midnight. */
  readonly ofClock?: (micros: Expr) => Expr;
  readonly ofInterval?: (parts: Parts) => Expr;
  /** The length of a part that is a unit of time. */
  readonly months?: number;
  readonly micros?: number;
  readonly truncate?: (time: Expr) => Expr;
}

/** A string literal is read as a timestamp. */
export const moment = (value: Expr): Expr => (isTemporal(value.type) ? value : convert(value, types.TIMESTAMP));

const year = (time: Expr): Expr => int("year", time);
export const isoYear = (time: Expr): Expr => int("date_part", "YEAROFWEEK", time);
const truncatedTo =
  (unit: string) =>
  (time: Expr): Expr =>
    spark("date_trunc", types.TIMESTAMPTZ, unit, time);
const firstOf = (yearNumber: Expr, day = 1): Expr =>
  spark("make_date", types.DATE, as(yearNumber, types.INTEGER), 1, day);

function years(count: number, ofYear: (year: Expr) => Expr): Part {
  return {
    ofMoment: (time) => ofYear(year(time)),
    ofInterval: ({ months }) => quotient(months, 12 * count),
    months: 12 * count,
    truncate: count === 1 ? truncatedTo("YEAR") : (time) => firstOf(times(quotient(year(time), count), count)),
  };
}

/** Centuries and millennia count from 1, and there is none with the number 0. */
const ordinal =
  (count: number) =>
  (value: Expr): Expr =>
    share([value], (y) => when(is(y, ">", 0), plus(quotient(minus(y, 1), count), 1), minus(quotient(y, count), 1)));

function clockPart(unit: string, micros: number, within?: number): Part {
  const ofClock = (count: Expr): Expr => quotient(within ? remainder(count, within) : count, micros);
  return {
    ofMoment: micros < SECOND_MICROS ? (time) => ofClock(microsOfDay(time)) : (time) => int(unit.toLowerCase(), time),
    ofClock,
    ofInterval: (parts) => ofClock(parts.micros),
    micros,
    truncate: truncatedTo(unit),
  };
}

const ofDay = (ofMoment: Part["ofMoment"]): Part => ({ ofMoment, micros: DAY_MICROS, truncate: truncatedTo("DAY") });
const ofWeek = (ofMoment: Part["ofMoment"]): Part => ({
  ofMoment,
  micros: 7 * DAY_MICROS,
  truncate: truncatedTo("WEEK"),
});
const noOffset = (time: Expr): Expr => given([time], lift(0));
const zero: Part = { ofMoment: noOffset, ofClock: noOffset };
const JULIAN_EPOCH = 2_440_588;

/** The first name of each is also a function. */
export const dateParts: Readonly<Record<string, Part>> = {
  "millennium millennia millenniums millenium mil mils": years(1000, ordinal(1000)),
  "century centuries cent c": years(100, ordinal(100)),
  "decade decades dec decs": years(10, (y) => quotient(y, 10)),
  "year years y yr yrs": years(1, (y) => y),
  "quarter quarters": {
    ofMoment: (time) => int("quarter", time),
    ofInterval: ({ months }) => plus(quotient(remainder(months, 12), 3), 1),
    months: 3,
    truncate: truncatedTo("QUARTER"),
  },
  "month months mon mons": {
    ofMoment: (time) => int("month", time),
    ofInterval: ({ months }) => remainder(months, 12),
    months: 1,
    truncate: truncatedTo("MONTH"),
  },
  "week weeks w weekofyear": ofWeek((time) => int("weekofyear", time)),
  yearweek: ofWeek((value) => share([value], (time) => plus(times(isoYear(time), 100), int("weekofyear", time)))),
  isoyear: { ofMoment: isoYear, truncate: (time) => truncatedTo("WEEK")(firstOf(isoYear(time), 4)) },
  "day days d dayofmonth": { ...ofDay((time) => int("day", time)), ofInterval: ({ days }) => days },
  "dayofweek dow weekday": ofDay((time) => minus(int("dayofweek", time), 1)),
  isodow: ofDay((time) => plus(int("weekday", time), 1)),
  "dayofyear doy": ofDay((time) => int("dayofyear", time)),
  "julian jd": ofDay((time) => plus(over(microsOf(time), DAY_MICROS), JULIAN_EPOCH)),
  "hour hours h hr hrs": clockPart("HOUR", HOUR_MICROS),
  "minute minutes m min mins": clockPart("MINUTE", MINUTE_MICROS, HOUR_MICROS),
  "second seconds s sec secs": clockPart("SECOND", SECOND_MICROS, MINUTE_MICROS),
  "millisecond milliseconds ms msec msecs msecond mseconds": clockPart("MILLISECOND", 1000, MINUTE_MICROS),
  "microsecond microseconds us usec usecs usecond useconds": clockPart("MICROSECOND", 1, MINUTE_MICROS),
  epoch: {
    ...clockPart("SECOND", SECOND_MICROS),
    ofMoment: (time) => over(microsOf(time), SECOND_MICROS),
    ofClock: (micros) => over(micros, SECOND_MICROS),
    // Here a year is 365.25 days.
    ofInterval: ({ months, days, micros }) => {
      const allDays = plus(plus(times(quotient(months, 12), 365.25), times(remainder(months, 12), MONTH_DAYS)), days);
      return plus(times(allDays, 86_400), over(micros, SECOND_MICROS));
    },
  },
  era: { ofMoment: (time) => as(is(year(time), ">", 0), types.INTEGER) },
  timezone_hour: zero,
  timezone_minute: zero,
};

const partsByName = new Map(byName({ ...dateParts, timezone: zero }));

export function partNamed(name: Expr): Part {
  const text =
    textValue(name) ?? refuse("a date part that is not a constant", "Use a CASE over calls with constant parts.");
  return partsByName.get(text.toLowerCase()) ?? refuse(`the date part '${text}'`);
}

export function readPart({ ofMoment, ofClock, ofInterval }: Part, value: Expr): Expr {
  const { kind } = value.type;
  if (kind === "INTERVAL")
    return ofInterval
      ? share([value], (shared) => ofInterval(storedParts(shared)))
      : refuse("this part of an INTERVAL");
  if (kind === "TIME") return ofClock ? ofClock(microsOfTime(value)) : refuse("this part of a TIME");
  return ofMoment(moment(value));
}
