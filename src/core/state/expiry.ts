/**
 * Rows that a source has dropped for their age. What a model made of them is history: no rebuild gives it back, so
 * such a partition is kept as it is.
 */

import { type Fingerprints, noRows } from "../fingerprint.js";
import { inAnyZone } from "../ir/clock.js";
import type { Source } from "../model/project.js";
import { dirtiedBy, type Edge } from "../plan/unit.js";
import {
  type Coding,
  codingOf,
  contains,
  floorTo,
  type Grain,
  type Instant,
  partitionAt,
  partitionsIn,
  sameCoding,
  shift,
  stepPartitions,
  type Window,
  widen,
  windowsOf,
  yearTenThousand,
} from "../time.js";
import type { Provenance } from "./provenance.js";

/** A number for each partition. */
export type Counts = ReadonlyMap<Instant, number>;

/** What a source holds. */
export interface Contents {
  readonly present: Fingerprints["partitions"];
  /** Of what the hashes depend on besides the rows. Absent where that is not known. */
  readonly basis?: string | undefined;
}

/** What is remembered of a source. */
export interface Census extends Contents {
  /** How many rows. It is 0 where all have come back. */
  readonly expired: Counts;
  /** When a run last saw a partition that is still there change, other than by expiry. */
  readonly revised: Counts;
  /** Of the clock that cut these partitions. */
  readonly coding?: Coding | undefined;
  readonly recut?: Recut | undefined;
}

/** The last change of a source's zone or encoding, by which rows moved between partitions though none expired. */
export interface Recut {
  /** The one under which rows last expired. */
  readonly from: Coding;
  readonly at: Instant;
  /** How many rows had expired by then. */
  readonly expired: number;
  /** Of the source as it was cut before. A partition that the change emptied is not one that expired. */
  readonly floor: Instant;
  /** The partitions that may lack rows and that others may have moved into or out of. What is kept of them no longer fits. */
  readonly torn: readonly Instant[];
}

/** A partition that starts before `shrinking` may expire row by row, and one before `vanishing` as a whole. */
interface Cutoffs {
  readonly shrinking: Instant;
  readonly vanishing: Instant;
}

const NEVER = Number.NEGATIVE_INFINITY;

/** They count back from the newest partition, so a source that was emptied has none. */
export function cutoffsOf(
  { retention, changesWithin }: Source,
  grain: Grain,
  { present }: Contents,
  now: Instant,
): Cutoffs {
  const starts = [...present.keys()].sort((a, b) => a - b);
  // A stray date in the future must not make every deletion look like expiry.
  const newest = starts.findLast((start) => start <= now) ?? starts[0];
  if (newest === undefined) return { shrinking: NEVER, vanishing: NEVER };
  const shrinking = retention ? shift(partitionAt(newest, grain).end, retention, -1) : NEVER;
  const settled = changesWithin ? floorTo(shift(newest, changesWithin, -1), grain) : NEVER;
  return { shrinking: Math.min(shrinking, newest), vanishing: Math.max(Math.min(shrinking, newest), settled) };
}

/** Rows that come back, as from an archive, are no longer expired. */
export function nextCensus(
  before: Census,
  contents: Contents,
  { shrinking, vanishing }: Cutoffs,
  now: Instant,
): Census {
  const [expired, revised] = [new Map(before.expired), new Map(before.revised)];
  for (const start of new Set([...before.present.keys(), ...contents.present.keys()])) {
    const [had = noRows, has = noRows] = [before.present.get(start), contents.present.get(start)];
    const lacking = expired.get(start) ?? 0;
    const expires = has.rows < had.rows && start < (has.rows === 0 ? vanishing : shrinking);
    const differs = has.rows !== had.rows || (before.basis === contents.basis && has.hash !== had.hash);
    if (expires || (lacking > 0 && has.rows > had.rows)) expired.set(start, Math.max(0, lacking + had.rows - has.rows));
    else if (differs) revised.set(start, now);
    if (expires && has.rows === 0) revised.delete(start);
  }
  return { ...before, ...contents, expired, revised };
}

const expiredRows = ({ expired }: Census): number => [...expired.values()].reduce((a, b) => a + b, 0);

/** The change, for as long as no row has expired since. */
const lastRecut = (census: Census): Recut | undefined =>
  census.recut?.expired === expiredRows(census) ? census.recut : undefined;

const floorOf = (census: Census, latest: Instant): Instant =>
  [...census.present.keys()].reduce((a, b) => Math.min(a, b), Math.min(latest, lastRecut(census)?.floor ?? latest));

/** The same rows, cut by another coding. Going back to the one under which rows expired tears nothing. */
export function recutCensus(before: Census, contents: Contents, coding: Coding, grain: Grain, now: Instant): Census {
  const held = [...before.present.keys(), ...contents.present.keys()];
  const near = inAnyZone(inAnyZone(windowsOf(held, grain))).map((window) => widen(window, grain));
  const floor = floorOf(before, yearTenThousand);
  const lacking = [...before.expired].flatMap(([start, rows]) => (rows > 0 ? start : []));
  const from = lastRecut(before)?.from ?? codingOf(before.coding);
  // Rows from before the floor may have expired while no run watched.
  const torn = [stepPartitions(floor, grain, -1), ...lacking].filter((start) =>
    near.some((each) => contains(each, start)),
  );
  const recut = { from, at: now, expired: expiredRows(before), floor, torn: sameCoding(from, coding) ? [] : torn };
  return { ...before, ...contents, coding, recut };
}

/** A number of a census, for the source rows that belong in this window. */
export interface Entry extends Window {
  readonly value: number;
}

/** What an input passes on to its readers, of the censuses of the sources that it rests on. */
export interface Expiry {
  readonly expired: readonly Entry[];
  readonly revised: readonly Entry[];
  /** All that the input ever held before this time has expired, whether or not a run saw it. */
  readonly floor: Instant;
}

export const noExpiry: Expiry = { expired: [], revised: [], floor: NEVER };

export const entriesOf = (counts: Counts, grain: Grain): Entry[] =>
  [...counts].map(([start, value]) => ({ ...partitionAt(start, grain), value }));

export function expiryOf(census: Census, grain: Grain, { vanishing }: Cutoffs): Expiry {
  const { expired, revised, recut } = census;
  const torn = new Map(recut?.torn.map((start) => [start, recut.at]));
  return {
    expired: entriesOf(expired, grain),
    revised: [...entriesOf(revised, grain), ...entriesOf(torn, grain)],
    floor: floorOf(census, vanishing),
  };
}

/** Rows from before the floor of one input may well come from another. */
export const commonFloor = (floors: readonly Instant[]): Instant => (floors.length > 0 ? Math.min(...floors) : NEVER);

/** What the inputs of one table lack. */
export interface Shortfall {
  /** The expired rows in reach of each partition. */
  readonly expired: Counts;
  /** When a source last changed within its reach, other than by expiry. */
  readonly revised: Counts;
  /** By input. */
  readonly floors: ReadonlyMap<string, Instant>;
}

/** Whether rows have expired, or may have, from some input. */
export const mayExpire = ({ floors, expired, revised }: Shortfall): boolean =>
  [...floors.values()].some(Number.isFinite) || expired.size + revised.size > 0;

/** The edges that say which partitions there are. Beside a bounded one, an input that is read whole is a lookup. */
export function drivingEdges(edges: readonly Edge[]): readonly Edge[] {
  const bounded = edges.filter(({ reaches }) => reaches.length > 0);
  return bounded.length > 0 ? bounded : edges;
}

/** Where no reach is known, rows are taken to belong to the partition of their own time. */
export function shortfallOf(grain: Grain, inputs: readonly (readonly [Edge, Expiry])[]): Shortfall {
  function inReach(which: "expired" | "revised", combine: (a: number, b: number) => number): Counts {
    const counts = new Map<Instant, number>();
    for (const [edge, expiry] of inputs) {
      for (const entry of expiry[which]) {
        const windows = edge.reaches.length > 0 ? dirtiedBy(edge, [entry]) : [widen(entry, grain)];
        for (const start of windows.flatMap((window) => partitionsIn(window, grain)))
          counts.set(start, combine(counts.get(start) ?? 0, entry.value));
      }
    }
    return counts;
  }
  return {
    expired: inReach("expired", (a, b) => a + b),
    revised: inReach("revised", Math.max),
    floors: new Map(inputs.map(([{ input }, { floor }]) => [input, floor])),
  };
}

/** Whether a partition was made from rows that have expired since. `now` has a digest of each input with rows in its reach. */
export function isHistory(
  partition: Window,
  built: Provenance,
  now: Provenance["inputs"],
  shortfall: Shortfall,
): boolean {
  const expired = shortfall.expired.get(partition.start);
  if ((expired ?? 0) > (built.expired ?? 0)) return true;
  const inputs = [...shortfall.floors.keys()];
  const starves = inputs.every((input) => !(input in now));
  // The mark outlasts a source's name, place and settings. Only rows that are seen to be back remove it.
  if (built.kept && expired === undefined) return starves || inputs.some((input) => built.inputs[input] !== now[input]);
  // Of rows that ingot did not compute, as in a table that it adopted, nothing says what they were made from.
  const isUnrecorded = Object.keys(built.inputs).length === 0;
  return [...shortfall.floors].some(
    ([input, floor]) => partition.end <= floor && (isUnrecorded ? starves : input in built.inputs && !(input in now)),
  );
}
