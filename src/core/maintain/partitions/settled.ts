/**
 * A run need not look into a page of partitions that an earlier run found fresh, while all that decided so is the same.
 * That is told by a digest of the page's own digest and of those of the input pages in its reach. So a new hour costs as
 * much on three years as on three months.
 */

import { digest } from "../../fingerprint.js";
import { isNoMigration, migrationOf } from "../../plan/migration.js";
import type { Edge, Unit } from "../../plan/unit.js";
import { dirtiedBy, edgesOf, readBy } from "../../plan/unit.js";
import type { Content } from "../../state/content.js";
import { noContent, wholeDigest } from "../../state/content.js";
import type { Part } from "../../state/document.js";
import { mayExpire } from "../../state/expiry.js";
import { pageOf, pageWindow } from "../../state/pages.js";
import type { Found, TableState } from "../../state/table.js";
import { blankState, partsOf } from "../../state/table.js";
import type { Grain, Instant, Window } from "../../time.js";
import { contains, mergeWindows, overlaps, partitionAt } from "../../time.js";
import type { Job } from "./job.js";

/** Kept partitions are judged against counts that no page holds. */
const maySettle = ({ unit, shortfall }: Job): boolean => !unit.analysis.readsPresent && !mayExpire(shortfall);

const spanOf = ({ first, last }: { readonly first: Instant; readonly last: Instant }, grain: Grain): Window => ({
  start: first,
  end: partitionAt(last, grain).end,
});

/** The edges, each with what its input holds. A unit that reads itself reads `state`. */
function edgesWithContent({ unit, inputs }: Job, state: TableState): (readonly [Edge, Content])[] {
  return edgesOf(unit).map((edge) => [
    edge,
    edge.input === unit.name ? state.content : (inputs.get(edge.input)?.content ?? noContent),
  ]);
}

/** The windows in which the pages of the other inputs can give rows. */
const fedWindows = (job: Job, state: TableState): Window[] =>
  edgesWithContent(job, state).flatMap(([edge, { partitions }]) =>
    edge.input === job.unit.name
      ? []
      : dirtiedBy(
          edge,
          partitions.pages.map((page) => spanOf(page, partitions.grain)),
        ),
  );

const selfEdge = (unit: Unit): Edge | undefined => edgesOf(unit).find(({ input }) => input === unit.name);

/** Where the window ends, or the partitions into which a unit that reads itself carries its rows. */
const carriedEnd = (self: Edge | undefined, window: Window): Instant =>
  Math.max(window.end, ...(self ? dirtiedBy(self, [window]) : []).map(({ end }) => end));

/** Gives the digest that settles a page, or undefined for one that cannot be. */
function sealer(job: Job, state: TableState): (page: number) => string | undefined {
  const { unit, basis, fold, inputless } = job;
  const edges = edgesWithContent(job, state);
  const self = selfEdge(unit);
  const end = self ? Math.max(...fedWindows(job, state).map((window) => window.end)) : Number.POSITIVE_INFINITY;
  const lookups = edges.map(([edge, content]) => (edge.clock ? "" : wholeDigest(content)));
  const reaches = edges.map(([edge]) => edge.reaches.map(({ before, after }) => [before, after]));
  return (page) => {
    const [own, window] = [state.partitions.page(page), pageWindow(page, unit.clock.grain)];
    // How far its own rows are carried depends on where the inputs end.
    if (carriedEnd(self, window) >= end) return undefined;
    const reads = edges.map(([edge, { partitions }]) =>
      partitions.partsIn(edge.clock ? readBy(edge, [window]) : []).map((part) => part.digest),
    );
    const given = inputless.filter((start) => contains(window, start));
    return digest([unit.code, basis, fold, own?.part.digest, reaches, lookups, reads, given]);
  };
}

/** Every page that has a partition, or may get one. Oldest first. */
function pagesOf(job: Job, state: TableState): number[] {
  const { grain } = job.unit.clock;
  const built = [...state.partitions.pages, ...state.content.partitions.pages].map(({ first }) => first);
  const pages = new Set([...built, ...job.inputless].map((start) => pageOf(start, grain)));
  for (const { start, end } of fedWindows(job, state))
    for (let page = pageOf(start, grain); page <= pageOf(end - 1, grain); page++) pages.add(page);
  return [...pages].sort((a, b) => a - b);
}

/** Where partitions may be stale. Undefined where a run must look at all of them. */
export function openWindows(job: Job, found: Found): Window[] | undefined {
  const { unit, scope, flags } = job;
  const isPlain = scope.kind === "stale" && !scope.again && !flags.dryRun && !flags.fullRefresh;
  const isAsBuilt =
    !found.repaired && found.content.unplaced.rows === 0 && isNoMigration(migrationOf(found.columns, unit.columns));
  const keepsAny = found.partitions.pages.some(({ summary }) => summary > 0);
  if (!isPlain || !isAsBuilt || keepsAny || !maySettle(job)) return undefined;
  const sealOf = sealer(job, found);
  const pages = pagesOf(job, found);
  const isOpen = (page: number): boolean => (found.settled?.[page] ?? "") !== sealOf(page);
  const open = pages.filter(isOpen).map((page) => pageWindow(page, unit.clock.grain));
  const [first, last] = [open[0], pages.at(-1)];
  // A change in a unit that reads itself may travel to its end.
  if (unit.analysis.ordered && first && last !== undefined)
    return [{ start: first.start, end: pageWindow(last, unit.clock.grain).end }];
  return mergeWindows(open);
}

/** The pages that a run looks into: the unit's open ones, and what those read. */
export function partsInReach(job: Job): Part[] {
  const { stored, open, unit } = job;
  const state = stored ?? blankState("table", unit.columns);
  const reads = edgesWithContent(job, state).flatMap(([edge, { partitions }]) =>
    edge.reaches.length > 0 ? partitions.partsIn(open && readBy(edge, open)) : [],
  );
  return [...partsOf(state, open), ...reads];
}

/** A run of all that is stale has got as far as `until`. That settles the pages that neither lie nor carry rows beyond it. */
export function withSettled(job: Job, state: TableState, until: Instant): TableState {
  if (job.scope.kind !== "stale" || job.flags.dryRun) return state;
  if (!maySettle(job)) return { ...state, settled: undefined };
  const sealOf = sealer(job, state);
  const { grain } = job.unit.clock;
  const self = selfEdge(job.unit);
  const settled = pagesOf(job, state).flatMap((page) => {
    const [window, before] = [pageWindow(page, grain), state.settled?.[page]];
    const seal = job.open?.every((open) => !overlaps(open, window)) ? before : sealOf(page);
    return seal && (carriedEnd(self, window) <= until || seal === before) ? [[page, seal] as const] : [];
  });
  return { ...state, settled: Object.fromEntries(settled) };
}
