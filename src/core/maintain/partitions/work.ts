/** Which partitions of a unit a run looks at, and which of those it writes. */

import { failure, type IngotError } from "../../diagnostic.js";
import { limits } from "../../limits.js";
import { dirtiedBy, type Unit } from "../../plan/unit.js";
import { mayExpire, type Shortfall } from "../../state/expiry.js";
import type { Provenance } from "../../state/provenance.js";
import type { TableState } from "../../state/table.js";
import {
  countPartitions,
  formatWindow,
  type Instant,
  isEmpty,
  mergeWindows,
  partitionAt,
  partitionsIn,
  shift,
  type Window,
  widen,
  windowsOf,
} from "../../time.js";
import { type Cause, type Inputs, InReach } from "../staleness.js";

export type Scope =
  /** With `again`, the fresh partitions too. */
  | { readonly kind: "stale"; readonly again?: boolean }
  /** These partitions, stale or not, and the built ones that this run's own writes made stale. */
  | { readonly kind: "forced"; readonly windows: readonly Window[] }
  /** Those of these partitions that are not fresh. */
  | { readonly kind: "backfill"; readonly windows: readonly Window[] };

/** A run over [a, b) also rewrites the earlier partitions that its input can still add to. */
export function writeWindow({ name, clock, analysis }: Unit, asked: Window): Window {
  const { start, end } = widen(asked, clock.grain);
  const lookingAhead = analysis.references.flatMap(({ scan, reach }) =>
    reach && scan.input !== name ? [shift(start, reach.after, -1)] : [],
  );
  const first = Math.min(start, ...lookingAhead);
  return widen({ start: analysis.lateness ? shift(first, analysis.lateness.length, -1) : first, end }, clock.grain);
}

function tooManyPartitions({ name, span, clock }: Unit, windows: readonly Window[], count: number): IngotError {
  const hull = { start: windows[0]?.start ?? 0, end: windows.at(-1)?.end ?? 0 };
  return failure({
    code: "too-many-partitions",
    span,
    message: `${name} would have ${count} ${clock.grain} partitions over ${formatWindow(hull)}; the limit is ${limits.partitions}.`,
    help: "Use a coarser granularity or a shorter window, or filter out stray dates.",
  });
}

/** `others` are the partitions that the unit has outside these windows. */
function enumerate(unit: Unit, windows: readonly Window[], others = 0): Instant[] {
  const { grain } = unit.clock;
  const merged = mergeWindows(windows.map((window) => widen(window, grain)));
  const count = merged.reduce((sum, window) => sum + countPartitions(window, grain), others);
  if (count > limits.partitions) throw tooManyPartitions(unit, merged, count);
  return merged.flatMap((window) => partitionsIn(window, grain));
}

/** The partitions that can hold rows because an input does, or soon will. */
function fedWindows({ unit, inputs, open }: Survey): Window[] {
  return unit.analysis.references.flatMap(({ scan, reach }) => {
    const input = inputs.get(scan.input);
    if (!reach || !input || !scan.clock || scan.input === unit.name) return [];
    const pending = input.pending === "all" ? [] : (input.pending ?? []);
    const held = input.content.partitions.within(open?.map((window) => reach.reads(window))).map(([start]) => start);
    return windowsOf([...held, ...pending], scan.clock.grain).map((window) => reach.dirties(window));
  });
}

const clippedTo = (open: readonly Window[] | undefined, windows: readonly Window[]): readonly Window[] =>
  open
    ?.flatMap(({ start, end }) =>
      windows.map((window) => ({ start: Math.max(start, window.start), end: Math.min(end, window.end) })),
    )
    .filter((window) => !isEmpty(window)) ?? windows;

/** What decides the status of a unit's partitions. */
export interface Survey {
  readonly unit: Unit;
  readonly scope: Scope;
  /** For an ordered unit, its own entry must follow the run's writes. */
  readonly inputs: Inputs;
  /** Partitions that have rows even with no clocked input row, such as a calendar's. */
  readonly inputless: readonly Instant[];
  readonly shortfall: Shortfall;
  readonly basis: string;
  readonly fold: string | undefined;
  /** Absent when the table is to be created. */
  readonly stored: TableState | undefined;
  /** Where partitions may be stale. Without it, anywhere. */
  readonly open?: readonly Window[] | undefined;
}

export interface PartitionStatus {
  readonly start: Instant;
  /** Empty when it is fresh. */
  readonly causes: readonly Cause[];
  /** This run writes it. */
  readonly due: boolean;
  /** What it is built from now. Absent for one that a rebuild would not reach, which is to be emptied and forgotten. */
  readonly provenance: Provenance | undefined;
}

/** Oldest first. Each status is found when it is asked for, so it sees what became of the earlier ones. */
export function* statusesOf(survey: Survey): Generator<PartitionStatus> {
  const { unit, scope, inputs, inputless, shortfall, basis, fold, stored, open } = survey;
  const { grain } = unit.clock;
  const inReach = new InReach(unit, inputs);
  const built = new Map(stored?.partitions.within(open));
  const settled = (stored?.partitions.size ?? 0) - built.size;
  const fed = enumerate(unit, clippedTo(open, [...fedWindows(survey), ...windowsOf(inputless, grain)]), settled);
  const asked = new Set(scope.kind === "stale" ? [] : enumerate(unit, scope.windows));
  const last = fed.at(-1) ?? Number.NEGATIVE_INFINITY;
  const self = inReach.edges.find(({ input }) => input === unit.name);
  const isFed = new Set(fed);
  const noneExpired = mayExpire(shortfall) ? 0 : undefined;
  const queue = [...new Set([...fed, ...built.keys(), ...asked])].sort((a, b) => b - a);
  const queued = new Set(queue);

  function statusOf(start: Instant): PartitionStatus {
    if (built.get(start)?.kept) return { start, causes: [], due: false, provenance: built.get(start) };
    if (self && start > last && !asked.has(start)) {
      return { start, causes: [{ kind: "surplus" }], due: scope.kind === "stale", provenance: undefined };
    }
    const [expired, revised] = [shortfall.expired.get(start) ?? noneExpired, shortfall.revised.get(start)];
    const provenance = { ...inReach.provenance(start), basis, fold, expired, revised };
    const stale = inReach.causes(start, built.get(start), provenance);
    const forced = scope.kind === "stale" ? scope.again : scope.kind === "forced" && asked.has(start);
    const inScope =
      scope.kind === "stale" ||
      asked.has(start) ||
      (scope.kind === "forced" && built.has(start) && inReach.isDisturbed(start));
    const causes: readonly Cause[] = forced && stale.length === 0 ? [{ kind: "asked" }] : stale;
    return { start, causes, due: inScope && causes.length > 0, provenance };
  }

  for (let start = queue.pop(); start !== undefined; start = queue.pop()) {
    yield statusOf(start);
    const own = inputs.get(unit.name);
    const hasRows = own?.content.partitions.has(start) || (own?.pending !== "all" && own?.pending?.has(start));
    if (!self || !hasRows) continue;
    const gap = { start, end: Math.min(queue.at(-1) ?? last, last) };
    if (!isFed.has(start) && countPartitions(gap, grain) > limits.partitions) {
      // Rows that carry themselves forward would fill the whole gap. A dry run cannot tell whether they do.
      if (own?.content.partitions.has(start)) throw tooManyPartitions(unit, [gap], countPartitions(gap, grain));
      continue;
    }
    const carried = enumerate(unit, dirtiedBy(self, [partitionAt(start, grain)])).filter(
      (next) => next > gap.start && next <= last && !queued.has(next),
    );
    for (const next of carried) {
      queued.add(next);
      queue.splice(queue.findLastIndex((later) => later > next) + 1, 0, next);
    }
  }
}
