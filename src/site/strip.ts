/** A model's partitions along the days of the view. A run of partitions is one element, so long histories stay cheap. */
import { counted } from "../core/counted.js";
import { countPartitions, formatWindow, type Grain, isEmpty, partitionAt, type Window, widen } from "../core/time.js";
import type { Site, SitePage } from "./data.js";
import { fill, h } from "./dom.js";
import type { State, Store } from "./state.js";

export const grainOf = ({ standing, grain }: SitePage): Grain | undefined => standing?.grain ?? grain;

/** Where nothing has a clock, no day means anything. */
export const hasClocks = ({ pages }: Site): boolean => pages.some(grainOf);

export const percentIn = (view: Window, instant: number): number =>
  (100 * (instant - view.start)) / (view.end - view.start);

/** With more cells than this, the gaps between them would be wider than they are. */
const MOST_CELLS = 200;

function bar(view: Window, window: Window, grain: Grain, kind: string): HTMLElement | undefined {
  const shown = widen(view, grain);
  const [start, end] = [Math.max(window.start, shown.start), Math.min(window.end, shown.end)];
  if (isEmpty({ start, end })) return undefined;
  const cells = countPartitions(view, grain) > MOST_CELLS ? 1 : countPartitions({ start, end }, grain);
  const [left, right] = [percentIn(view, start), percentIn(view, end)];
  return h("i", { class: `bar ${kind}`, style: `left:${left}%;width:${right - left}%;--cells:${cells}` });
}

function highlights(page: SitePage, { choice, dirty, view }: State): (HTMLElement | undefined)[] {
  const grain = grainOf(page);
  if (!grain) return [];
  if (choice?.source === page.name) return [bar(view, widen(partitionAt(choice.day, "day"), grain), grain, "chosen")];
  const extent = dirty.get(page.name)?.extent ?? [];
  const windows = extent === "all" ? (page.standing?.runs.length ? page.standing.runs : [view]) : extent;
  return windows.map((window) => bar(view, window, grain, "dirty"));
}

export function stripOf(page: SitePage): { readonly element: HTMLElement; show(state: State): void } {
  const element = h("span", { class: "strip" });
  const [grain, runs = []] = [grainOf(page), page.standing?.runs];
  return {
    element,
    show(state) {
      if (!grain) return;
      const { view } = state;
      const ground = bar(view, widen(view, grain), grain, "empty");
      fill(
        element,
        ground,
        runs.map((run) => bar(view, run, grain, run.status)),
        highlights(page, state),
      );
    },
  };
}

/** `58 fresh, 2 stale`, or the state of a table that is built whole. */
export function standingText({ standing }: SitePage): string {
  const counts = new Map<string, number>();
  for (const run of standing?.runs ?? [])
    counts.set(run.status, (counts.get(run.status) ?? 0) + countPartitions(run, standing?.grain ?? "day"));
  return [...counts].map(([status, count]) => `${count} ${status}`).join(", ") || (standing?.status ?? "");
}

export const dirtyCount = (page: SitePage, windows: readonly Window[]): number =>
  windows.reduce((sum, window) => sum + countPartitions(window, grainOf(page) ?? "day"), 0);

/** What the chosen day does to this model, briefly and in full. Undefined when it does nothing. */
export function dirtyText({ state }: Store, page: SitePage): { brief: string; full: string } | undefined {
  const dirt = state.dirty.get(page.name);
  if (!dirt) return undefined;
  const { extent, carriedBy } = dirt;
  if (extent === "all") return { brief: "all of it", full: "all of it" };
  const [count, windows] = [counted(dirtyCount(page, extent), "partition"), extent.map(formatWindow).join(" ")];
  if (carriedBy === undefined) return { brief: count, full: windows };
  const until = carriedBy === page.name ? "one" : `one of ${carriedBy}`;
  return { brief: `${count} or more`, full: `${windows}, and later partitions until ${until} comes out the same` };
}

export const statusOf = ({ problems, standing, kind }: SitePage): string =>
  problems.some(({ severity }) => severity === "error")
    ? "refused"
    : (standing?.status ?? (kind === "source" ? kind : "unknown"));
