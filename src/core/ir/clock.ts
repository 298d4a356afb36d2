/** A clock column as the time that decides its partition, and the conditions that pick some partitions' rows. */

import { present } from "../diagnostic.js";
import {
  type Clock,
  type Coding,
  ceilTo,
  codingOf,
  DAY,
  epochUnit,
  formatInstant,
  type Instant,
  mergeWindows,
  type Window,
  yearOne,
  yearTenThousand,
} from "../time.js";
import { findNamed, isInteger, isTemporal, isTimestamp, type SqlType, types } from "../types.js";
import {
  and,
  call,
  cast,
  columnNamed,
  compare,
  derived,
  ifElse,
  literal,
  nullOf,
  or,
  selectAll,
  text,
} from "./build.js";
import type { Derived, Expr, Query, Scan } from "./nodes.js";

/** The part of a coding that bears on a column of this type. A date and text are local as they stand. */
export function codingFor(type: SqlType, { zone, encoding }: Coding): Coding {
  if (isInteger(type)) return { encoding, zone: epochUnit(encoding) ? zone : undefined };
  return type.kind === "TIMESTAMPTZ" || (isTimestamp(type) && encoding !== "local_time") ? { zone } : {};
}

/** Its values are not themselves the times of its partitions. */
export const isCoded = (type: SqlType, coding: Coding): boolean => Object.values(codingFor(type, coding)).some(Boolean);

/** How a scan's rows are cut into partitions. Undefined for a plain clock, of which a record has no such key. */
export function partitionCoding(from: Scan): Coding | undefined {
  const { clock } = from;
  const type = clock && findNamed(from.columns, clock.column)?.type;
  return type && isCoded(type, clock) ? codingOf(codingFor(type, clock)) : undefined;
}

const bigint = (value: number): Expr => literal(String(value), types.BIGINT);
/** An engine still skips row groups through a cast that cannot fail. */
const asBigint = (value: Expr): Expr =>
  cast(value, types.BIGINT, /HUGEINT|UBIGINT/.test(value.type.kind) ? "try" : "strict");
const inRange = (value: Expr, low: Expr, high: Expr): Expr =>
  and([compare(">=", value, low), compare("<", value, high)]);

/** The time that an integer stands for. One far out of range is an error. */
export function decoded(value: Expr, { encoding }: Coding): Expr {
  const unit = epochUnit(encoding);
  if (!unit) return call("try_strptime", [cast(value, types.VARCHAR), text("%Y%m%d")], types.TIMESTAMP);
  const count = cast(value, types.BIGINT);
  return call("epoch_ms", [unit === 1 ? count : call("*", [count, bigint(unit)], types.BIGINT)], types.TIMESTAMP);
}

/** The least integer that stands for this instant or a later one. */
export function encoded(instant: Instant, { encoding }: Coding): number {
  const unit = epochUnit(encoding);
  if (unit) return Math.ceil(instant / unit);
  const day = new Date(ceilTo(instant, "day"));
  return day.getUTCFullYear() * 10_000 + (day.getUTCMonth() + 1) * 100 + day.getUTCDate();
}

/** The integers that may stand for a time, half-open. With fewer than eight digits, `2026111` could be one of three days. */
const validIntegers = (coding: Coding): readonly [number, number] => [
  encoded(epochUnit(coding.encoding) ? yearOne : Date.UTC(1000, 0, 1), coding),
  encoded(yearTenThousand, coding),
];

/** Whether the stored value lies in a window, with no function of the column, so that an engine can skip files and row groups. */
function valueIn(column: Expr, windows: readonly Window[], coding: Coding): Expr {
  const atMidnight = windows.every(({ start, end }) => start % DAY === 0 && end % DAY === 0);
  const asTime = column.type.kind === "DATE" && !atMidnight ? cast(column, types.TIMESTAMP) : clockTime(column, {});
  const value = coding.encoding ? asBigint(column) : asTime;
  const bound = (instant: Instant): Expr =>
    coding.encoding ? bigint(encoded(instant, coding)) : cast(text(formatInstant(instant)), value.type);
  return or(windows.map(({ start, end }) => inRange(value, bound(start), bound(end))));
}

/**
 * The time that decides a row's partition: local, where the clock has a zone. It is NULL for text or an integer that is
 * no time. Text is cast, since its order as text depends on how it is written.
 */
export function clockTime(column: Expr, coding: Coding): Expr {
  const { zone, encoding } = codingFor(column.type, coding);
  if (encoding) {
    const [low, high] = validIntegers(coding);
    const isValid = inRange(asBigint(column), bigint(low), bigint(high));
    return clockTime(ifElse(isValid, decoded(column, coding), nullOf(types.TIMESTAMP)), { zone });
  }
  if (!zone) return isTemporal(column.type) ? column : cast(column, types.TIMESTAMP, "try");
  const instant = column.type.kind === "TIMESTAMPTZ" ? column : cast(cast(column, types.TIMESTAMP), types.TIMESTAMPTZ);
  return call("timezone", [text(zone), instant], types.TIMESTAMP);
}

/** The same, but a value that needs no reading is left as it is. */
export const timeUnder = (value: Expr, coding: Coding): Expr =>
  isCoded(value.type, coding) ? clockTime(value, coding) : value;

/** The times in UTC that can be local times of these windows, in any zone. */
export const inAnyZone = (windows: readonly Window[]): Window[] =>
  mergeWindows(windows.map(({ start, end }) => ({ start: start - DAY, end: end + DAY })));

/**
 * Whether a clock column lies in one of the windows. A local day is told by the engine's own zone database, as it is in
 * the user's SQL, and need not be one stretch of time: some zones have turned their clocks back across midnight.
 */
export function inWindows(column: Expr, windows: readonly Window[], given: Coding): Expr {
  const coding = codingFor(column.type, given);
  const near = valueIn(column, coding.zone ? inAnyZone(windows) : windows, coding);
  const isExact = !coding.zone && coding.encoding !== "yyyymmdd";
  return isExact ? near : and([near, valueIn(clockTime(column, coding), windows, {})]);
}

/** Whether a row lies in one of these windows of its table's clock. */
export const rowInWindows = (from: Scan | Derived, clock: Clock, windows: readonly Window[]): Expr =>
  inWindows(columnNamed(from, clock.column), windows, clock);

/** The condition that `within` puts on a scan's rows. */
export const scanFilter = (from: Scan): Expr | undefined =>
  from.within && rowInWindows(from, present<Clock>(from.clock, "clock"), from.within);

/** Rows in place of a scan's, with the same columns by position. A scan's `within` still applies. */
export function standIn(from: Scan, rows: Query): Derived {
  const all = derived(rows, from.alias);
  const filter = from.within && from.clock && rowInWindows(all, from.clock, from.within);
  return { ...(filter ? derived(selectAll(all, filter), from.alias) : all), columns: from.columns, span: from.span };
}
