/** An analysis by input, as people read it. */
import type { Span } from "../../../core/diagnostic.js";
import { addIntervals, type Interval, noInterval } from "../../../core/interval.js";
import type { Analysis, Reference } from "../../../core/reach/analysis.js";
import type { Clause } from "../../../core/reach/clause.js";
import { roughly } from "../../../core/reach/lateness.js";
import { shownClauses } from "../../../core/reach/windows.js";
import { type Clock, type Grain, partitionAt, shift } from "../../../core/time.js";
import { findNamed } from "../../../core/types.js";

export interface Side {
  /** From the edge of the output partition. It may be negative. */
  readonly length: Interval;
  readonly clauses: readonly Clause[];
}

export interface Band {
  readonly before: Side;
  readonly after: Side;
  /** The places that read the input this far. */
  readonly places: readonly Span[];
}

export interface Bound {
  readonly input: string;
  readonly clock: Clock | undefined;
  /** Earliest first, with gaps between them. None when the input is read whole. */
  readonly bands: readonly Band[];
}

function widest(sides: readonly Side[]): Side {
  const { length } = sides.reduce((most, side) => (roughly(side.length) > roughly(most.length) ? side : most));
  const asWide = sides.filter((side) => roughly(side.length) === roughly(length));
  return { length, clauses: shownClauses(asWide.flatMap(({ clauses }) => clauses)) };
}

/** The one band that covers them all, with the clauses of those that set its edges. */
export const hullOf = (bands: readonly Band[]): Band => ({
  before: widest(bands.map(({ before }) => before)),
  after: widest(bands.map(({ after }) => after)),
  places: [...new Set(bands.flatMap(({ places }) => places))],
});

/** Key grain rounds an input's clock itself. That clause is placed at the input, whose text does not name the clock. */
function worded(clause: Clause, references: readonly Reference[]): Clause[] {
  const scan = clause.assumed ? undefined : references.find(({ scan }) => scan.span === clause.span)?.scan;
  const clock = scan?.clock && findNamed(scan.columns, scan.clock.column);
  if (!clock) return [clause];
  return clock.type.kind === "DATE" ? [] : [{ ...clause, says: `for the partials, ${clock.name} ${clause.says}` }];
}

/** Bands that overlap or touch become one. */
function bandsOf(references: readonly Reference[], grain: Grain, show: (clause: Clause) => Clause[]): Band[] {
  const all = references.flatMap(({ scan, reach }): Band[] => {
    if (!reach) return [];
    const before = { length: reach.before, clauses: reach.beforeClauses.flatMap(show) };
    return [{ before, after: { length: reach.after, clauses: reach.afterClauses.flatMap(show) }, places: [scan.span] }];
  });
  if (all.length < references.length) return [];
  const own = partitionAt(0, grain);
  const bands: Band[] = [];
  for (const band of all.sort((a, b) => roughly(b.before.length) - roughly(a.before.length))) {
    const last = bands.at(-1);
    const touches = last && shift(own.start, band.before.length, -1) <= shift(own.end, last.after.length, 1);
    bands.push(touches ? hullOf([...bands.splice(-1), band]) : band);
  }
  return bands;
}

/** `grain` is the reader's. */
export function boundsOf({ references }: Pick<Analysis, "references">, grain: Grain): Bound[] {
  return [...new Set(references.map(({ scan }) => scan.input))].map((input) => {
    const own = references.filter(({ scan }) => scan.input === input);
    return { input, clock: own[0]?.scan.clock, bands: bandsOf(own, grain, (clause) => worded(clause, references)) };
  });
}

/** How far before its window a run rewrites, since input in the window can still add to those partitions. */
export function rewrittenBefore(own: string, bounds: readonly Bound[], lateness: Side | undefined): Side {
  const none: Side = { length: noInterval, clauses: [] };
  const afters = bounds.flatMap(({ input, bands }) => (input === own ? [] : bands.map(({ after }) => after)));
  const [ahead, late] = [widest([none, ...afters]), lateness ?? none];
  return { length: addIntervals(ahead.length, late.length), clauses: [...late.clauses, ...ahead.clauses] };
}
