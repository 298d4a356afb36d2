/** What the log alone says about the clock values in a file. When in doubt, a file is read. */
import { floorTo, mergeWindows, overlaps, parseInstant, type Window } from "../../core/time.js";
import { type Field, findNamed, isTemporal } from "../../core/types.js";
import { type Column, columnsOf } from "./columns.js";
import type { DataFile, Snapshot } from "./protocol.js";

/** A tag on the files that ingot cut by period: the column's physical name, then the period's start and end, as JSON. */
export const periodTag = "ingot.period";

interface Extent {
  /** Holds every value that is not NULL. Absent when that is not known. */
  readonly window?: Window | undefined;
  readonly hasNulls: boolean;
}

const nothing: Window = { start: Number.NEGATIVE_INFINITY, end: Number.NEGATIVE_INFINITY };

/** Statistics cut timestamps down to whole milliseconds. */
function between(low: unknown, high: unknown): Window | undefined {
  const [start, last] = [low, high].map((value) => (typeof value === "string" ? parseInstant(value) : undefined));
  return start === undefined || last === undefined ? undefined : { start, end: last + 1 };
}

function extentOf(file: DataFile, { name, stored, physical }: Column, { metadata }: Snapshot): Extent {
  if (metadata.partitionColumns.includes(name)) {
    const value = file.partitionValues[physical.name] ?? null;
    return value === null ? { window: nothing, hasNulls: true } : { window: between(value, value), hasNulls: false };
  }
  const [tagged, start, end] = JSON.parse(file.tags?.[periodTag] ?? "[]");
  if (tagged === physical.name) return { window: { start, end }, hasNulls: false };
  const stats = JSON.parse(file.stats ?? "{}");
  const [low, high, nulls] = [stats.minValues, stats.maxValues, stats.nullCount].map((each) => each?.[physical.name]);
  // Text does not sort as the times that it spells.
  return { window: isTemporal(stored) || low === high ? between(low, high) : undefined, hasNulls: nulls !== 0 };
}

export interface Overlap {
  /** Every row lies in the windows. */
  readonly whole: readonly DataFile[];
  /** Some may. */
  readonly partly: readonly DataFile[];
}

/** `clock` has the type that it is read as. */
export function filesIn(snapshot: Snapshot, clock: Field, windows: readonly Window[]): Overlap {
  const column = findNamed(columnsOf(snapshot.metadata), clock.name);
  if (!column) return { whole: [], partly: snapshot.files };
  const wanted = mergeWindows(windows);
  const [whole, partly]: [DataFile[], DataFile[]] = [[], []];
  for (const file of snapshot.files) {
    const { window, hasNulls } = extentOf(file, column, snapshot);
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
