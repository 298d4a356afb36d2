/** What a source's `append_only` and `changes_within` let a run trust, and when its row counts show them to be false. */

import type { Diagnostic } from "../../core/diagnostic.js";
import type { Fingerprints } from "../../core/fingerprint.js";
import { formatInterval } from "../../core/interval.js";
import type { Source } from "../../core/model/project.js";
import type { Content } from "../../core/state/content.js";
import { floorTo, formatInstant, type Instant, shift, stepPartitions } from "../../core/time.js";

/**
 * A partition before this has the same rows while it has as many. Stray dates must not move it past the partitions that
 * still change, so it counts back from the newest one that is not in the future and follows closely on another.
 */
export function horizonOf({ appendOnly, changesWithin, clock }: Source, before: Fingerprints, now: Instant): Instant {
  if (appendOnly || !changesWithin || !clock) return Number.POSITIVE_INFINITY;
  const back = (start: Instant): Instant => floorTo(shift(start, changesWithin, -1), clock.grain);
  const starts = [...before.partitions.keys()].filter((start) => start <= now).sort((a, b) => b - a);
  const newest = starts.find((start, index) => {
    const previous = starts[index + 1];
    return previous !== undefined && previous >= stepPartitions(back(start), clock.grain, -1);
  });
  return newest === undefined ? Number.NEGATIVE_INFINITY : back(newest);
}

/** A partition whose number of rows has changed. */
export interface Recount {
  readonly start: Instant;
  readonly had: number;
  readonly has: number;
}

export function recountsOf(before: Content, counts: Fingerprints): Recount[] {
  const recounts: Recount[] = [];
  let remaining = 0;
  for (const page of before.partitions.pages) {
    page.entries().forEach(({ rows: had }, start) => {
      const has = counts.partitions.get(start)?.rows ?? 0;
      if (has > 0) remaining++;
      if (has !== had) recounts.push({ start, had, has });
    });
  }
  if (remaining === counts.partitions.size) return recounts;
  counts.partitions.forEach(({ rows: has }, start) => {
    if (!before.partitions.has(start)) recounts.push({ start, had: 0, has });
  });
  return recounts;
}

interface Counted {
  readonly before: Fingerprints;
  readonly counts: Fingerprints;
  readonly recounts: readonly Recount[];
  readonly horizon: Instant;
}

/** Old partitions may go whole, and under `retention` the oldest that is left may be part of the way out. */
function expiring({ retention, changesWithin }: Source, counts: Fingerprints): (start: Instant) => boolean {
  const starts = [...counts.partitions.keys()].sort((a, b) => a - b);
  const [oldest, newest] = [starts[0], starts.at(-1)];
  const edges = [retention, changesWithin].flatMap((kept) =>
    kept && newest !== undefined ? shift(newest, kept, -1) : [],
  );
  return (start) =>
    counts.partitions.has(start) ? retention !== undefined && start === oldest : edges.some((edge) => start <= edge);
}

export function breachOf(source: Source, { before, counts, recounts, horizon }: Counted): Diagnostic | undefined {
  const { appendOnly, changesWithin, name, span } = source;
  const expires = recounts.some(({ had, has }) => has < had) ? expiring(source, counts) : () => false;
  const broken = recounts.find(({ start, had, has }) =>
    has < had ? start < horizon && !expires(start) : has > had && !appendOnly && start < horizon,
  );
  const lost = appendOnly && counts.unplaced.rows < before.unplaced.rows;
  if (!broken && !lost) return undefined;
  const { had, has } = broken ?? { had: before.unplaced.rows, has: counts.unplaced.rows };
  const claim = appendOnly || !changesWithin ? "append_only" : `changes_within: ${formatInterval(changesWithin)}`;
  const place = broken ? `its partition ${formatInstant(broken.start)}` : "it";
  return {
    code: "false-declaration",
    span,
    message: `${name} declares ${claim}, but ${place} went from ${had} to ${has} rows. All its rows were hashed again.`,
    help: `A change that keeps a partition's count would be missed. ${appendOnly ? "Remove the declaration, or add `retention` if old rows expire" : "Lengthen the interval, or remove it"}.`,
  };
}
