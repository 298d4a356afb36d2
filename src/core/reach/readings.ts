/**
 * A reading is a fixed function of a value: the time that an integer stands for, or an instant's local time in a zone.
 * The solver need not know a zone's offsets. Equal values have equal readings, and that is what ties a local day in the
 * SQL to a partition of a clock in the same zone.
 */

import { HOUR_MICROS } from "../interval.js";
import { codingFor } from "../ir/clock.js";
import { type Coding, codingKey } from "../time.js";
import type { SqlType } from "../types.js";
import { between, stack, startsOf } from "./distance.js";
import { all, always, type Formula, gap, isTime, proved, readingOf, type Variable } from "./formula.js";
import { type Knowledge, unknown } from "./solve.js";

/** No zone is further than this from UTC. */
export const zoneOffset = between(-16 * HOUR_MICROS, 16 * HOUR_MICROS);

/** The names of the readings that lead from a column to its partition's time, in order. */
const stepsOf = (type: SqlType, coding: Coding): string[] => codingKey(codingFor(type, coding));

/** The time that decides the partition of a value. */
export const timeVariable = (value: Variable, type: SqlType, coding: Coding): Variable =>
  stepsOf(type, coding).reduce(readingOf, value);

/** What holds of that time for any value. */
export function codingFacts(value: Variable, type: SqlType, coding: Coding): Formula {
  const { zone, encoding } = codingFor(type, coding);
  const [instant, time] = [timeVariable(value, type, { encoding }), timeVariable(value, type, coding)];
  return all(
    isTime(instant, encoding === "yyyymmdd" ? startsOf("day") : 0),
    zone ? gap(time, instant, zoneOffset) : always,
  );
}

/** What is known of a value, given what is known of the time that decides its partition. */
export function knownByTime(time: Knowledge, type: SqlType, coding: Coding): Knowledge {
  const { zone, encoding } = codingFor(type, coding);
  const steps = stepsOf(type, coding);
  const instant = zone ? { ...time, ...proved({ ...time, ...stack(time, zoneOffset) }) } : time;
  const readings = [
    ...(encoding ? [[steps.slice(0, 1), instant] as const] : []),
    ...(zone ? [[steps, time] as const] : []),
  ];
  return readings.length === 0 ? time : { ...(encoding ? unknown : instant), isNull: time.isNull, readings };
}
