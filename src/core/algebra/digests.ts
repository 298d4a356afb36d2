/** A digest for each column of a query, and one for its rows, so that two versions of it show where they differ. */
import { digest } from "../fingerprint.js";
import type { Column, Expr, From, Query } from "../ir/nodes.js";
import { makesRows, queryOf, subexpressions } from "../ir/walk.js";
import { memoized } from "../memo.js";
import { lineageOf, valuesOf } from "./lineage.js";

export interface Digests {
  /** Of all that decides which rows there are. */
  readonly rows: string;
  /** By position: of what a column is computed from, given the rows. */
  readonly columns: readonly string[];
}

/** Whether the rows of an input have changed, or with `column`, the values of that. */
export type HasChanged = (input: string, column?: string) => boolean;

/** Hints for people, where an input is stored and how it is partitioned; and columns, which count where they are read. */
const irrelevant = new Set(["span", "alias", "reason", "materialized", "clock", "columns", "cte", "relation"]);

const queryKinds = new Set(["select", "set", "recursive", "opaque"]);

/** Its values decide which rows it has, or cannot be told apart. */
function isOnePiece(query: Query): boolean {
  if (query.kind === "set") return query.op !== "union" || !query.all;
  if (query.kind !== "select") return true;
  return query.distinct?.on.length === 0;
}

/** A digest that rests on something that `hasChanged` is another than without. */
export function digestsOf(root: Query, width: number, hasChanged: HasChanged = () => false): Digests {
  const { ownerOf } = lineageOf(root);

  function valuesAt(query: Query, position?: number): unknown {
    // No expression gives the columns of text, so they rest on all that it reads.
    if (query.kind === "opaque") return [position, rowsOf(query)];
    if (query.kind === "set") return query.branches.map((branch) => valuesAt(branch, position));
    return valuesOf(query, position).map(visit);
  }

  const columnDigest = memoized((column: Column): string => {
    const owner = ownerOf(column);
    if (!owner) return digest([column.name]);
    // The alias keeps apart the two sides of a self-join.
    const [{ alias }, position, query] = [owner, owner.columns.indexOf(column), queryOf(owner)];
    if (owner.kind === "scan") return digest([alias, column.name, hasChanged(owner.input, column.name)]);
    if (query) return digest([alias, query.kind === "recursive" && position, valuesAt(query, position)]);
    return digest([alias, position]);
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
    const { kind = "" }: { readonly kind?: string } = node;
    if (queryKinds.has(kind)) return rowsOf(node as Query);
    const of = node as Expr | From;
    if (of.kind === "scan") return digest([of.input, "sql" in of.relation && of.relation.sql, hasChanged(of.input)]);
    if (of.kind === "cte" || of.kind === "derived") return rowsOf(of.kind === "cte" ? of.cte.query : of.query);
    return digest([fields(of), (of.kind === "scalar" || of.kind === "any") && valuesAt(of.query)]);
  });

  function visit(node: unknown): unknown {
    if (Array.isArray(node)) return node.map(visit);
    return typeof node === "object" && node !== null ? nodeDigest(node) : node;
  }

  return { rows: rowsOf(root), columns: Array.from({ length: width }, (_, at) => digest(valuesAt(root, at))) };
}
