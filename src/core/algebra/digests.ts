/** A digest for each column of a query, and one for its rows, so that two versions of it show where they differ. */
import { digest } from "../fingerprint.js";
import type { Column, From, Query } from "../ir/nodes.js";
import { makesRows, queryOf, subexpressions } from "../ir/walk.js";
import { memoized } from "../memo.js";
import { isOnePiece, lineageOf, valuesOf } from "./lineage.js";

export interface Digests {
  /** Of all that decides which rows there are. */
  readonly rows: string;
  /** By position: of what a column is computed from, given the rows. */
  readonly columns: readonly string[];
}

/** Whether the rows of an input have changed, or with `column`, the values of that. */
export type HasChanged = (input: string, column?: string) => boolean;

/** Hints for people; and columns, which count where they are read. */
const irrelevant = new Set(["span", "alias", "columns"]);

/** It reads no column of its subquery. */
const isExists = (node: object): boolean => "kind" in node && node.kind === "exists";

/** Each is its number among those of its input or its kind. That keeps apart the sides of a self-join, under any alias. */
function numbered(froms: readonly From[]): Map<From, string> {
  const counts = new Map<string, number>();
  return new Map(
    froms.map((from) => {
      const label = from.kind === "scan" ? `scan ${from.input}` : queryOf(from) ? "query" : from.kind;
      counts.set(label, (counts.get(label) ?? 0) + 1);
      return [from, `${label} ${counts.get(label)}`];
    }),
  );
}

/** A digest that rests on something that `hasChanged` is another than without. */
export function digestsOf(root: Query, width: number, hasChanged: HasChanged = () => false): Digests {
  const { ownerOf, nodes } = lineageOf(root);
  const labels = numbered(nodes.froms);
  const [froms, queries] = [new Set<unknown>(nodes.froms), new Set<unknown>(nodes.queries)];
  const isFrom = (node: unknown): node is From => froms.has(node);
  const isQuery = (node: unknown): node is Query => queries.has(node);

  function valuesAt(query: Query, position?: number): unknown {
    // No expression gives the columns of text, so they rest on all that it reads.
    if (query.kind === "opaque") return [position, rowsOf(query)];
    if (query.kind === "set") return query.branches.map((branch) => valuesAt(branch, position));
    return valuesOf(query, position).map(visit);
  }

  const columnDigest = memoized((column: Column): string => {
    const owner = ownerOf(column);
    if (!owner) return digest([column.name]);
    const [label, position, query] = [labels.get(owner), owner.columns.indexOf(column), queryOf(owner)];
    if (owner.kind === "scan") return digest([label, column.name.toLowerCase(), hasChanged(owner.input, column.name)]);
    if (query) return digest([label, query.kind === "recursive" && position, valuesAt(query, position)]);
    return digest([label, position]);
  });

  const rowsOf: (query: Query) => string = memoized((query) => {
    if (query.kind === "opaque")
      return digest(query.parts.map((part) => (typeof part === "string" ? part : [rowsOf(part), valuesAt(part)])));
    const multiplying = query.kind === "select" ? valuesOf(query).flatMap(subexpressions).filter(makesRows) : [];
    return digest([fields({ ...query, items: multiplying }), isOnePiece(query) && valuesAt(query)]);
  });

  const fields = (node: object): unknown =>
    Object.entries(node)
      .filter(([name, value]) => value !== undefined && !irrelevant.has(name))
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([name, value]) => [name, name === "column" ? columnDigest(value) : visit(value)]);

  const nodeDigest = memoized((node: object): string => {
    if (isQuery(node)) return rowsOf(node);
    if (!isFrom(node))
      return digest([fields(node), "query" in node && !isExists(node) && isQuery(node.query) && valuesAt(node.query)]);
    const query = queryOf(node);
    return digest([
      labels.get(node),
      node.kind === "scan" ? hasChanged(node.input) : query ? rowsOf(query) : fields(node),
    ]);
  });

  function visit(node: unknown): unknown {
    if (Array.isArray(node)) return node.map(visit);
    return typeof node === "object" && node !== null ? nodeDigest(node) : node;
  }

  return { rows: rowsOf(root), columns: Array.from({ length: width }, (_, at) => digest(valuesAt(root, at))) };
}
