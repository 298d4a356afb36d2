/** Follows a column down to where its value comes from. */
import type { Column, Expr, FromItem, Query, Scan, Select } from "../ir/nodes.js";
import { childrenOf, freeColumns, type Nodes, nodesOf, queryOf, subexpressions } from "../ir/walk.js";
import { memoized } from "../memo.js";
import { isTemporal } from "../types.js";
import {
  anyNumber,
  type ColumnRanges,
  hullOfRanges,
  meetOfRanges,
  type Range,
  rangeOf,
  rangeUnder,
} from "./constants.js";
import { isClosed } from "./distance.js";
import { moveOf } from "./moves.js";

/** An expression over one row of a stored table. */
export interface Site {
  readonly scan: Scan;
  readonly expr: Expr;
}

/** The SELECTs that give the query's rows, or undefined if something else does. */
function selectsOf(query: Query | undefined): Select[] | undefined {
  if (query?.kind === "select") return [query];
  if (query?.kind !== "set") return undefined;
  const branches = query.branches.map(selectsOf);
  return branches.every((branch) => branch !== undefined) ? branches.flat() : undefined;
}

const definitionsOf = (query: Query | undefined, index: number): { select: Select; expr: Expr }[] | undefined =>
  selectsOf(query)?.flatMap((select) => {
    const item = select.items[index];
    return item ? [{ select, expr: item.expr }] : [];
  });

const isRowWise = (expr: Expr): boolean =>
  expr.kind === "call" ? !expr.volatile && expr.name !== "unnest" : !("query" in expr || "distinct" in expr);

/** It can give a row although no row passes its WHERE. */
export const aggregatesAll = ({ group }: Select): boolean =>
  group !== undefined && (group.sets ?? [group.keys]).some((keys) => keys.length === 0);

export class Lineage {
  readonly nodes: Nodes;
  private readonly owners = new Map<Column, FromItem>();

  constructor(query: Query) {
    this.nodes = nodesOf(query);
    for (const from of this.nodes.froms) {
      if (from.kind !== "join") for (const column of from.columns) this.owners.set(column, from);
    }
  }

  private readonly mentioned = memoized<void, ReadonlySet<Column>>(
    () => new Set(this.nodes.exprs.flatMap((expr) => (expr.kind === "column" ? [expr.column] : []))),
  );

  readonly mentions = (column: Column): boolean => this.mentioned().has(column);

  /** A CTE refers to nothing outside itself, so only subqueries are searched. */
  readonly outerColumnsOf = memoized((query: Query): readonly Column[] =>
    this.ctes().has(query) ? [] : [...freeColumns(query)],
  );

  private readonly ctes = memoized<void, ReadonlySet<Query>>(
    () => new Set(this.nodes.froms.flatMap((from) => (from.kind === "cte" ? [from.cte.query] : []))),
  );

  /** Where the value is read, apart from casts, truncations, MIN and MAX on the way. */
  readonly sitesOf: (expr: Expr) => readonly Site[] = memoized((expr) => {
    const parts = subexpressions(expr);
    const [owner, ...others] = new Set(
      parts.flatMap((part) => (part.kind === "column" ? [this.owners.get(part.column)] : [])),
    );
    if (owner?.kind === "scan" && others.length === 0 && parts.every(isRowWise)) return [{ scan: owner, expr }];
    if (expr.kind === "cast") return this.sitesOf(expr.operand);
    const isExtreme =
      expr.kind === "aggregate" && (expr.name === "min" || expr.name === "max") && isTemporal(expr.type);
    if (isExtreme || (expr.kind === "call" && expr.name === "date_trunc")) return expr.args.flatMap(this.sitesOf);
    if (expr.kind !== "column" || !owner) return [];
    const definitions = definitionsOf(queryOf(owner), owner.columns.indexOf(expr.column));
    return [...new Set(definitions?.flatMap((definition) => this.sitesOf(definition.expr)))];
  });

  /** The expression at which a column of the query stops following a time of this scan, if it is made from the scan. */
  lastTimeIn(query: Query, index: number, scan: Scan): Expr | undefined {
    const at = (inner: Query | undefined, position: number): Expr | undefined =>
      definitionsOf(inner, position)
        ?.map(({ expr }) => below(expr))
        .find(Boolean);
    const below: (expr: Expr) => Expr | undefined = memoized((expr) => {
      if (expr.kind === "column") {
        const owner = this.owners.get(expr.column);
        return owner === scan ? expr : owner && at(queryOf(owner), owner.columns.indexOf(expr.column));
      }
      const move = moveOf(expr, this.ranges);
      if (move && isClosed(move.band)) return below(move.operand);
      return childrenOf(expr).some(below) ? expr : undefined;
    });
    return at(query, index);
  }

  /** The range of a number in every row of its FROM item. */
  readonly ranges: ColumnRanges = memoized((column): Range => {
    if ("kind" in column) return this.rangeAt(column, 0);
    const owner = this.owners.get(column);
    if (!owner) return anyNumber;
    const index = owner.columns.indexOf(column);
    const hull = (exprs: readonly Expr[]): Range => hullOfRanges(exprs.map((expr) => rangeOf(expr, this.ranges)));
    if (owner.kind === "values") return hull(owner.rows.flatMap((row) => row[index] ?? []));
    if (owner.kind === "generator") return index === 0 ? this.generated(owner.name, owner.args) : anyNumber;
    return this.rangeAt(queryOf(owner), index);
  });

  private rangeAt(query: Query | undefined, index: number): Range {
    const ranges = definitionsOf(query, index)?.map(({ select, expr }) => rangeOf(expr, this.rangesIn(select)));
    return ranges ? hullOfRanges(ranges) : anyNumber;
  }

  private generated(name: string, args: readonly Expr[]): Range {
    const [first] = args;
    if (name === "unnest") return first?.kind === "call" ? this.generated(first.name, first.args) : anyNumber;
    const ranges = args.map((arg) => rangeOf(arg, this.ranges));
    if (name === "list_value") return hullOfRanges(ranges);
    if (name !== "range" && name !== "generate_series") return anyNumber;
    const [start = anyNumber, stop = anyNumber, step] = ranges.length === 1 ? [{ low: 0, high: 0 }, ...ranges] : ranges;
    if (step && step.low <= 0) return hullOfRanges([start, stop]);
    return { low: start.low, high: name === "range" ? stop.high - 1 : stop.high };
  }

  /** The ranges in the rows that pass the WHERE of this query. */
  rangesIn(select: Select): ColumnRanges {
    const { where } = select;
    if (!where || aggregatesAll(select)) return this.ranges;
    return (source) => meetOfRanges([this.ranges(source), "kind" in source ? anyNumber : rangeUnder(where, source)]);
  }
}
