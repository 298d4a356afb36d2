/** Carries changed windows down the graph. The generated site runs this too, on a plain copy of the edges. */
import type { Reach } from "../reach/analysis.js";
import { type Clock, mergeWindows, type Window, widen } from "../time.js";
import { dirtiedBy } from "./unit.js";

/** Some windows of a table, or all of it. */
export type Extent = readonly Window[] | "all";

export const union = (a: Extent | undefined, b: Extent): Extent =>
  a === "all" || b === "all" ? "all" : mergeWindows([...(a ?? []), ...b]);

export interface Reader<Each = Pick<Reach, "dirties">> {
  readonly name: string;
  /** An edge without a clock reads its input whole. */
  readonly edges: readonly {
    readonly input: string;
    readonly clock?: Clock | undefined;
    readonly reaches: readonly Each[];
  }[];
}

export interface Change {
  readonly source: string;
  readonly clock: Pick<Clock, "grain"> | undefined;
  readonly window: Window;
}

export interface DirtyEdge {
  readonly reader: string;
  readonly input: string;
  readonly extent: Extent;
}

export interface Spread {
  readonly edges: readonly DirtyEdge[];
  /** Of the readers. The changes themselves are not among them. */
  readonly extents: ReadonlyMap<string, Extent>;
}

/** `readers` are in dependency order. */
export function spread(readers: readonly Reader[], changes: readonly Change[]): Spread {
  const dirty = new Map<string, Extent>();
  for (const { source, clock, window } of changes)
    dirty.set(source, union(dirty.get(source), clock ? [widen(window, clock.grain)] : "all"));
  const extents = new Map<string, Extent>();
  const edges: DirtyEdge[] = [];
  for (const reader of readers) {
    for (const edge of reader.edges) {
      const landed = dirty.get(edge.input);
      if (!landed) continue;
      const extent = landed === "all" || !edge.clock ? "all" : dirtiedBy(edge, landed);
      edges.push({ reader: reader.name, input: edge.input, extent });
      extents.set(reader.name, union(extents.get(reader.name), extent));
      dirty.set(reader.name, union(dirty.get(reader.name), extent));
    }
  }
  return { edges, extents };
}
