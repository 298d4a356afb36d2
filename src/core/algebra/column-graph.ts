/** Lineage between the columns of models, seeds and sources. */
import { closure } from "../graph.js";

export interface ColumnName {
  readonly node: string;
  readonly column: string;
}

/** `to` is computed from `from`. */
export interface ColumnEdge {
  readonly from: ColumnName;
  readonly to: ColumnName;
}

export const columnLabel = ({ node, column }: ColumnName): string => `${node}.${column}`;

/** Equal for two spellings of one column. Either part may have a dot in it. */
export const columnKey = ({ node, column }: ColumnName): string => JSON.stringify([node, column.toLowerCase()]);

function reached(steps: readonly (readonly [ColumnName, ColumnName])[], start: ColumnName): ColumnName[] {
  const names = new Map(steps.map(([, next]) => [columnKey(next), next]));
  const nextOf = new Map<string, string[]>();
  for (const [here, next] of steps) {
    const key = columnKey(here);
    nextOf.set(key, [...(nextOf.get(key) ?? []), columnKey(next)]);
  }
  const [, ...keys] = closure([columnKey(start)], (key) => nextOf.get(key) ?? []);
  return keys.flatMap((key) => names.get(key) ?? []);
}

/** All that it comes from, nearest first. */
export const upstreamOf = (edges: readonly ColumnEdge[], column: ColumnName): ColumnName[] =>
  reached(
    edges.map(({ from, to }) => [to, from]),
    column,
  );

/** All that rests on it, nearest first. */
export const downstreamOf = (edges: readonly ColumnEdge[], column: ColumnName): ColumnName[] =>
  reached(
    edges.map(({ from, to }) => [from, to]),
    column,
  );
