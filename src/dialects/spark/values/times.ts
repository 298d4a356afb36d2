/** Dates, timestamps and times of day as counts, and back. The session is in UTC. */

import { decimal } from "../../../core/held-types.js";
import { DAY_MICROS, HOUR_MICROS, SECOND_MICROS } from "../../../core/interval.js";
import { isNull, not } from "../../../core/ir/build.js";
import type { Expr } from "../../../core/ir/nodes.js";
import { types } from "../../../core/types.js";
import {
  type Arg,
  as,
  big,
  concat,
  is,
  lift,
  long,
  plus,
  quotient,
  remainder,
  share,
  spark,
  str,
  textValue,
  times,
  when,
} from "../native.js";
import { refuse } from "../rule.js";
import { addUnits, MINUTE_MICROS } from "./intervals.js";

export const asTimestamp = (time: Expr): Expr => as(time, types.TIMESTAMP);
export const asDate = (time: Expr): Expr => as(time, types.DATE);
export const microsOf = (time: Expr): Expr => long("unix_micros", as(time, types.TIMESTAMPTZ));
export const fromMicros = (micros: Arg): Expr => spark("timestamp_micros", types.TIMESTAMPTZ, micros);
export const microsOfDay = (time: Expr): Expr => long("pmod", microsOf(time), DAY_MICROS);

export const clockMicros = (hours: Expr, minutes: Expr, micros: Expr): Expr =>
  plus(plus(times(hours, big(HOUR_MICROS)), times(minutes, big(MINUTE_MICROS))), micros);

/** The microseconds since midnight of a TIME. */
export const microsOfTime = (time: Expr): Expr =>
  share([time], (text) => {
    const part = (start: number): Expr => as(str("substr", text, start, 2), types.BIGINT);
    const seconds = as(str("substr", text, 7), decimal(8, 6));
    return clockMicros(part(1), part(4), as(times(seconds, SECOND_MICROS), types.BIGINT));
  });

/** `01:02:03.5`, for a count that is not negative. The hours may pass 24. */
export const clockText = (count: Expr): Expr =>
  share([count], (micros) => {
    const numbers = [
      quotient(micros, HOUR_MICROS),
      remainder(quotient(micros, MINUTE_MICROS), 60),
      remainder(quotient(micros, SECOND_MICROS), 60),
      remainder(micros, SECOND_MICROS),
    ];
    const padded = str("format_string", "%02d:%02d:%02d.%06d", ...numbers);
    return when(not(isNull(micros)), str("regexp_replace", padded, "\\.?0{0,6}$(?<=\\..{0,6})", ""));
  });

export const timeOfMicros = (micros: Expr): Expr => as(clockText(micros), types.TIME);

/** DuckDB reads a zone's name whatever its case, and Spark does not. */
function zoneName(zone: Expr): Expr {
  const name = textValue(zone);
  if (name === undefined) return zone;
  try {
    return lift(new Intl.DateTimeFormat("en", { timeZone: name }).resolvedOptions().timeZone);
  } catch {
    return refuse(`the time zone '${name}'`, "Use a name such as 'Europe/Paris'.");
  }
}

export const toLocalTime = (instant: Expr, zone: Expr): Expr =>
  spark("convert_timezone", types.TIMESTAMP, "UTC", zoneName(zone), asTimestamp(instant));

/** Of the two instants that a repeated local hour can mean, DuckDB takes the later and Spark the earlier. */
export const fromLocalTime = (time: Expr, timeZone: Expr): Expr =>
  share([asTimestamp(time), zoneName(timeZone)], (local, zone) => {
    const toUtc = (value: Expr): Expr => spark("convert_timezone", types.TIMESTAMP, zone, "UTC", value);
    const byLaterOffset = addUnits("HOUR", lift(-3), toUtc(addUnits("HOUR", lift(3), local)));
    return as(when(is(toLocalTime(byLaterOffset, zone), "=", local), byLaterOffset, toUtc(local)), types.TIMESTAMPTZ);
  });

/** The microseconds that the digits after a decimal point stand for. More than six are dropped. */
export const fractionMicros = (digits: Expr): Expr => as(str("substr", concat(digits, "000000"), 1, 6), types.BIGINT);
