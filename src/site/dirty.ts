import { type Extent, spread } from "../core/plan/spread.js";
import { dirtiesUnder } from "../core/reach/windows.js";
import { type Instant, partitionAt } from "../core/time.js";
import type { Site } from "./data.js";

export interface Choice {
  readonly source: string;
  readonly day: Instant;
}

export interface Dirt {
  readonly extent: Extent;
  /** A model on the way that reads itself, and so can carry the change on to later partitions than these. */
  readonly carriedBy: string | undefined;
}

const isSome = (extent: Extent): boolean => extent === "all" || extent.length > 0;

/** What a change in one day of an input dirties downstream, by the arithmetic of `run --since-upstream`. */
export function dirtiedIn({ pages, readers }: Site, { source, day }: Choice): ReadonlyMap<string, Dirt> {
  const grain = pages.find(({ name }) => name === source)?.grain;
  const live = readers.map(({ name, edges }) => ({
    name,
    edges: edges.map((edge) => ({ ...edge, reaches: edge.reaches.map((rule) => ({ dirties: dirtiesUnder(rule) })) })),
  }));
  const { edges, extents } = spread(live, [{ source, clock: grain && { grain }, window: partitionAt(day, "day") }]);
  const carriers = new Map(readers.filter(({ ordered }) => ordered).map(({ name }) => [name, name]));
  for (const { reader, input, extent } of edges) {
    const carrier = carriers.get(reader) ?? carriers.get(input);
    if (carrier !== undefined && isSome(extent)) carriers.set(reader, carrier);
  }
  return new Map(
    [...extents]
      .filter(([, extent]) => isSome(extent))
      .map(([name, extent]) => [name, { extent, carriedBy: carriers.get(name) }]),
  );
}
