/** What the engines share of fingerprinting: each groups rows by day or hour, and the groups are added up here. */

import { failure } from "../core/diagnostic.js";
import { addFingerprints, type Fingerprint, type Fingerprints, noRows } from "../core/fingerprint.js";
import { limits } from "../core/limits.js";
import { type Clock, DAY, floorTo, HOUR, type Instant, yearOne, yearTenThousand } from "../core/time.js";

export const stepOf = (clock: Clock | undefined): number => (clock?.grain === "hour" ? HOUR : DAY);

/** An input may have more partitions than its coarser readers, but not so many that listing them exhausts memory. */
export const MOST_STEPS = 4 * limits.partitions;

export interface Group {
  readonly piece: string;
  /** Undefined for the rows that have no time. */
  readonly start: Instant | undefined;
  readonly fingerprint: Fingerprint;
}

/** By piece. What is no time of the years 1 to 9999 is in no partition. */
export function gather(groups: readonly Group[], clock: Clock | undefined): Map<string, Fingerprints> {
  if (groups.length > MOST_STEPS && new Set(groups.map(({ start }) => start)).size > MOST_STEPS) {
    throw failure({
      code: "too-many-partitions",
      message: `The values of ${clock?.column} lie in more than ${MOST_STEPS} different ${stepOf(clock) === HOUR ? "hours" : "days"}.`,
      help: "Use a coarser granularity, or leave out the rows whose times are wrong.",
    });
  }
  const pieces = new Map<string, { partitions: Map<Instant, Fingerprint>; unplaced: Fingerprint }>();
  for (const { piece, start, fingerprint } of groups) {
    const found = pieces.get(piece) ?? { partitions: new Map(), unplaced: noRows };
    pieces.set(piece, found);
    if (clock && start !== undefined && yearOne <= start && start < yearTenThousand) {
      const partition = floorTo(start, clock.grain);
      found.partitions.set(partition, addFingerprints(found.partitions.get(partition) ?? noRows, fingerprint));
    } else found.unplaced = addFingerprints(found.unplaced, fingerprint);
  }
  return pieces;
}
