import type { Interval } from "./interval.js";

/**
 * Milliseconds since 1970, in UTC. Of a clock with a zone it is the local time, counted as if that were UTC, so that
 * every day has 24 hours here. Partitions start on whole hours, so their edges need nothing finer;
 * the solver, which compares single rows, works in microseconds.
 */
export type Instant = number;

/** Half-open, [start, end). */
export interface Window {
  readonly start: Instant;
  readonly end: Instant;
}

/** "week" starts on Monday. */
export const grains = ["hour", "day", "week", "sunday-week", "month", "quarter", "year"] as const;
export type Grain = (typeof grains)[number];

/** The first three are of integers. "local_time" is a timestamp that is in its clock's zone already. */
export const encodings = ["epoch_seconds", "epoch_milliseconds", "yyyymmdd", "local_time"] as const;
export type Encoding = (typeof encodings)[number];

/** The milliseconds in one step of an epoch. */
export const epochUnit = (encoding: Encoding | undefined): number | undefined =>
  encoding === "epoch_seconds" ? 1000 : encoding === "epoch_milliseconds" ? 1 : undefined;

/** How a column's values give the times that decide their partitions. With neither key, they are those times. */
export interface Coding {
  readonly zone?: string | undefined;
  readonly encoding?: Encoding | undefined;
}

/** Only the keys that are set. */
export const codingOf = ({ zone, encoding }: Coding = {}): Coding => ({
  ...(zone && { zone }),
  ...(encoding && { encoding }),
});

/** For digests and comparisons. It is empty for a plain clock. */
export const codingKey = ({ zone, encoding }: Coding = {}): string[] =>
  [encoding, zone?.toLowerCase()].flatMap((each) => each ?? []);

export const sameCoding = (a: Coding | undefined, b: Coding | undefined): boolean =>
  String(codingKey(a)) === String(codingKey(b));

export const isUtc = (zone: string): boolean => /^(etc\/)?(utc|gmt)$/i.test(zone);

/** How a table's rows fall into partitions. The column is a date, a timestamp, text or an integer. */
export interface Clock extends Coding {
  readonly column: string;
  readonly grain: Grain;
  /** A column that is assumed to lie in its row's partition. */
  readonly eventTime?: string | undefined;
}

export const HOUR = 3_600_000;
export const DAY = 24 * HOUR;

/** Partitions lie between these. */
export const yearOne: Instant = Date.parse("0001-01-01T00:00:00Z");
export const yearTenThousand: Instant = Date.parse("+010000-01-01T00:00:00Z");

// 1970-01-01 was a Thursday.
const steps: Record<Grain, { readonly length: number; readonly origin: Instant } | { readonly months: number }> = {
  hour: { length: HOUR, origin: 0 },
  day: { length: DAY, origin: 0 },
  week: { length: 7 * DAY, origin: -3 * DAY },
  "sunday-week": { length: 7 * DAY, origin: -4 * DAY },
  month: { months: 1 },
  quarter: { months: 3 },
  year: { months: 12 },
};

export const isCalendarGrain = (grain: Grain): boolean => "months" in steps[grain];

/** Numbers the partitions of a grain consecutively. */
export function partitionIndex(instant: Instant, grain: Grain): number {
  const step = steps[grain];
  if ("length" in step) return Math.floor((instant - step.origin) / step.length);
  const date = new Date(instant);
  return Math.floor(((date.getUTCFullYear() - 1970) * 12 + date.getUTCMonth()) / step.months);
}

export function partitionStart(index: number, grain: Grain): Instant {
  const step = steps[grain];
  return "length" in step ? index * step.length + step.origin : Date.UTC(1970, index * step.months, 1);
}

/** The start of the partition `count` after the one that holds `instant`. */
export const stepPartitions = (instant: Instant, grain: Grain, count: number): Instant =>
  partitionStart(partitionIndex(instant, grain) + count, grain);

export const floorTo = (instant: Instant, grain: Grain): Instant => stepPartitions(instant, grain, 0);
export const ceilTo = (instant: Instant, grain: Grain): Instant => stepPartitions(instant - 1, grain, 1);

export const partitionAt = (instant: Instant, grain: Grain): Window => ({
  start: floorTo(instant, grain),
  end: stepPartitions(instant, grain, 1),
});

/** Rounds outward, because a partly covered partition must be rebuilt whole. */
export const widen = (window: Window, grain: Grain): Window => ({
  start: floorTo(window.start, grain),
  end: ceilTo(window.end, grain),
});

export const isEmpty = (window: Window): boolean => window.end <= window.start;
export const contains = (window: Window, instant: Instant): boolean => window.start <= instant && instant < window.end;
export const overlaps = (a: Window, b: Window): boolean => a.start < b.end && b.start < a.end;

export const countPartitions = (window: Window, grain: Grain): number =>
  isEmpty(window) ? 0 : partitionIndex(window.end - 1, grain) - partitionIndex(window.start, grain) + 1;

/** The starts of the partitions that the window touches. */
export function partitionsIn(window: Window, grain: Grain): Instant[] {
  const first = partitionIndex(window.start, grain);
  return Array.from({ length: countPartitions(window, grain) }, (_, offset) => partitionStart(first + offset, grain));
}

/** The same instants as sorted windows that neither touch nor overlap. */
export function mergeWindows(windows: Iterable<Window>): Window[] {
  const merged: Window[] = [];
  for (const window of [...windows].filter((each) => !isEmpty(each)).sort((a, b) => a.start - b.start)) {
    const last = merged.at(-1);
    if (last && window.start <= last.end) merged[merged.length - 1] = { ...last, end: Math.max(last.end, window.end) };
    else merged.push(window);
  }
  return merged;
}

/** The instant that lies an interval later, or with -1 earlier. A day that the month lacks becomes its last. */
export function shift(instant: Instant, { months, micros }: Interval, sign: 1 | -1): Instant {
  const month = partitionAt(stepPartitions(instant, "month", sign * months), "month");
  const day = Math.min(month.start + floorTo(instant, "day") - floorTo(instant, "month"), month.end - DAY);
  return day + (instant - floorTo(instant, "day")) + (sign * micros) / 1000;
}

export const windowsOf = (partitions: Iterable<Instant>, grain: Grain): Window[] =>
  mergeWindows([...partitions].map((start) => partitionAt(start, grain)));

/** `2026-04-10` at midnight, otherwise `2026-04-10 08:00:00`. The day after 9999-12-31 is `10000-01-01`. */
export function formatInstant(instant: Instant): string {
  const [date = "", time = ""] = new Date(instant).toISOString().replace(/^\+0*/, "").split("T");
  return instant % DAY === 0 ? date : `${date} ${time.slice(0, 8)}`;
}

/** `["2026-04-09", "2026-04-13"]`. */
export const windowJson = (window: Window): [string, string] => [
  formatInstant(window.start),
  formatInstant(window.end),
];

export const formatWindow = (window: Window): string =>
  `[${formatInstant(window.start)}, ${formatInstant(window.end)})`;

/** A date, or a date and a time after a space or `T`, with seconds optional. Always UTC. */
export function parseInstant(text: string): Instant | undefined {
  const match = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d)(:\d\d(?:\.\d+)?)?(?:Z|\+00(?::00)?)?)?$/.exec(text.trim());
  if (!match) return undefined;
  const [, date = "", minutes = "00:00", seconds = ":00"] = match;
  const instant = Date.parse(`${date}T${minutes}${seconds}Z`);
  // Date.parse rolls February 30 over into March.
  return Number.isNaN(instant) || !new Date(instant).toISOString().startsWith(date) ? undefined : instant;
}

/** The instant that a clock's value stands for, given as text. */
export function instantOf(value: string, encoding: Encoding | undefined): Instant | undefined {
  const unit = epochUnit(encoding);
  if (unit) return /^-?\d+$/.test(value) ? Number(value) * unit : undefined;
  return parseInstant(encoding === "yyyymmdd" ? value.replace(/^(\d{4})(\d\d)(\d\d)$/, "$1-$2-$3") : value);
}

/** Follows the name of a clock's column. */
export const zoneText = (clock: Coding | undefined): string => (clock?.zone ? ` in ${clock.zone}` : "");
