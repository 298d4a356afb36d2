/** What a chosen column comes from, and what rests on it. */
import { type ColumnEdge, type ColumnName, columnKey, downstreamOf, upstreamOf } from "../core/algebra/column-graph.js";
import type { Site } from "./data.js";
import { byNode } from "./lineage.js";

export interface Side {
  /** By node, nearest first. */
  readonly columns: ReadonlyMap<string, readonly string[]>;
  /** The models at which the way is lost. */
  readonly gaps: readonly string[];
}

export interface Trace {
  readonly column: ColumnName;
  readonly upstream: Side;
  readonly downstream: Side;
  /** Of both sides, with the column itself. */
  readonly columns: ReadonlyMap<string, readonly string[]>;
  /** Whether a column of the trace passes from one node to the other. */
  passes(from: string, to: string): boolean;
}

function edgesWithin(edges: readonly ColumnEdge[], names: readonly ColumnName[]): ColumnEdge[] {
  const keys = new Set(names.map(columnKey));
  return edges.filter(({ from, to }) => keys.has(columnKey(from)) && keys.has(columnKey(to)));
}

export function traceOf(edges: readonly ColumnEdge[], untraced: Site["untraced"], column: ColumnName): Trace {
  const [up, down] = [upstreamOf(edges, column), downstreamOf(edges, column)];
  const gapsWhere = (side: readonly ColumnName[], places: (gap: Site["untraced"][number]) => readonly string[]) => {
    const nodes = byNode([column, ...side]);
    return untraced.filter((gap) => places(gap).some((node) => nodes.has(node))).map(({ name }) => name);
  };
  // Each side by itself: an edge from an origin straight to a reader goes around the column.
  const steps = [up, down].flatMap((side) => edgesWithin(edges, [column, ...side]));
  const pairs = new Set(steps.map(({ from, to }) => JSON.stringify([from.node, to.node])));
  return {
    column,
    upstream: { columns: byNode(up), gaps: gapsWhere(up, ({ name }) => [name]) },
    downstream: { columns: byNode(down), gaps: gapsWhere(down, ({ inputs }) => inputs) },
    columns: byNode(new Map([column, ...up, ...down].map((name) => [columnKey(name), name])).values()),
    passes: (from, to) => pairs.has(JSON.stringify([from, to])),
  };
}
