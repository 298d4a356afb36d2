/**
 * Rows that a source has dropped for their age. What a model made of them is history: no rebuild gives it back, so
 * such a partition is kept as it is.
 */
import type { Source } from "../model/project.js";
import { floorTo, type Grain, type Instant, partitionAt, partitionsIn, shift, type Window, widen } from "../time.js";
import type { Recipe } from "./state.js";
import { dirtiedBy, type Edge } from "./unit.js";

/** Numbers of rows, by partition. */
export type Counts = ReadonlyMap<Instant, number>;

/** What is remembered of a source. */
export interface Census {
  readonly present: Counts;
  readonly expired: Counts;
}

/** A partition that starts before `shrinking` may expire row by row, and one before `vanishing` as a whole. */
interface Cutoffs {
  readonly shrinking: Instant;
  readonly vanishing: Instant;
}

const NEVER = Number.NEGATIVE_INFINITY;

/** They count back from the newest partition, so a source that was emptied has none. */
export function cutoffsOf({ retention, changesWithin }: Source, grain: Grain, present: Counts, now: Instant): Cutoffs {
  const starts = [...present.keys()].sort((a, b) => a - b);
  // A stray date in the future must not make every deletion look like expiry.
  const newest = starts.findLast((start) => start <= now) ?? starts[0];
  if (newest === undefined) return { shrinking: NEVER, vanishing: NEVER };
  const shrinking = retention ? shift(partitionAt(newest, grain).end, retention, -1) : NEVER;
  const settled = changesWithin ? floorTo(shift(newest, changesWithin, -1), grain) : NEVER;
  return { shrinking: Math.min(shrinking, newest), vanishing: Math.max(Math.min(shrinking, newest), settled) };
}

/** Rows that come back, as from an archive, are no longer expired. */
export function nextCensus(before: Census, present: Counts, { shrinking, vanishing }: Cutoffs): Census {
  const starts = [...new Set([...before.expired.keys(), ...before.present.keys()])].sort((a, b) => a - b);
  const expired = starts.map((start): [Instant, number] => {
    const [had, has] = [before.present.get(start) ?? 0, present.get(start) ?? 0];
    const isOfAge = start < (has === 0 ? vanishing : shrinking);
    return [start, (before.expired.get(start) ?? 0) + (has > had || isOfAge ? had - has : 0)];
  });
  return { present, expired: new Map(expired.filter(([, rows]) => rows > 0)) };
}

/** So many source rows that belong in this window have expired. */
export interface Loss extends Window {
  readonly rows: number;
}

/** What an input lacks for its readers. */
export interface Expiry {
  readonly losses: readonly Loss[];
  /** All that the source ever held before this time has expired, whether or not a run saw it. */
  readonly floor: Instant;
}

export const noExpiry: Expiry = { losses: [], floor: NEVER };

export const lossesOf = (counts: Counts, grain: Grain): Loss[] =>
  [...counts].map(([start, rows]) => ({ ...partitionAt(start, grain), rows }));

export const expiryOf = ({ present, expired }: Census, grain: Grain, { vanishing }: Cutoffs): Expiry => ({
  losses: lossesOf(expired, grain),
  floor: [...present.keys()].reduce((a, b) => Math.min(a, b), vanishing),
});

/** What the inputs of one table lack. */
export interface Shortfall {
  /** The expired rows in reach of each partition. */
  readonly expired: Counts;
  /** By input. */
  readonly floors: ReadonlyMap<string, Instant>;
}

/** The edges that say which partitions there are. Beside a bounded one, an input that is read whole is a lookup. */
export function drivingEdges(edges: readonly Edge[]): readonly Edge[] {
  const bounded = edges.filter(({ reaches }) => reaches.length > 0);
  return bounded.length > 0 ? bounded : edges;
}

/** Where no reach is known, rows are taken to belong to the partition of their own time. */
export function shortfallOf(grain: Grain, inputs: readonly (readonly [Edge, Expiry])[]): Shortfall {
  const expired = new Map<Instant, number>();
  for (const [edge, { losses }] of inputs) {
    for (const loss of losses) {
      const windows = edge.reaches.length > 0 ? dirtiedBy(edge, [loss]) : [widen(loss, grain)];
      for (const start of windows.flatMap((window) => partitionsIn(window, grain)))
        expired.set(start, (expired.get(start) ?? 0) + loss.rows);
    }
  }
  return { expired, floors: new Map(inputs.map(([{ input }, { floor }]) => [input, floor])) };
}

/** Whether a partition was made from rows that have expired since. `fed` are the inputs that have rows in its reach now. */
export function isHistory(partition: Window, built: Recipe, fed: readonly string[], shortfall: Shortfall): boolean {
  const { expired, floors } = shortfall;
  if ((expired.get(partition.start) ?? 0) > (built.expired ?? 0)) return true;
  const starves = [...floors.keys()].every((input) => !fed.includes(input));
  const recorded = Object.keys(built.inputs);
  // Of rows that ingot did not compute, as in a table that it adopted, nothing says what they were made from.
  const gone =
    recorded.length > 0 ? recorded.filter((input) => !fed.includes(input)) : starves ? [...floors.keys()] : [];
  // The mark outlasts the source's name and its settings.
  return gone.some((input) => built.kept || partition.end <= (floors.get(input) ?? NEVER));
}
