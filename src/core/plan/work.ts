/** Which partitions of a unit a run looks at, and which of those it writes. */

import { failure, type IngotError } from "../diagnostic.js";
import { limits } from "../limits.js";
import type { Recipe } from "../state/table.js";
import {
  countPartitions,
  formatWindow,
  type Instant,
  mergeWindows,
  partitionAt,
  partitionsIn,
  shift,
  type Window,
  widen,
  windowsOf,
} from "../time.js";
import { type Cause, type Inputs, Judge } from "./staleness.js";
import { dirtiedBy, type Unit } from "./unit.js";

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

function enumerate(unit: Unit, windows: readonly Window[]): Instant[] {
  const { grain } = unit.clock;
  const merged = mergeWindows(windows.map((window) => widen(window, grain)));
  const count = merged.reduce((sum, window) => sum + countPartitions(window, grain), 0);
  if (count > limits.partitions) throw tooManyPartitions(unit, merged, count);
  return merged.flatMap((window) => partitionsIn(window, grain));
}

/** The partitions that can hold rows because an input does, or soon will. */
function fedPartitions(unit: Unit, inputs: Inputs): Window[] {
  return unit.analysis.references.flatMap(({ scan, reach }) => {
    const input = inputs.get(scan.input);
    if (!reach || !input || !scan.clock || scan.input === unit.name) return [];
    const pending = input.pending === "all" ? [] : (input.pending ?? []);
    return windowsOf([...input.content.partitions.keys(), ...pending], scan.clock.grain).map((window) =>
      reach.dirties(window),
    );
  });
}

export interface Situation {
  readonly unit: Unit;
  readonly scope: Scope;
  /** For an ordered unit, its own entry must follow the run's writes. */
  readonly inputs: Inputs;
  readonly built: ReadonlyMap<Instant, Recipe>;
  /** Partitions that have rows even with no clocked input row, such as a calendar's. */
  readonly unfed: readonly Instant[];
  /** What a partition's recipe has besides its code and inputs. */
  readonly extrasOf?: ((start: Instant) => Partial<Recipe>) | undefined;
}

export interface Verdict {
  readonly start: Instant;
  /** Empty when it is fresh. */
  readonly causes: readonly Cause[];
  /** This run writes it. */
  readonly due: boolean;
  /** What it is built from now. Absent for one that a rebuild would not reach, which is to be emptied and forgotten. */
  readonly recipe: Recipe | undefined;
}

/** Oldest first. Each verdict is made when it is asked for, so it sees what became of the earlier ones. */
export function* verdicts({ unit, scope, inputs, built, unfed, extrasOf }: Situation): Generator<Verdict> {
  const { grain } = unit.clock;
  const judge = new Judge(unit, inputs);
  const fed = enumerate(unit, [...fedPartitions(unit, inputs), ...windowsOf(unfed, grain)]);
  const asked = new Set(scope.kind === "stale" ? [] : enumerate(unit, scope.windows));
  const last = fed.at(-1) ?? Number.NEGATIVE_INFINITY;
  const self = judge.edges.find(({ input }) => input === unit.name);
  const isFed = new Set(fed);
  const queue = [...new Set([...fed, ...built.keys(), ...asked])].sort((a, b) => b - a);
  const queued = new Set(queue);

  function verdictOn(start: Instant): Verdict {
    if (built.get(start)?.kept) return { start, causes: [], due: false, recipe: built.get(start) };
    if (self && start > last && !asked.has(start)) {
      return { start, causes: [{ kind: "surplus" }], due: scope.kind === "stale", recipe: undefined };
    }
    const recipe = { ...judge.recipe(start), ...extrasOf?.(start) };
    const stale = judge.causes(start, built.get(start), recipe);
    const forced = scope.kind === "stale" ? scope.again : scope.kind === "forced" && asked.has(start);
    const inScope =
      scope.kind === "stale" ||
      asked.has(start) ||
      (scope.kind === "forced" && built.has(start) && judge.isDisturbed(start));
    const causes: readonly Cause[] = forced && stale.length === 0 ? [{ kind: "asked" }] : stale;
    return { start, causes, due: inScope && causes.length > 0, recipe };
  }

  for (let start = queue.pop(); start !== undefined; start = queue.pop()) {
    yield verdictOn(start);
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
