/** Long work is cut into chunks, each with its own reads and its own commit. */

import type { Interval } from "../../interval.js";
import { dirtiedBy, edgesOf, readBy, type Unit } from "../../plan/unit.js";
import { DAY, type Instant, partitionAt, partitionsIn, shift } from "../../time.js";
import type { Inputs } from "../staleness.js";

export interface ChunkLimits {
  /** How much time the partitions of one chunk may cover together. A chunk always holds one. */
  readonly days: number;
  /** How many input rows one chunk may read, unless its margins alone would make that wasteful. */
  readonly rows: number;
}

/** Each separate window is a branch of an OR in every filter. */
const MAX_WINDOWS = 100;

const daysIn = (interval: Interval): number => Math.max(0, shift(0, interval, 1) / DAY);

/** Three times the margins that a chunk reads twice, so that they add at most a third, kept from 7 to 90 days. */
export function backfillDays({ analysis }: Unit): number {
  const widths = analysis.references.map(({ reach }) => (reach ? daysIn(reach.before) + daysIn(reach.after) : 0));
  const margins = Math.max(0, ...widths) + (analysis.lateness ? daysIn(analysis.lateness.length) : 0);
  return Math.min(90, Math.max(7, Math.ceil(3 * margins)));
}

/** `starts` are sorted. */
export function chunksOf(starts: readonly Instant[], unit: Unit, inputs: Inputs, limits: ChunkLimits): Instant[][] {
  const edges = edgesOf(unit);
  const chunks: Instant[][] = [];
  const begin = () => ({ starts: [] as Instant[], days: 0, rows: 0, firstRows: 0, windows: 0, end: Number.NaN });
  let chunk = begin();

  /** The input rows that a partition reads and the one that ends at `previous` does not. */
  function addedRows(start: Instant, previous: Instant | undefined): number {
    let rows = 0;
    for (const edge of edges) {
      const read = (at: Instant) => readBy(edge, [partitionAt(at, unit.clock.grain)]);
      const seen = previous === undefined ? undefined : read(previous).at(-1)?.end;
      const content = inputs.get(edge.input)?.content.partitions;
      for (const { start: from, end } of edge.clock ? read(start) : []) {
        const fresh = partitionsIn({ start: Math.max(from, seen ?? from), end }, edge.clock?.grain ?? "day");
        for (const at of fresh) rows += content?.get(at)?.rows ?? 0;
      }
    }
    return rows;
  }

  for (const start of starts) {
    const { end } = partitionAt(start, unit.clock.grain);
    const days = (end - start) / DAY;
    const isFull =
      chunk.days + days > limits.days + 1e-9 ||
      (start !== chunk.end && chunk.windows === MAX_WINDOWS) ||
      chunk.rows + addedRows(start, chunk.starts.at(-1)) > Math.max(limits.rows, 2 * chunk.firstRows);
    if (isFull && chunk.starts.length > 0) chunk = begin();
    if (chunk.starts.length === 0) chunks.push(chunk.starts);
    chunk.rows += addedRows(start, chunk.starts.at(-1));
    chunk.firstRows ||= chunk.rows;
    chunk.days += days;
    chunk.windows += start === chunk.end ? 0 : 1;
    chunk.end = end;
    chunk.starts.push(start);
  }
  return chunks;
}

/**
 * The next run is likely to replace the partitions that the inputs' newest ones reach. In long work they get a chunk of
 * their own, so that their rows are stored together, and deleting them rewrites no others.
 */
export function withTailApart(chunks: readonly Instant[][], unit: Unit, inputs: Inputs): Instant[][] {
  const reached = edgesOf(unit).flatMap((edge) => {
    const newest = inputs.get(edge.input)?.content.partitions.pages.at(-1)?.last;
    return edge.clock && newest !== undefined ? dirtiedBy(edge, [partitionAt(newest, edge.clock.grain)]) : [];
  });
  const [last = [], first] = [chunks.at(-1), Math.min(...reached.map(({ start }) => start))];
  const at = last.findIndex((start) => start >= first);
  return chunks.length > 1 && at > 0 ? [...chunks.slice(0, -1), last.slice(0, at), last.slice(at)] : [...chunks];
}
