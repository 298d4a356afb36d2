/** Column lineage: what each value is computed from. What decides which rows there are is a matter for the operators. */
import type { Column, Expr, FromItem, Query, Select } from "../ir/nodes.js";
import {
  childrenOf,
  columnsAmong,
  freeColumns,
  makesRows,
  type Nodes,
  nodesOf,
  queryOf,
  subexpressions,
} from "../ir/walk.js";
import { memoized } from "../memo.js";

export interface Definition {
  readonly select: Select;
  readonly expr: Expr;
}

/** What gives an output column, in each branch of a set operation. Undefined unless SELECTs give all of its values. */
export function definitionsAt(query: Query | undefined, position: number): Definition[] | undefined {
  const expr = query?.kind === "select" ? query.items[position]?.expr : undefined;
  if (query?.kind !== "set") return query?.kind === "select" && expr ? [{ select: query, expr }] : undefined;
  const branches = query.branches.map((branch) => definitionsAt(branch, position));
  return branches.every((branch) => branch !== undefined) ? branches.flat() : undefined;
}

/** All that may give an output column, or any of them. The rounds of a recursion can move a value to any column. */
export function valuesOf(query: Query, position?: number): Expr[] {
  if (query.kind === "set") return query.branches.flatMap((branch) => valuesOf(branch, position));
  if (query.kind === "recursive") return [...valuesOf(query.anchor), ...valuesOf(query.step)];
  return query.kind === "select" ? query.items.flatMap(({ expr }, at) => (at === (position ?? at) ? expr : [])) : [];
}

/** Its values decide which rows it has, or cannot be told apart. */
export function isOnePiece(query: Query): boolean {
  if (query.kind === "set") return query.op !== "union" || !query.all;
  if (query.kind !== "select") return true;
  return query.distinct?.on.length === 0;
}

/** Whether one row with these columns is enough to compute it, the same each time. */
export const dependsOnlyOn = (expr: Expr, columns: readonly Column[]): boolean =>
  subexpressions(expr).every((part) => {
    if (part.kind === "column") return columns.includes(part.column);
    if (part.kind === "call") return !part.volatile && !makesRows(part) && part.name !== "grouping";
    return part.kind !== "aggregate" && part.kind !== "window" && !("query" in part);
  });

export interface Lineage {
  readonly nodes: Nodes;
  /** The columns that some expression reads, in any clause and at any depth. */
  readonly used: ReadonlySet<Column>;
  /** The FROM item that binds it. A lambda's parameter has none. */
  ownerOf(column: Column): FromItem | undefined;
  /** One step down, for a column of a CTE or of a subquery in FROM. */
  definitionsOf(column: Column): Definition[] | undefined;
  /** The columns that a subquery takes from the queries around it. */
  outerColumnsOf(query: Query): readonly Column[];
  /**
   * These and all that they are computed from, outermost first, down to columns of scans, generators and text.
   * `instead` may end the search at an expression, or take it further.
   */
  originsOf(exprs: readonly Expr[], instead?: (expr: Expr, usual: Expr[]) => readonly Expr[]): Expr[];
}

export function lineageOf(root: Query): Lineage {
  const nodes = nodesOf(root);
  const owners = new Map<Column, FromItem>();
  for (const from of nodes.froms) if (from.kind !== "join") for (const column of from.columns) owners.set(column, from);
  const ctes = new Set(nodes.froms.flatMap((from) => (from.kind === "cte" ? from.cte.query : [])));
  const positionOf = (column: Column): number => owners.get(column)?.columns.indexOf(column) ?? -1;

  function operandsOf(expr: Expr): Expr[] {
    if (expr.kind === "scalar" || expr.kind === "any") return [...childrenOf(expr), ...valuesOf(expr.query)];
    if (expr.kind !== "column") return childrenOf(expr);
    const [owner, position] = [owners.get(expr.column), positionOf(expr.column)];
    const query = queryOf(owner);
    if (owner?.kind === "values") return owner.rows.flatMap((row) => row[position] ?? []);
    return query ? valuesOf(query, position) : [];
  }

  return {
    nodes,
    used: new Set(columnsAmong(nodes.exprs)),
    ownerOf: (column) => owners.get(column),
    definitionsOf: (column) => definitionsAt(queryOf(owners.get(column)), positionOf(column)),
    // A CTE refers to nothing outside itself, so only subqueries are searched.
    outerColumnsOf: memoized((query) => (ctes.has(query) ? [] : [...freeColumns(query)])),
    originsOf(exprs, instead = (_, usual) => usual) {
      const found = new Set<Expr>();
      const visit = (expr: Expr): void => {
        if (found.has(expr)) return;
        found.add(expr);
        instead(expr, operandsOf(expr)).forEach(visit);
      };
      exprs.forEach(visit);
      return [...found];
    },
  };
}
