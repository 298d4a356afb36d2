/** Bruin's run interval, the variables that show it, and the filters and modifiers that move it. */
import { usageError } from "../../core/diagnostic.js";
import { DAY_MICROS, HOUR_MICROS, SECOND_MICROS } from "../../core/interval.js";
import type { ReadOptions } from "../../core/model/reader.js";
import { floorTo, type Instant } from "../../core/time.js";
import { type Callable, fn, parseMoment, str, strftime, TemplateFault, type Value } from "../jinja/index.js";

/** Microseconds since 1970, in UTC. */
export type Micros = bigint;

/** Both ends are included. */
export interface RunInterval {
  readonly start: Micros;
  readonly end: Micros;
}

export const microsOf = (instant: Instant): Micros => BigInt(instant) * 1000n;

export function parseTime(text: string): Micros | undefined {
  try {
    const key = parseMoment(text)?.behaviour.key;
    return typeof key === "bigint" ? key : undefined;
  } catch (error) {
    if (error instanceof TemplateFault) return undefined;
    throw error;
  }
}

/** By default, all of yesterday. A bare date is the midnight that starts it, at either end. */
export function runInterval({ window, interval, startedAt }: ReadOptions): RunInterval {
  if (window && interval) {
    throw usageError({
      code: "bad-window",
      message: "A window and an interval were both given.",
      help: "Give --start-date and --end-date, whose end is included, or --start and --end, whose end is not.",
    });
  }
  if (window) return { start: microsOf(window.start), end: microsOf(window.end) - 1n };
  const today = microsOf(floorTo(startedAt, "day"));
  const bound = (flag: string, text: string | undefined, otherwise: Micros): Micros => {
    const time = text === undefined ? otherwise : parseTime(text.trim());
    if (time !== undefined) return time;
    const help = "Write a date such as 2026-04-10, or a time such as 2026-04-10T08:00:00.";
    throw usageError({ code: "bad-window", message: `${flag} got "${text}", which is not a date or a time.`, help });
  };
  const start = bound("--start-date", interval?.start, today - BigInt(DAY_MICROS));
  const end = bound("--end-date", interval?.end, today - 1n);
  if (start <= end) return { start, end };
  throw usageError({
    code: "bad-window",
    message: `The interval from "${interval?.start ?? strftime(start, "%F")}" to "${interval?.end ?? strftime(end, "%F")}" ends before it starts.`,
    help: "Give both --start-date and --end-date, the earlier first. Each is yesterday by default.",
  });
}

/** Wide enough for any data, and far enough from the years 0 and 10000 that a filter can still move it. */
export const allOfHistory: RunInterval = {
  start: microsOf(Date.UTC(1900, 0, 1)),
  end: microsOf(Date.UTC(3000, 0, 1)) - 1n,
};

export const dateVariables = (prefix: string, time: Micros): Record<string, string> => ({
  [`${prefix}_date`]: strftime(time, "%F"),
  [`${prefix}_date_nodash`]: strftime(time, "%Y%m%d"),
  [`${prefix}_datetime`]: strftime(time, "%FT%T"),
  [`${prefix}_timestamp`]: strftime(time, "%FT%T.%fZ"),
});

const floorMicros = (time: Micros, length: number): Micros =>
  time - (((time % BigInt(length)) + BigInt(length)) % BigInt(length));
const dateOf = (time: Micros): Date => new Date(Number(floorMicros(time, 1000) / 1000n));

type Shift = (time: Micros, count: bigint) => Micros;

const by =
  (length: number): Shift =>
  (time, count) =>
    time + count * BigInt(length);

/** As in Go, a day that the month lacks runs over: a month after January 31 is in March. */
const byMonths: Shift = (time, count) => {
  const date = dateOf(time);
  const moved = new Date(date).setUTCMonth(date.getUTCMonth() + Number(count));
  if (Number.isNaN(moved)) throw new TemplateFault(`No date is ${count} months away.`);
  return time + microsOf(moved - date.getTime());
};

const shifts = {
  ns: (time, count) => time + floorMicros(count, 1000) / 1000n,
  ms: by(1000),
  s: by(SECOND_MICROS),
  m: by(60 * SECOND_MICROS),
  h: by(HOUR_MICROS),
  d: by(DAY_MICROS),
  M: byMonths,
} satisfies Record<string, Shift>;

/** Moves a time by a modifier such as `-2d`. Undefined when the text is not one. */
export function modified(time: Micros, modifier: string): Micros | undefined {
  if (modifier === "" || modifier === "0") return time;
  const [, count, unit] = /^([-+]?\d{1,6}|[-+]?\d{1,18}(?=ns|ms|s))(ns|ms|s|m|h|d|M)$/.exec(modifier) ?? [];
  return count === undefined ? undefined : shifts[unit as keyof typeof shifts](time, BigInt(count));
}

/** A date as a filter receives it: its wall-clock time, and how to write another in the same form. */
function readWritten(value: Value | undefined): { time: Micros; write(time: Micros): string } {
  const text = str(value);
  const [, date = "", separator, clock = "", fraction = "", zone = ""] =
    /^(\d{4}-\d\d-\d\d|\d{8})(?:([ T])(\d\d:\d\d(?::\d\d)?)(\.\d+)?(Z|[-+]\d\d:?\d\d)?)?$/.exec(text) ?? [];
  const dashed = date.replace(/^(\d{4})(\d\d)/, "$1-$2-");
  const time = parseTime(separator ? `${dashed} ${clock}${fraction}` : dashed);
  if (time === undefined)
    throw new TemplateFault(`"${text}" is not a date.`, "Apply this filter to a value such as start_date.");
  const format =
    (date === dashed ? "%F" : "%Y%m%d") + (separator ? separator + (clock.length > 5 ? "%T" : "%H:%M") : "");
  const fractionOf = (moved: Micros): string =>
    strftime(moved, ".%f").padEnd(fraction.length, "0").slice(0, fraction.length);
  return { time, write: (moved) => strftime(moved, format) + fractionOf(moved) + zone };
}

const moving = (move: (time: Micros, argument: string) => Micros): Callable =>
  fn(["value", "count"], (value, argument) => {
    const { time, write } = readWritten(value);
    const moved = move(time, str(argument));
    const year = dateOf(moved).getUTCFullYear();
    if (year >= 1 && year <= 9999) return write(moved);
    throw new TemplateFault("This filter moves the date outside the years 1 to 9999.", "Move it by less.");
  });

const adding = (shift: Shift): Callable =>
  moving((time, count) => {
    if (/^[-+]?\d{1,12}$/.test(count)) return shift(time, BigInt(count));
    throw new TemplateFault(`This filter needs a whole number, and got "${count}".`, "Write it as in add_days(-1).");
  });

const truncating = (grain: "year" | "month" | "day" | "hour"): Callable =>
  moving((time) => microsOf(floorTo(dateOf(time).getTime(), grain)));

export const dateFilters: Readonly<Record<string, Callable>> = {
  add_years: adding((time, count) => byMonths(time, 12n * count)),
  add_months: adding(byMonths),
  add_days: adding(shifts.d),
  date_add: adding(shifts.d),
  add_hours: adding(shifts.h),
  add_minutes: adding(shifts.m),
  add_seconds: adding(shifts.s),
  add_milliseconds: adding(shifts.ms),
  truncate_year: truncating("year"),
  truncate_month: truncating("month"),
  truncate_day: truncating("day"),
  truncate_hour: truncating("hour"),
  date_format: fn(["value", "format"], (value, format) => strftime(readWritten(value).time, str(format))),
};
