import { type Extent, spread } from "../core/plan/spread.js";
import { dirtiesUnder } from "../core/reach/windows.js";
import { type Instant, partitionAt } from "../core/time.js";
import type { Site } from "./data.js";

export interface Choice {
  readonly source: string;
  readonly day: Instant;
}

/** What a change in one day of an input dirties downstream, by the arithmetic of `run --since-upstream`. */
export function dirtiedIn({ pages, readers }: Site, { source, day }: Choice): ReadonlyMap<string, Extent> {
  const grain = pages.find(({ name }) => name === source)?.grain;
  const live = readers.map(({ name, edges }) => ({
    name,
    edges: edges.map((edge) => ({ ...edge, reaches: edge.reaches.map((rule) => ({ dirties: dirtiesUnder(rule) })) })),
  }));
  const { extents } = spread(live, [{ source, clock: grain && { grain }, window: partitionAt(day, "day") }]);
  return new Map([...extents].filter(([, extent]) => extent === "all" || extent.length > 0));
}
