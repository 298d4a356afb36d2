/** The conditions that a row of a scan must meet to have any effect on the result. Some may be missed; none is made up. */
import { conjuncts } from "./build.js";
import type { Expr, From, FromItem, Query, Scan, Select } from "./nodes.js";
import { clausesOf, mapChildren, queryOf, scansOf, subexpressions } from "./walk.js";

export interface Filtered {
  readonly scan: Scan;
  readonly conditions: readonly Expr[];
}

/** What a reader demands of a query's rows, given the expressions of its columns. */
type Demand = (outputs: readonly Expr[]) => readonly Expr[];

function dependsOnlyOn(condition: Expr, { columns }: FromItem): boolean {
  return subexpressions(condition).every((part) => {
    if (part.kind === "column") return columns.includes(part.column);
    if (part.kind === "call") return !part.volatile && part.name !== "unnest" && part.name !== "grouping";
    return part.kind !== "aggregate" && part.kind !== "window" && !("query" in part);
  });
}

const inSubqueries = (exprs: readonly Expr[]): Filtered[] =>
  exprs.flatMap(subexpressions).flatMap((expr) => ("query" in expr ? filteredScans(expr.query) : []));

function inFrom(from: From, above: readonly Expr[]): Filtered[] {
  if (from.kind === "join") {
    const { type, asof } = from;
    const on = conjuncts(from.on);
    // Dropping a row of the optional side would add a padded one, which a later WHERE may keep.
    const left = [...(type === "right" || type === "full" ? [] : above), ...(/inner|right|semi/.test(type) ? on : [])];
    const right = [...(type === "inner" || type === "right" ? above : []), ...(/right|full/.test(type) ? [] : on)];
    return [...inFrom(from.left, left), ...inFrom(from.right, asof ? [] : right), ...inSubqueries(on)];
  }
  const conditions = above.filter((condition) => dependsOnlyOn(condition, from));
  if (from.kind === "scan") return [{ scan: from, conditions }];
  const query = queryOf(from);
  if (!query)
    return inSubqueries(from.kind === "values" ? from.rows.flat() : from.kind === "generator" ? from.args : []);
  return filteredScans(query, (outputs) => {
    const inner = (expr: Expr): Expr =>
      expr.kind === "column" ? (outputs[from.columns.indexOf(expr.column)] ?? expr) : mapChildren(expr, inner);
    return conditions.map(inner);
  });
}

/** A scan in a CTE is listed once for each reader of that CTE. */
export function filteredScans(query: Query, demand: Demand = () => []): Filtered[] {
  if (query.kind === "set") return query.branches.flatMap((branch) => filteredScans(branch, demand));
  if (query.kind !== "select") return scansOf(query).map((scan) => ({ scan, conditions: [] }));
  const above = mixesRows(query) ? [] : demand(query.items.map(({ expr }) => expr));
  return [
    ...(query.from ? inFrom(query.from, [...conjuncts(query.where), ...above]) : []),
    ...inSubqueries(clausesOf(query)),
  ];
}

/** A row that its reader drops may still have changed another, or taken its place. */
export const mixesRows = (select: Select): boolean =>
  Boolean(select.limit || select.offset || select.distinct?.on.length || select.group?.sets) ||
  clausesOf(select)
    .flatMap(subexpressions)
    .some(({ kind }) => kind === "window");
