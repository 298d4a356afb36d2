/** Column lineage as the page carries it. Each column is named once, and an edge is one number. */
import { type ColumnEdge, type ColumnName, columnKey } from "../core/algebra/column-graph.js";
import type { PackedEdges } from "./data.js";

/** The columns of each node, with the nodes in the order of their first mention. */
export function byNode(names: Iterable<ColumnName>): Map<string, string[]> {
  const groups = new Map<string, string[]>();
  for (const { node, column } of names) groups.set(node, [...(groups.get(node) ?? []), column]);
  return groups;
}

const namesIn = (columns: PackedEdges["columns"]): ColumnName[] =>
  columns.flatMap(([node, names]) => names.map((column) => ({ node, column })));

export function pack(edges: readonly ColumnEdge[]): PackedEdges {
  const mentioned = new Map(edges.flatMap(({ from, to }) => [from, to]).map((name) => [columnKey(name), name]));
  const columns = [...byNode(mentioned.values())];
  const numbers = new Map(namesIn(columns).map((name, at) => [columnKey(name), at]));
  const numberOf = (name: ColumnName): number => numbers.get(columnKey(name)) ?? -1;
  const origins = Array.from(numbers, (): number[] => []);
  for (const { from, to } of edges) origins[numberOf(to)]?.push(numberOf(from));
  return { columns, origins };
}

export function unpack({ columns, origins }: PackedEdges): ColumnEdge[] {
  const names = namesIn(columns);
  return names.flatMap((to, at) =>
    (origins[at] ?? []).flatMap((from) => names[from] ?? []).map((from) => ({ from, to })),
  );
}
