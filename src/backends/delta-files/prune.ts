/** What the log alone says about the clock values in a file. When in doubt, a file is read. */
import { codingFor, inAnyZone } from "../../core/ir/clock.js";
import type { ClockField } from "../../core/plan/write.js";
import { type Coding, codingKey, floorTo, instantOf, mergeWindows, overlaps, type Window } from "../../core/time.js";
import { findNamed, isInteger, isTemporal } from "../../core/types.js";
import { type Column, columnsOf } from "./columns.js";
import type { DataFile, Snapshot } from "./protocol.js";

/** A tag on the files that ingot cut by period: its `periodName`, then the period's start and end, as JSON. */
export const periodTag = "ingot.period";

/** A day of one zone says nothing exact of the days of another. */
export const periodName = (physical: string, coding: Coding): string => [physical, ...codingKey(coding)].join(" ");

interface Extent {
  /** Holds every value that is not NULL. Absent when that is not known. */
  readonly window?: Window | undefined;
  readonly hasNulls: boolean;
}

const nothing: Window = { start: Number.NEGATIVE_INFINITY, end: Number.NEGATIVE_INFINITY };

/** Statistics cut timestamps down to whole milliseconds. */
function between(low: unknown, high: unknown, { zone, encoding }: Coding): Window | undefined {
  const [start, last] = [low, high].map((value) => instantOf(String(value), encoding));
  if (start === undefined || last === undefined) return undefined;
  const window = { start, end: last + 1 };
  return zone ? inAnyZone([window])[0] : window;
}

function extentOf(
  file: DataFile,
  { name, stored, physical }: Column,
  { metadata }: Snapshot,
  clock: ClockField,
): Extent {
  const coding = codingFor(clock.type, clock);
  if (metadata.partitionColumns.includes(name)) {
    const value = file.partitionValues[physical.name] ?? null;
    return value === null
      ? { window: nothing, hasNulls: true }
      : { window: between(value, value, coding), hasNulls: false };
  }
  const [tagged, start, end] = JSON.parse(file.tags?.[periodTag] ?? "[]");
  if (tagged === periodName(physical.name, clock)) return { window: { start, end }, hasNulls: false };
  const stats = JSON.parse(file.stats ?? "{}");
  const [low, high, nulls] = [stats.minValues, stats.maxValues, stats.nullCount].map((each) => each?.[physical.name]);
  // Text does not sort as the times that it spells.
  const window = isTemporal(stored) || isInteger(stored) || low === high ? between(low, high, coding) : undefined;
  // Between 20260430 and 20260501 lie numbers that are no day.
  return { window, hasNulls: nulls !== 0 || (coding.encoding === "yyyymmdd" && low !== high) };
}

export interface Overlap {
  /** Every row lies in the windows. */
  readonly whole: readonly DataFile[];
  /** Some may. */
  readonly partly: readonly DataFile[];
}

/** `clock` has the type that it is read as. */
export function filesIn(snapshot: Snapshot, clock: ClockField, windows: readonly Window[]): Overlap {
  const column = findNamed(columnsOf(snapshot.metadata), clock.name);
  if (!column) return { whole: [], partly: snapshot.files };
  const wanted = mergeWindows(windows);
  const [whole, partly]: [DataFile[], DataFile[]] = [[], []];
  for (const file of snapshot.files) {
    const { window, hasNulls } = extentOf(file, column, snapshot, clock);
    // A timestamp that is read as a date falls back to midnight.
    const span =
      window && window !== nothing && clock.type.kind === "DATE"
        ? { ...window, start: floorTo(window.start, "day") }
        : window;
    if (span && !hasNulls && wanted.some(({ start, end }) => start <= span.start && span.end <= end)) whole.push(file);
    else if (!span || wanted.some((each) => overlaps(each, span))) partly.push(file);
  }
  return { whole, partly };
}
